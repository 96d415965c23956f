"""Parakeet in int8 on ONNX Runtime: the default on a CPU."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from mosscap_resources.asr.parakeet.likelihood import Transducer
from mosscap_resources.asr.parakeet.model import TdtToken, spectra
from mosscap_resources.inference.checkpoint import read_json
from mosscap_resources.inference.int8_runner import Steps, graph_sessions, load_sessions, run_packed
from mosscap_resources.records import Floats, Wave
from mosscap_resources.system.threads import Result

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
        self._joint = session("joint_network")

    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[Floats]:
        load_sessions(self._layers[: max(layers) + 1], self._threads)
        return run_packed(waves, lambda pack: self._encode(pack, layers), self._threads)

    def tokens(self, waves: Sequence[Wave]) -> list[list[TdtToken]]:
        return self._run(waves, self._decode)

    def transducers(self, waves: Sequence[Wave]) -> list[Transducer]:
        return self._run(waves, self._transducer)

    def _run(self, waves: Sequence[Wave], decode: Callable[[Floats], Result]) -> list[Result]:
        load_sessions(self._layers, self._threads)
        return run_packed(waves, partial(self._encode_and_decode, decode=decode), self._threads)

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

    def _encode_and_decode(
        self, waves: Sequence[Wave], decode: Callable[[Floats], Result]
    ) -> Steps[list[Result]]:
        results = []
        for [states] in (yield from self._encode(waves, [len(self._layers) - 1])):
            yield
            [frames] = self._projector(states=states)
            results.append(decode(frames))
        return results

    def _predict(self, token: int, memory: Floats | None = None) -> list[Floats]:
        """The prediction after one more token, and the new memory. A text starts with a blank."""
        if memory is None:
            config = self._config
            memory = np.zeros((2 * config["num_decoder_layers"], config["decoder_hidden_size"]), np.float32)
        return self._predictor(token=np.array([token], np.int64), memory=memory)

    def _transducer(self, frames: Floats) -> Transducer:
        blank = self._config["blank_token_id"]

        @cache
        def predict(tokens: tuple[int, ...]) -> list[Floats]:
            return self._predict(tokens[-1], predict(tokens[:-1])[1]) if tokens else self._predict(blank)

        def joint(tokens: tuple[int, ...], at: slice) -> list[Floats]:
            return self._joint(frames=frames[at], prediction=predict(tokens)[0])

        return Transducer(len(frames), joint, blank, self._config["durations"])

    def _decode(self, frames: Floats) -> list[TdtToken]:
        """Greedy TDT: each step gives a token or a blank, and how many frames to move on."""
        config = self._config
        blank = config["blank_token_id"]
        prediction, memory = self._predict(blank)
        tokens = []
        frame = steps_here = 0
        while frame < len(frames):
            [probabilities], [durations] = self._joint(
                frames=frames[frame : frame + 1], prediction=prediction
            )
            token = int(probabilities.argmax())
            advance = config["durations"][durations.argmax()]
            steps_here += 1
            if token != blank:
                tokens.append(TdtToken(token, frame, advance, float(probabilities[token])))
                prediction, memory = self._predict(token, memory)
            if advance or token == blank or steps_here >= config["max_symbols_per_step"]:
                frame += max(advance, 1)
                steps_here = 0
        return tokens
