"""Whisper as ONNX graphs. Every large matrix is int8; attention and the convolutions stay float32.

A change to the numbers these produce needs a new GRAPH_VERSION in onnx_engine.py.
"""

from pathlib import Path

import numpy as np

from mosscap_resources.asr.whisper.model import FFT_SIZE
from mosscap_resources.dsp.spectra import mel_filters
from mosscap_resources.inference.checkpoint import read_weights
from mosscap_resources.inference.int8_builder import MOSTLY_POSITIVE, Config, GraphBuilder, Weights

ENCODER = "model.encoder."


def front(folder: Path, config: Config, *, encoder: str = ENCODER) -> bytes:
    """Power spectra to the first encoder layer's input. The window may be shorter than 30 s."""
    weights = read_weights(folder, f"{encoder}conv")
    g = GraphBuilder()
    spectra = g.input("spectra", ["frames", FFT_SIZE // 2 + 1])
    mels = g.op("Max", g.op("MatMul", spectra, mel_filters(FFT_SIZE, config["num_mel_bins"])), 1e-10)
    mels = g.op("Log", g.op("Max", mels, g.op("Mul", g.op("ReduceMax", mels), 1e-8)))
    x = g.op("Unsqueeze", g.op("Transpose", g.op("Add", g.op("Div", mels, 4 * np.log(10)), 1.0)), [0])
    odd = g.op("Mod", g.op("Shape", spectra, end=1), [2])
    x = g.op("Pad", x, g.op("Concat", [0] * 5, odd, axis=0))
    for n in (1, 2):
        x = g.op(
            "Gelu", g.op("Conv", x, weights[f"{n}.weight"], weights[f"{n}.bias"], pads=[1, 1], strides=[n])
        )
    x = g.op("Transpose", g.op("Squeeze", x, [0]))
    positions = read_weights(folder, f"{encoder}embed_positions.")["weight"]
    return g.serialize(g.op("Add", x, g.op("Slice", positions, [0], g.op("Shape", x, end=1))))


def thinned_layer(folder: Path, config: Config, index: int) -> bytes:
    """An encoder layer in which a state is attended to as if it were there `counts` times."""
    return encoder_layer(folder, config, index, counted=True)


def encoder_layer(
    folder: Path, config: Config, index: int, *, encoder: str = ENCODER, counted: bool = False
) -> bytes:
    weights = read_weights(folder, f"{encoder}layers.{index}.")
    heads = config["encoder_attention_heads"]
    size = config["d_model"] // heads
    g = GraphBuilder()
    x = g.input("states", ["frames", config["d_model"]])
    queries, keys, values = _self_projections(g, x, weights)
    if counted:
        # One more channel in each head adds the count's logarithm to the scores. A bias would be slower.
        logs = g.op("Reshape", g.op("Log", g.input("counts", ["frames"])), [-1, 1, 1])
        queries, keys = (g.op("Reshape", each, [-1, heads, size]) for each in (queries, keys))
        queries = g.op("Flatten", g.op("Pad", queries, [0, 0, 0, 0, 0, 1], size**0.5))
        keys = g.op("Flatten", g.op("Concat", keys, g.op("Tile", logs, [1, heads, 1]), axis=2))
    batched = (g.op("Unsqueeze", each, [0]) for each in (queries, keys, values))
    # This operator never holds all 1500 x 1500 scores of all heads in memory.
    mixed = g.op("MultiHeadAttention", *batched, num_heads=heads, scale=size**-0.5)
    x = g.op("Add", x, g.linear(g.op("Squeeze", mixed, [0]), weights, "self_attn.out_proj"))
    return g.serialize(g.op("Add", x, _feed_forward(g, x, weights)))


def cross_attention_inputs(folder: Path, config: Config, index: int) -> bytes:
    """The last encoder layer's output as the keys and values that one decoder layer attends to."""
    weights = read_weights(folder, f"model.decoder.layers.{index}.encoder_attn.")
    weights |= {f"norm.{k}": v for k, v in read_weights(folder, f"{ENCODER}layer_norm.").items()}
    g = GraphBuilder()
    x = g.input("states", ["frames", config["d_model"]])
    projected = g.norm_and_project(x, weights, "norm", ["k_proj", "v_proj"])
    return g.serialize(*(g.split_heads(each, *_decoder_heads(config)) for each in projected))


def embedding(folder: Path, config: Config) -> bytes:
    g = GraphBuilder()
    tables = [
        read_weights(folder, f"model.decoder.embed_{name}.")["weight"] for name in ("tokens", "positions")
    ]
    rows = [
        g.op("Cast", g.op("Gather", table.astype(np.float16), g.input(name, ["new"], np.int64)), to=1)
        for name, table in zip(("tokens", "positions"), tables, strict=True)
    ]
    return g.serialize(g.op("Add", *rows))


def decoder_layer(folder: Path, config: Config, index: int) -> bytes:
    """Gives the new tokens' states, all keys and values so far, and their attention over the audio."""
    weights = read_weights(folder, f"model.decoder.layers.{index}.")
    heads, size = _decoder_heads(config)
    g = GraphBuilder()
    x = g.input("states", ["new", config["d_model"]])
    queries, keys, values = (g.split_heads(each, heads, size) for each in _self_projections(g, x, weights))
    keys = g.op("Concat", g.input("keys", [heads, "earlier", size]), keys, axis=1)
    values = g.op("Concat", g.input("values", [heads, "earlier", size]), values, axis=1)
    scaled = {"transB": 1, "alpha": size**-0.5}
    scores = g.op("Add", g.op("FusedMatMul", queries, keys, **scaled), g.input("mask", ["new", "all"]))
    mixed = g.merge_heads(g.op("MatMul", g.op("Softmax", scores), values))
    x = g.op("Add", x, g.linear(mixed, weights, "self_attn.out_proj"))

    [queries] = g.norm_and_project(x, weights, "encoder_attn_layer_norm", ["encoder_attn.q_proj"])
    audio_keys, audio_values = (g.input(f"audio_{n}", [heads, "frames", size]) for n in ("keys", "values"))
    attention = g.op(
        "Softmax", g.op("FusedMatMul", g.split_heads(queries, heads, size), audio_keys, **scaled)
    )
    mixed = g.merge_heads(g.op("MatMul", attention, audio_values))
    x = g.op("Add", x, g.linear(mixed, weights, "encoder_attn.out_proj"))
    return g.serialize(g.op("Add", x, _feed_forward(g, x, weights)), keys, values, attention)


def output_head(folder: Path, config: Config) -> bytes:
    weights = {f"norm.{k}": v for k, v in read_weights(folder, "model.decoder.layer_norm.").items()}
    weights["head.weight"] = read_weights(folder, "model.decoder.embed_tokens.")["weight"]
    g = GraphBuilder()
    return g.serialize(
        *g.norm_and_project(g.input("states", ["tokens", config["d_model"]]), weights, "norm", ["head"])
    )


def _decoder_heads(config: Config) -> tuple[int, int]:
    return config["decoder_attention_heads"], config["d_model"] // config["decoder_attention_heads"]


def _self_projections(g: GraphBuilder, x: str, weights: Weights) -> list[str]:
    return g.norm_and_project(
        x, weights, "self_attn_layer_norm", [f"self_attn.{each}_proj" for each in "qkv"]
    )


def _feed_forward(g: GraphBuilder, x: str, weights: Weights) -> str:
    [x] = g.norm_and_project(x, weights, "final_layer_norm", ["fc1"])
    return g.linear(g.op("Gelu", x), weights, "fc2", MOSTLY_POSITIVE)
