import numpy as np
import pytest

from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.asr.parakeet.model import fetch
from mosscap_resources.asr.parakeet.onnx_engine import OnnxParakeet
from mosscap_resources.asr.registry import AsrSettings, load_recognizer
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings

pytestmark = pytest.mark.models

FAST = ComputeSettings(device="cpu")
LAYERS = [7, 0, 4]


@pytest.fixture(scope="module")
def waves(shared_data):
    return [load_audio(shared_data / "speech/emodb" / name) for name in ("03a01Nc.flac", "08a02Na.flac")]


@pytest.fixture(scope="module")
def stock():
    from mosscap_resources.asr.parakeet.torch_engine import TorchParakeet

    return TorchParakeet(fetch(), ComputeSettings(device="cpu", precision="float32"))


def test_words_with_times_and_confidence(waves):
    words, _ = load_recognizer(AsrSettings(), FAST, "de").transcribe(waves, "de")
    assert " ".join(word.text for word in words) == "Der Lappen liegt auf dem Eisschrank."
    times = [time for word in words for time in (word.start_s, word.end_s)]
    assert times == sorted(times)
    assert times[0] < 0.3 and 1.2 < times[-1] <= len(waves[0]) / 16_000
    assert all(0.5 < word.confidence <= 1 for word in words)


def test_silence_and_scraps_give_no_words():
    scraps = [np.zeros(0, np.float32), np.zeros(16_000, np.float32), np.full(3, 1e-4, np.float32)]
    assert load_recognizer(AsrSettings(), FAST, "en").transcribe(scraps, "en") == [[], [], []]
    assert all(np.isfinite(states).all() for states in load_encoder(FAST).layer_states(scraps, [0]))


def test_results_depend_on_neither_batch_nor_threads(waves):
    encoder = load_encoder(FAST)
    together = encoder.layer_states([waves[1] * 0.01, *waves], LAYERS)[1]
    np.testing.assert_array_equal(
        together, OnnxParakeet(fetch(), threads=1).layer_states(waves[:1], LAYERS)[0]
    )
    assert encoder.tokens(waves)[0] == encoder.tokens(waves[:1])[0]


def test_short_waves_in_a_pack_do_not_hear_each_other(waves):
    encoder, short = (
        OnnxParakeet(fetch(), threads=1),
        [waves[0][:size] for size in (100, 30_000, 3000, 20_011)],
    )
    for wave, packed in zip(short, encoder.layer_states(short, LAYERS), strict=True):
        np.testing.assert_array_equal(packed, encoder.layer_states([wave], LAYERS)[0])


def test_int8_states_agree_with_transformers(waves, stock):
    for fast, exact in zip(
        *(each.layer_states(waves, LAYERS) for each in (load_encoder(FAST), stock)), strict=True
    ):
        assert fast.shape == exact.shape
        assert (np.linalg.norm(fast - exact, axis=(1, 2)) < 0.04 * np.linalg.norm(exact, axis=(1, 2))).all()


def test_int8_tokens_agree_with_a_padded_transformers_batch(waves, stock):
    for fast, exact in zip(load_encoder(FAST).tokens(waves), stock.batch_tokens(waves), strict=True):
        assert [token.id for token in fast] == [token.id for token in exact]
        _, frames, _, probabilities = np.abs(np.subtract(fast, exact)).T
        assert frames.max() <= 1
        # A token emitted one frame over has another probability, so only the rest can be compared.
        assert (frames == 0).mean() > 0.7 and probabilities[frames == 0].max() < 0.15


def test_what_was_said_is_likelier_than_a_text_with_one_wrong_word(waves):
    said = "Der Lappen liegt auf dem Eisschrank."
    texts = [said, said.replace("liegt", "liegt nicht"), said.replace("dem ", ""), said.replace("auf", "in")]
    fast, exact = (
        load_recognizer(AsrSettings(), compute, "de").log_likelihoods(waves[:1], [texts], "de")[0]
        for compute in (FAST, ComputeSettings(device="cpu", precision="float32"))
    )
    assert -3 < fast[0] <= 0 and max(fast[1:]) < fast[0] - 8
    np.testing.assert_allclose(fast, exact, rtol=0.25, atol=1)


def test_padding_leaves_the_states_alone(waves, stock):
    padded, alone = stock.batch_states(waves, [2])[0], stock.batch_states(waves[:1], [2])[0]
    np.testing.assert_allclose(padded, alone, atol=1e-2)
