"""Parakeet in int8 on ONNX Runtime: the default on a CPU."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mosscap_resources.asr.parakeet.model import TdtToken, spectra
from mosscap_resources.inference.checkpoint import read_json
from mosscap_resources.inference.int8_runner import Steps, graph_sessions, load_sessions, run_packed
from mosscap_resources.records import Floats, Wave

GRAPH_VERSION = 4
SUBSAMPLED_AT_ONCE = 400
"""Log-mel frames, a multiple of eight. A whole window would take 200 MB on each thread."""


class OnnxParakeet:
    """Layers load when first reached, so a caller that needs eight pays for eight."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._config = config = read_json(folder / "config.json")
        self._threads = threads
        session = graph_sessions("mosscap_resources.asr.parakeet.graphs", folder, GRAPH_VERSION)
        self._log_mels, self._subsampling = session("log_mels"), session("subsampling")
        self._entry = session("entry")
        self._layers = [session("layer", i) for i in range(config["encoder_config"]["num_hidden_layers"])]
        self._projector = session("projector")
        self._predictor = session("predictor")
        self._joint = session("joint")

    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[Floats]:
        load_sessions(self._layers[: max(layers) + 1], self._threads)
        return run_packed(waves, lambda pack: self._encode(pack, layers), self._threads)

    def tokens(self, waves: Sequence[Wave]) -> list[list[TdtToken]]:
        load_sessions(self._layers, self._threads)
        return run_packed(waves, self._transcribe, self._threads)

    def _front(self, wave: Wave) -> Floats:
        [mels] = self._log_mels(spectra=spectra(wave))
        step, parts = self._config["encoder_config"]["subsampling_factor"], []
        for start in range(0, len(mels), SUBSAMPLED_AT_ONCE):
            context = min(start, step)
            [states] = self._subsampling(mels=mels[start - context : start + SUBSAMPLED_AT_ONCE])
            parts.append(states[context // step :])
        return np.concatenate(parts)

    def _encode(self, waves: Sequence[Wave], layers: Sequence[int]) -> Steps[list[Floats]]:
        fronts = list(map(self._front, waves))
        lengths = np.array(list(map(len, fronts)), np.int64)
        [states] = self._entry(frames=np.concatenate(fronts))
        del fronts
        gap = self._config["encoder_config"]["conv_kernel_size"] // 2
        places = np.arange(len(states), dtype=np.int64) + gap * np.arange(len(waves)).repeat(lengths)
        spaced = np.full(places[-1] + 1, -1, np.int64)
        spaced[places] = np.arange(len(states))
        kept = {}
        for index in range(max(layers) + 1):
            yield
            [states] = self._layers[index](states=states, lengths=lengths, spaced=spaced, places=places)
            if index in layers:
                kept[index] = states
        return np.split(np.stack([kept[index] for index in layers]), lengths.cumsum()[:-1], axis=1)

    def _transcribe(self, waves: Sequence[Wave]) -> Steps[list[list[TdtToken]]]:
        transcripts = []
        for [states] in (yield from self._encode(waves, [len(self._layers) - 1])):
            yield
            [frames] = self._projector(states=states)
            transcripts.append(self._decode(frames))
        return transcripts

    def _decode(self, frames: Floats) -> list[TdtToken]:
        """Greedy TDT: each step gives a token or a blank, and how many frames to move on."""
        config = self._config
        blank = config["blank_token_id"]
        memory = np.zeros((2 * config["num_decoder_layers"], config["decoder_hidden_size"]), np.float32)
        prediction, memory = self._predictor(token=np.array([blank], np.int64), memory=memory)
        tokens = []
        frame = steps_here = 0
        while frame < len(frames):
            [probabilities], [durations] = self._joint(frame=frames[frame : frame + 1], prediction=prediction)
            token = int(probabilities.argmax())
            advance = config["durations"][durations.argmax()]
            steps_here += 1
            if token != blank:
                tokens.append(TdtToken(token, frame, advance, float(probabilities[token])))
                prediction, memory = self._predictor(token=np.array([token], np.int64), memory=memory)
            if advance or token == blank or steps_here >= config["max_symbols_per_step"]:
                frame += max(advance, 1)
                steps_here = 0
        return tokens
