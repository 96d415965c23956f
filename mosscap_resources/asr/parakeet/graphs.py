"""Parakeet TDT as ONNX graphs. Every large matrix is int8; attention and the subsampling stay float32.

A change to the numbers these produce needs a new GRAPH_VERSION in onnx_engine.py.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mosscap_resources.asr.parakeet.model import FFT_SIZE, MAX_FRAMES
from mosscap_resources.dsp.spectra import mel_filters
from mosscap_resources.inference.checkpoint import read_weights
from mosscap_resources.inference.int8_builder import MOSTLY_POSITIVE, Array, Config, GraphBuilder, Weights


def log_mels(folder: Path, config: Config) -> bytes:
    """Power spectra to log-mels, normalised over the wave."""
    encoder = config["encoder_config"]
    g = GraphBuilder()
    spectra = g.input("spectra", ["frames", FFT_SIZE // 2 + 1])
    mels = g.op("MatMul", spectra, mel_filters(FFT_SIZE, encoder["num_mel_bins"]))
    # Measured from the first frame, a constant band (digital silence) comes out as exactly zero.
    mels = g.op("Log", g.op("Add", mels, 2.0**-24))
    mels = g.op("Sub", mels, g.op("Slice", mels, [0], [1]))
    centred = g.op("Sub", mels, g.op("ReduceMean", mels, axes=[0]))
    degrees = g.op("Sub", g.op("Cast", g.op("Shape", mels, end=1), to=1), 1.0)
    spread = g.op("Sqrt", g.op("Div", g.op("ReduceSumSquare", centred, axes=[0]), degrees))
    return g.serialize(g.op("Div", centred, g.op("Add", spread, 1e-5)))


def subsampling(folder: Path, config: Config) -> bytes:
    """One frame for every eight of the log-mels. It reads those, and seven before them."""
    encoder = config["encoder_config"]
    weights = read_weights(folder, "encoder.subsampling.")
    g = GraphBuilder()
    x = g.op("Unsqueeze", g.input("mels", ["frames", encoder["num_mel_bins"]]), [0, 1])

    def convolve(x: str, index: int, **attributes: Any) -> str:
        return g.op(
            "Conv", x, weights[f"layers.{index}.weight"], weights[f"layers.{index}.bias"], **attributes
        )

    halving = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
    x = g.op("Relu", convolve(x, 0, **halving))
    for index in (2, 5):
        x = convolve(x, index, group=encoder["subsampling_conv_channels"], **halving)
        x = g.op("Relu", convolve(x, index + 1))
    return g.serialize(g.op("Flatten", g.op("Transpose", x, perm=[0, 2, 1, 3]), axis=2))


def entry(folder: Path, config: Config) -> bytes:
    """Subsampled frames to the first layer's input."""
    encoder = config["encoder_config"]
    weights = read_weights(folder, "encoder.subsampling.")
    g = GraphBuilder()
    x = g.input("frames", ["frames", weights["linear.weight"].shape[1]])
    gain = encoder["hidden_size"] ** 0.5 if encoder["scale_input"] else 1.0
    return g.serialize(g.op("Gemm", x, weights["linear.weight"].T * gain, weights["linear.bias"] * gain))


def layer(folder: Path, config: Config, index: int) -> bytes:
    """One conformer block over the frames of several waves, which share each pass over its matrices."""
    encoder = config["encoder_config"]
    weights = read_weights(folder, f"encoder.layers.{index}.")
    g = GraphBuilder()
    x = g.input("states", ["frames", encoder["hidden_size"]])
    x = g.op("Add", x, _feed_forward(g, x, weights, "feed_forward1"))
    x = g.op("Add", x, _attention(g, x, weights))
    x = g.op("Add", x, _convolution(g, x, weights))
    x = g.op("Add", x, _feed_forward(g, x, weights, "feed_forward2"))
    return g.serialize(g.layer_norm(x, weights, "norm_out"))


def projector(folder: Path, config: Config) -> bytes:
    """The last layer's output as the joint network takes it."""
    weights = read_weights(folder, "encoder_projector.")
    g = GraphBuilder()
    x = g.input("states", ["frames", config["encoder_config"]["hidden_size"]])
    return g.serialize(g.op("Gemm", x, weights["weight"].T, weights["bias"]))


def predictor(folder: Path, config: Config) -> bytes:
    """One step of the LSTM over tokens. `memory` holds each layer's hidden and cell state."""
    weights = read_weights(folder, "decoder.")
    depth = config["num_decoder_layers"]
    g = GraphBuilder()
    x = g.op("Gather", weights["embedding.weight"], g.input("token", [1], np.int64))
    memory = g.split(g.input("memory", [2 * depth, config["decoder_hidden_size"]]), 2 * depth, axis=0)
    updated = []
    for level in range(depth):
        hidden, cell = memory[2 * level : 2 * level + 2]
        parts = [
            g.project(g.quantize(value), *(weights[f"lstm.{p}_{kind}_l{level}"] for p in ("weight", "bias")))
            for value, kind in ((x, "ih"), (hidden, "hh"))
        ]
        input_gate, forget_gate, candidate, output_gate = g.split(g.op("Add", *parts), 4)
        kept = g.op("Mul", g.op("Sigmoid", forget_gate), cell)
        cell = g.op("Add", kept, g.op("Mul", g.op("Sigmoid", input_gate), g.op("Tanh", candidate)))
        x = g.op("Mul", g.op("Sigmoid", output_gate), g.op("Tanh", cell))
        updated += [x, cell]
    prediction = g.op("Gemm", x, weights["decoder_projector.weight"].T, weights["decoder_projector.bias"])
    return g.serialize(prediction, g.op("Concat", *updated, axis=0))


