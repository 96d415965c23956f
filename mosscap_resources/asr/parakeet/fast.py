"""Parakeet in int8 on ONNX Runtime: the default on a CPU."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mosscap_resources.asr.checkpoint import read_json
from mosscap_resources.asr.int8_runner import Job, graph_sessions, load_together, run_jobs
from mosscap_resources.asr.parakeet.model import States, Token, spectra
from mosscap_resources.records import Wave

GRAPH_VERSION = 2


class FastParakeet:
    """Layers load when first reached, so a caller that needs eight pays for eight."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._config = config = read_json(folder / "config.json")
        self._threads = threads
        session = graph_sessions("mosscap_resources.asr.parakeet.graphs", folder, GRAPH_VERSION)
        self._front = session("front")
        self._layers = [session("layer", i) for i in range(config["encoder_config"]["num_hidden_layers"])]
        self._projector = session("projector")
        self._predictor = session("predictor")
        self._joint = session("joint")

    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[States]:
        load_together(self._layers[: max(layers) + 1], self._threads)
        return run_jobs(waves, lambda wave: self._encode(wave, layers), self._threads)

    def tokens(self, waves: Sequence[Wave]) -> list[list[Token]]:
        load_together(self._layers, self._threads)
        return run_jobs(waves, self._transcribe, self._threads)

    def _encode(self, wave: Wave, layers: Sequence[int]) -> Job[States]:
        [states] = self._front(spectra=spectra(wave))
        kept = {}
        for index in range(max(layers) + 1):
            yield
            [states] = self._layers[index](states=states)
            if index in layers:
                kept[index] = states
        return np.stack([kept[index] for index in layers])

    def _transcribe(self, wave: Wave) -> Job[list[Token]]:
        [states] = yield from self._encode(wave, [len(self._layers) - 1])
        yield
        [frames] = self._projector(states=states)
        return self._decode(frames)

    def _decode(self, frames: States) -> list[Token]:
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
                tokens.append(Token(token, frame, advance, float(probabilities[token])))
                prediction, memory = self._predictor(token=np.array([token], np.int64), memory=memory)
            if advance or token == blank or steps_here >= config["max_symbols_per_step"]:
                frame += max(advance, 1)
                steps_here = 0
        return tokens
