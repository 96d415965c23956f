"""The ONNX path, on small networks that tell tones apart by their spectrum."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from mosscap_resources.diarization import embedding
from mosscap_resources.diarization.diarizer import diarizer_identity
from mosscap_resources.diarization.embedding import filter_banks
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from tests.inference import finish

RATE = 16_000
COMPUTE = ComputeSettings()


def save(folder, shape, *nodes):
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", "size"])
    graph = helper.make_graph(nodes, "toy", [given], [result])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), folder / "n.onnx"
    )
    return SpeakerSettings(network=str(folder), network_file="n.onnx")


def band_swings(folder, bands=80):
    return save(
        folder, ["batch", "frames", bands], helper.make_node("ReduceMax", ["x"], ["y"], axes=[1], keepdims=0)
    )


def beeps(hertz, seed):
    time = np.arange(RATE) / RATE
    tone = np.sin(2 * np.pi * hertz * time) * np.sin(2 * np.pi * 3 * time).clip(0) ** 2
    return (0.3 * tone + 1e-3 * np.random.default_rng(seed).normal(size=RATE)).astype(np.float32)


def test_a_named_network_makes_the_embeddings_and_parakeet_is_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "load_encoder", None)
    embedder = embedding.load_embedder(band_swings(tmp_path), COMPUTE)
    low, again, high = finish(embedder.embed([beeps(300, 0), beeps(300, 1) / 10, beeps(2000, 2)]))
    assert len(low) == len(embedder.between) == 80
    assert np.linalg.norm(low - again) < np.linalg.norm(low - high) / 2


def test_a_network_may_take_the_waveform(tmp_path):
    extremes = [helper.make_node(f"Reduce{end}", ["x"], [end], axes=[1]) for end in ("Max", "Min")]
    joined = helper.make_node("Concat", ["Max", "Min"], ["y"], axis=1)
    embedder = embedding.load_embedder(save(tmp_path, ["batch", "samples"], *extremes, joined), COMPUTE)
    [[top, bottom]] = finish(embedder.embed([beeps(300, 0).clip(-0.1)]))
    assert top / bottom == pytest.approx(-3, rel=0.05)


def test_the_filter_banks_are_kaldis():
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    wave = beeps(440, 0)
    filters = mel_filter_bank(257, 80, 20, 8000, RATE, mel_scale="kaldi", triangularize_in_mel_space=True)
    how = {"power": 2, "center": False, "preemphasis": 0.97, "remove_dc_offset": True, "log_mel": "log"}
    window = window_function(400, "hamming", periodic=False)
    banks = spectrogram(wave * 32768, window, 400, 160, 512, mel_filters=filters, **how).T
    assert filter_banks(wave) == pytest.approx(banks, abs=0.01)


def test_a_network_that_cannot_be_used_is_an_error_and_nothing_takes_its_place(tmp_path):
    with pytest.raises(MosscapError, match=r"lacks onnx/model\.onnx"):
        embedding.prepare_embedder(SpeakerSettings(network=str(tmp_path)))
    settings = band_swings(tmp_path, bands=40)
    with pytest.raises(MosscapError, match=r"must take \[batch, frames, 80\]"):
        embedding.prepare_embedder(settings)
    (tmp_path / "n.onnx").write_text("not a model")
    with pytest.raises(MosscapError, match="Cannot load the speaker network"):
        embedding.prepare_embedder(settings)


def test_results_are_keyed_by_the_networks_file(tmp_path):
    first = diarizer_identity(settings := band_swings(tmp_path), COMPUTE)
    (tmp_path / "n.onnx").write_text("another")
    assert (
        len({first, diarizer_identity(settings, COMPUTE), diarizer_identity(SpeakerSettings(), COMPUTE)}) == 3
    )