def joint_network(folder: Path, config: Config) -> bytes:
    """Token and duration probabilities at each frame, for one prediction."""
    g, size = GraphBuilder(), config["decoder_hidden_size"]
    x = g.op("Relu", g.op("Add", g.input("frames", ["frames", size]), g.input("prediction", [1, size])))
    logits = g.linear(x, read_weights(folder, "joint."), "head", zero=1)
    tokens = config["vocab_size"]
    return g.serialize(
        g.op("Softmax", g.op("Slice", logits, [0], [tokens], [1])),
        g.op("Softmax", g.op("Slice", logits, [tokens], [tokens + len(config["durations"])], [1])),
    )


def _feed_forward(g: GraphBuilder, x: str, weights: Weights, name: str) -> str:
    [x] = g.norm_and_project(x, weights, f"norm_{name}", [f"{name}.linear1"], centre=True)
    return g.linear(_silu(g, x), weights, f"{name}.linear2", MOSTLY_POSITIVE, gain=0.5)


def _attention(g: GraphBuilder, x: str, weights: Weights) -> str:
    projected = g.norm_and_project(x, weights, "norm_self_att", [f"self_attn.{each}_proj" for each in "qkv"])
    mixed = g.for_each_wave(g.input("lengths", ["waves"], np.int64), partial(_attend, g, weights), *projected)
    return g.linear(mixed, weights, "self_attn.o_proj")


def _attend(g: GraphBuilder, weights: Weights, *projected: str) -> str:
    heads, size = weights["self_attn.bias_u"].shape
    frames = g.op("Shape", projected[0], end=1)
    queries, keys, values = (g.split_heads(each, heads, size) for each in projected)
    content_query, position_query = (
        g.op("Add", queries, weights[f"self_attn.{name}"][:, None]) for name in ("bias_u", "bias_v")
    )
    scaled = {"transB": 1, "alpha": size**-0.5}
    by_content = g.op("FusedMatMul", content_query, keys, **scaled)

    # Keys for the distances frames-1 ... -frames. Read with rows one shorter, the scores line up by key.
    first, last = g.op("Sub", [MAX_FRAMES], frames), g.op("Add", [MAX_FRAMES], frames)
    distance_keys = g.op("Slice", _distance_keys(weights, heads), first, last, [1])
    by_distance = g.op("Reshape", g.op("FusedMatMul", position_query, distance_keys, **scaled), [heads, -1])
    by_distance = g.op("Slice", by_distance, g.op("Sub", frames, [1]), [-1], [1])
    by_distance = g.op("Reshape", by_distance, g.op("Concat", [heads], frames, [-1], axis=0))
    by_distance = g.op("Slice", by_distance, [0], frames, [2])

    attention = g.op("Softmax", g.op("Add", by_content, by_distance))
    return g.merge_heads(g.op("MatMul", attention, values))


def _distance_keys(weights: Weights, heads: int) -> Array:
    """[heads, 2 * MAX_FRAMES, size]. They depend on no audio, so they are projected once."""
    projection = weights["self_attn.relative_k_proj.weight"]
    width = len(projection)
    angles = np.arange(MAX_FRAMES - 1, -MAX_FRAMES - 1, -1)[:, None] / 1e4 ** (np.arange(0, width, 2) / width)
    sinusoids = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, width)
    # In float64, so that the BLAS and its thread count leave no trace in the result.
    return (sinusoids @ projection.T).astype(np.float32).reshape(len(sinusoids), heads, -1).transpose(1, 0, 2)


def _convolution(g: GraphBuilder, x: str, weights: Weights) -> str:
    [x] = g.norm_and_project(x, weights, "norm_conv", ["conv.pointwise_conv1"])
    value, gate = g.split(x, 2)
    x = g.op("Pad", g.op("Mul", value, g.op("Sigmoid", gate)), [0, 0, 1, 0])
    # Empty frames between the waves keep the kernel from reaching across.
    spaced = g.input("spaced", ["frames and gaps"], np.int64)
    x = g.op(
        "Gather", _depthwise(g, weights, g.op("Gather", x, spaced)), g.input("places", ["frames"], np.int64)
    )
    return g.linear(_silu(g, x), weights, "conv.pointwise_conv2", MOSTLY_POSITIVE)


def _depthwise(g: GraphBuilder, weights: Weights, x: str) -> str:
    # Batch norm is folded into the kernel.
    gain = weights["conv.norm.weight"] / np.sqrt(weights["conv.norm.running_var"] + 1e-5)
    offset = weights.get("conv.depthwise_conv.bias", 0) - weights["conv.norm.running_mean"]
    kernel = (weights["conv.depthwise_conv.weight"] * gain[:, None, None])[:, :, None]
    channels, reach = len(kernel), kernel.shape[-1] // 2
    x = g.op("Reshape", g.op("Transpose", x), [1, channels, 1, -1])
    bias = offset * gain + weights["conv.norm.bias"]
    x = g.op("Conv", x, kernel, bias, group=channels, pads=[0, reach, 0, reach])
    return g.op("Transpose", g.op("Reshape", x, [channels, -1]))


def _silu(g: GraphBuilder, x: str) -> str:
    return g.op("QuickGelu", x, alpha=1.0)
