"""The model as ONNX graphs: Whisper's int8 encoder, and the float32 heads that both encoders share.

A head reads `states`, the output of every encoder layer. A change to the numbers that these produce needs a
new GRAPH_VERSION in model.py.
"""

from functools import partial
from pathlib import Path

import numpy as np

from mosscap_resources.asr.whisper import graphs as whisper
from mosscap_resources.inference.checkpoint import read_weights
from mosscap_resources.inference.int8_builder import Config, GraphBuilder
from mosscap_resources.scorers.ears.release import ENCODER, FAMILIES

front = partial(whisper.front, encoder=ENCODER)
encoder_layer = partial(whisper.encoder_layer, encoder=ENCODER)


def scores(folder: Path, config: Config) -> bytes:
    """[1, outputs], standardised: a head on the last layer's statistics, corrected from all the layers."""
    g = _Head(folder, config, "score_")
    last, means = g.last_layer(), g.layer_means()
    mean = g.op("ReduceMean", last, axes=[0])
    away = g.op("Sub", last, mean)
    deviation = g.op("Sqrt", g.op("Max", g.op("ReduceMean", g.op("Mul", away, away), axes=[0]), 1e-8))
    extremes = (g.op(kind, last, axes=[0]) for kind in ("ReduceMin", "ReduceMax"))
    direct = g.perceptron(g.op("Concat", mean, *extremes, deviation, axis=1), "score_head")
    corrections = (g.dense(g.mixture(means, f"score_mix.{name}"), f"score_delta.{name}") for name in FAMILIES)
    return g.serialize(g.op("Add", direct, g.op("Concat", *corrections, axis=1)))


def frames(folder: Path, config: Config) -> bytes:
    """[1, 1, frames] each: the probabilities of a burst and of its onset, and log(1 + its frames)."""
    g = _Head(folder, config, "frame_head", "proposal_head")
    x = g.op("Gelu", g.dense(g.norm(g.last_layer(), "frame_head.0"), "frame_head.1"))
    x = g.op("Unsqueeze", g.op("Transpose", x), [0])
    burst = g.convolve(g.op("Gelu", g.convolve(x, "frame_head.3")), "frame_head.5")
    onset, length = g.split(g.convolve(x, "proposal_head"), 2, axis=1)
    return g.serialize(g.op("Sigmoid", burst), g.op("Sigmoid", onset), length)


def event_class(folder: Path, config: Config) -> bytes:
    """[1, classes]: their probabilities, given the states of one event's frames."""
    g = _Head(folder, config, "event_")
    own = g.op("ReduceMean", g.last_layer(), axes=[0])
    both = g.op("Concat", own, g.mixture(g.layer_means(), "event_mix"), axis=1)
    return g.serialize(g.op("Softmax", g.perceptron(both, "event_head")))


class _Head(GraphBuilder):
    def __init__(self, folder: Path, config: Config, *prefixes: str) -> None:
        super().__init__()
        self._weights = {
            prefix + key: value
            for prefix in (*prefixes, f"{ENCODER}layer_norm")
            for key, value in read_weights(folder, prefix).items()
        }
        self._states = self.input("states", [config["encoder_layers"], "frames", config["d_model"]])

    def last_layer(self) -> str:
        return self.norm(self.op("Gather", self._states, np.array(-1, np.int64)), f"{ENCODER}layer_norm")

    def layer_means(self) -> str:
        return self.op("ReduceMean", self._states, axes=[1], keepdims=0)

    def norm(self, x: str, name: str) -> str:
        return self.layer_norm(x, self._weights, name)

    def dense(self, x: str, name: str) -> str:
        return self.op("Gemm", x, self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"])

    def convolve(self, x: str, name: str) -> str:
        weight = self._weights[f"{name}.weight"]
        return self.op("Conv", x, weight, self._weights[f"{name}.bias"], pads=[weight.shape[2] // 2] * 2)

    def perceptron(self, x: str, name: str) -> str:
        return self.dense(self.op("Gelu", self.dense(self.norm(x, f"{name}.0"), f"{name}.1")), f"{name}.3")

    def mixture(self, means: str, name: str) -> str:
        """[layers, width] to [1, size]: the mean of the layers, weighted by a learnt gate."""
        projected = self.perceptron(means, f"{name}.project")
        gate = self.op("Transpose", self.dense(projected, f"{name}.gate"))
        shares = self.op("Softmax", self.op("Add", gate, self._weights[f"{name}.layer_bias"]))
        return self.norm(self.op("MatMul", shares, projected), f"{name}.out_norm")
