"""Whisper in int8 on ONNX Runtime: the default on a CPU.

Whisper needs its 30 s window, but most frames of the padding can be averaged in groups. The exception is a
few places that its encoder has learnt to use as scratch space. Without those it makes twice the errors, so
padding is thinned only for a checkpoint whose places are known.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.asr.whisper.model import WINDOW_SAMPLES, DecoderStep, Vocabulary, spectra
from mosscap_resources.dsp.spectra import pad_to
from mosscap_resources.inference.checkpoint import read_json
from mosscap_resources.inference.int8_runner import Steps, graph_sessions, load_sessions, run_each
from mosscap_resources.records import Floats, Wave
from mosscap_resources.system.threads import Result

SCRATCH_FRAMES = {"openai/whisper-large-v3-turbo": (538, 565, 971, 1455)}
"""Where a short clip's last states are over ten times the usual size."""
SCRATCH_REACH = 5
MARGIN_FRAMES = 50
GROUP_FRAMES = 7
"""Odd, since the states repeat about every eight frames."""

GRAPH_VERSION = 2

CrossAttentionInputs = list[list[Floats]]
"""Each decoder layer's keys and values."""


def thinned(
    states: NDArray[np.float32], audio_frames: int, scratch: tuple[int, ...]
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Average the padding's states in groups. Returns the states, and how many frames each stands for."""
    frames = np.arange(len(states))
    alone = frames < audio_frames + MARGIN_FRAMES
    alone |= np.abs(frames[:, None] - scratch).min(axis=1) <= SCRATCH_REACH
    starts = np.flatnonzero(alone | np.roll(alone, 1) | (frames % GROUP_FRAMES == 0))
    counts = np.diff(starts, append=len(states))
    return (np.add.reduceat(states, starts) / counts[:, None]).astype(np.float32), counts


class OnnxWhisper:
    def __init__(self, folder: Path, threads: int, scratch: tuple[int, ...] = ()) -> None:
        """Given the checkpoint's `scratch` frames, padding is thinned."""
        config = read_json(folder / "config.json")
        self._threads, self._scratch = threads, scratch
        self._alignment_heads = Vocabulary(folder).alignment_heads
        session = graph_sessions("mosscap_resources.asr.whisper.graphs", folder, GRAPH_VERSION)
        self._front = session("front")
        layer = "thinned_layer" if scratch else "encoder_layer"
        self._encoder = [session(layer, i) for i in range(config["encoder_layers"])]
        self._cross_attention = [
            session("cross_attention_inputs", i) for i in range(config["decoder_layers"])
        ]
        self._embedding = session("embedding")
        self._decoder = [session("decoder_layer", i) for i in range(config["decoder_layers"])]
        self._head = session("output_head")
        # These two need the most memory to convert, so they go first and alone.
        self._embedding.load()
        load_sessions([self._head], threads=1)

    def run(
        self,
        waves: Sequence[Wave],
        decode: Callable[[DecoderStep, int], list[Result]],
        *,
        whole_window: bool = True,
    ) -> list[Result]:
        return self._run(waves, lambda audio: decode(self._start_decoding(audio), 1)[0], whole_window)

    def forced_logits(self, waves: Sequence[Wave]) -> list[Callable[[list[int]], Floats]]:
        def logits(audio: CrossAttentionInputs, tokens: list[int]) -> Floats:
            return self._start_decoding(audio, slice(None))(np.array([tokens], np.int64))[0]

        return self._run(waves, lambda audio: partial(logits, audio), whole_window=True)

    def _run(
        self, waves: Sequence[Wave], decode: Callable[[CrossAttentionInputs], Result], whole_window: bool
    ) -> list[Result]:
        def job(wave: Wave) -> Steps[Result]:
            samples = WINDOW_SAMPLES if whole_window else len(wave)
            [states] = self._front(spectra=spectra(pad_to(wave, samples)))
            encoded = yield from self._encode(states, len(states) * len(wave) // samples)
            return decode([project(states=encoded) for project in self._cross_attention])

        load_sessions([*self._encoder, *self._cross_attention, *self._decoder, self._head], self._threads)
        return run_each(waves, job, self._threads)

    def _encode(self, states: NDArray[np.float32], audio_frames: int) -> Steps[NDArray[np.float32]]:
        counts, given = np.ones(len(states), np.intp), {}
        if self._scratch:
            states, counts = thinned(states, audio_frames, self._scratch)
            given["counts"] = counts.astype(np.float32)
        for layer in self._encoder:
            yield
            [states] = layer(states=states, **given)
        return states.repeat(counts, axis=0)

    def _start_decoding(self, audio: CrossAttentionInputs, scored: slice = slice(-1, None)) -> DecoderStep:
        kv_cache = [(keys[:, :0], values[:, :0]) for keys, values in audio]

        def step(tokens: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
            first = kv_cache[0][0].shape[1]
            positions = np.arange(first, first + tokens.shape[1], dtype=np.int64)
            mask = np.where(np.arange(positions[-1] + 1) > positions[:, None], -np.inf, 0).astype(np.float32)
            [states] = self._embedding(tokens=tokens[0], positions=positions)
            attentions = []
            for index, layer in enumerate(self._decoder):
                (keys, values), (audio_keys, audio_values) = kv_cache[index], audio[index]
                states, keys, values, attention = layer(
                    states=states,
                    keys=keys,
                    values=values,
                    mask=mask,
                    audio_keys=audio_keys,
                    audio_values=audio_values,
                )
                kv_cache[index] = keys, values
                attentions.append(attention)
            [logits] = self._head(states=states[scored])
            return logits, np.array([[attentions[layer][head, -1] for layer, head in self._alignment_heads]])

        return step
