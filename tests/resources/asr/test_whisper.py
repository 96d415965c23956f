from types import SimpleNamespace

import numpy as np
import pytest

from mosscap_resources.asr.whisper import graphs
from mosscap_resources.asr.whisper.backend import DEFAULT_MODEL, WhisperRecognizer, load_engine
from mosscap_resources.asr.whisper.decoding import Transcript, first_frames, greedy_search, is_looping
from mosscap_resources.asr.whisper.model import Vocabulary, fetch
from mosscap_resources.asr.whisper.onnx_engine import GRAPH_VERSION, thinned
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.inference.int8_runner import graph_sessions

MODEL = "openai/whisper-base"
FAST = ComputeSettings(device="cpu")


@pytest.mark.parametrize(
    ("tokens", "looping"),
    [([9, *[1] * 32], True), ([*range(20)] * 4, True), ([9, *[1, 2] * 5], False), ([*range(40)] * 2, False)],
)
def test_loops_are_told_from_ordinary_repetition(tokens, looping):
    assert is_looping(tokens) == looping


def test_search_stops_each_wave_at_its_end_its_loop_or_the_limit():
    scripts = [iter([3, 4, *[99] * 60]), iter([5] * 60), iter(range(1, 60))]

    def step(tokens):
        logits = np.eye(101, dtype=np.float32)[[next(script) for script in scripts]] * 20
        logits[:, [0, 100]] = 50
        return logits, np.zeros((3, 1, 10), np.float32)

    ended, looped, long = greedy_search(
        step, 3, SimpleNamespace(end=99, suppressed=[0], max_tokens=41), [100]
    )
    assert (ended.tokens, ended.complete) == ([3, 4], True)
    assert ended.probabilities == pytest.approx([1, 1])
    assert [(len(each.tokens), each.complete) for each in (looped, long)] == [(32, False), (40, False)]


def test_tokens_start_where_the_attention_moves_on():
    owner = np.repeat([0, 1, 2, 3], [12, 30, 8, 20])
    attention = [np.pad((owner == step) + 0.01, (0, 30))[None] for step in range(4)]
    attention[0][0, 55:60] = 0.5
    assert first_frames(attention, len(owner)) == [0, 12, 42, 50]


@pytest.mark.models
def test_a_loop_is_tried_again_in_halves_and_otherwise_gets_no_confidence():
    recognizer = WhisperRecognizer(MODEL, FAST)
    [hello] = recognizer._tokenizer.encode(" hello", add_special_tokens=False).ids

    def loops_over_three_seconds(waves, search):
        return [Transcript([hello], [0.9], [np.ones((1, 1500))] * 2, len(wave) < 48_000) for wave in waves]

    recognizer._engine = SimpleNamespace(run=loops_over_three_seconds)
    wave = np.random.default_rng(0).normal(0, 0.1, 6 * 16_000).astype(np.float32)
    wave[36_800:41_600] = 0
    [[first, second]] = recognizer.transcribe([wave], "en")
    assert first.confidence == 0.9
    assert second.confidence == 0 and second.start_s > 2.3


@pytest.mark.models
def test_japanese_comes_in_short_timed_pieces_whatever_the_batch(shared_data):
    wave = load_audio(shared_data / "speech/commonvoice/common_voice_ja_24511055.mp3")
    recognizer = WhisperRecognizer(MODEL, FAST)
    silence, words, _ = recognizer.transcribe([np.zeros(800, np.float32), wave, wave[:40_000]], "ja")
    assert silence == []
    assert recognizer.transcribe([wave], "ja") == [words]
    text = "".join(word.text for word in words)
    assert text.endswith("。") and not any(character.isascii() or character == "\ufffd" for character in text)
    assert len(words) > len(text) / 3
    times = [time for word in words for time in (word.start_s, word.end_s)]
    assert times == sorted(times)


@pytest.mark.models
def test_int8_agrees_with_transformers(shared_data):
    wave = load_audio(shared_data / "speech/ljspeech/LJ001-0002.flac")
    vocabulary = Vocabulary(fetch(MODEL))

    def search(step, count):
        return greedy_search(step, count, vocabulary, vocabulary.prompt("en", []))

    [fast] = load_engine(MODEL, FAST).run([wave], search)
    [exact] = load_engine(MODEL, ComputeSettings(device="cpu", precision="float32")).run([wave], search)
    assert fast.tokens == exact.tokens and len(exact.tokens) > 3
    np.testing.assert_allclose(fast.probabilities, exact.probabilities, atol=0.1)
    np.testing.assert_allclose(first_frames(fast.attention, 95), first_frames(exact.attention, 95), atol=3)


@pytest.mark.models
def test_what_was_said_is_likelier_than_a_text_with_one_wrong_word(shared_data):
    wave = load_audio(shared_data / "speech/ljspeech/LJ001-0002.flac")
    texts = ["in being comparatively modern.", "in not being comparatively modern.", "in being modern."]
    fast, exact = (
        WhisperRecognizer(MODEL, compute).log_likelihoods([wave], [texts], "en")[0]
        for compute in (FAST, ComputeSettings(device="cpu", precision="float32"))
    )
    assert max(fast[1:]) < fast[0] - 8
    np.testing.assert_allclose(fast, exact, rtol=0.15, atol=1)


def test_thinning_leaves_the_sound_and_the_scratch_frames_as_they_are():
    states = np.random.default_rng(0).normal(size=(1500, 4)).astype(np.float32)
    fewer, counts = thinned(states, 200, (565, 1455))
    restored = fewer.repeat(counts, axis=0)
    assert len(fewer) < 500
    np.testing.assert_allclose(restored.sum(axis=0), states.sum(axis=0), atol=1e-3)
    for kept in np.s_[:250], np.s_[560:571], np.s_[1450:1461]:
        np.testing.assert_array_equal(restored[kept], states[kept])
    np.testing.assert_array_equal(thinned(states, 1500, (565,))[0], states)


@pytest.mark.models
def test_a_counted_state_weighs_as_much_as_its_copies():
    session = graph_sessions(graphs.__name__, fetch(MODEL), GRAPH_VERSION)
    states, counts = np.random.default_rng(0).normal(size=(4, 512)).astype(np.float32), [1, 9, 1, 3]
    [copied] = session("encoder_layer", 2)(states=states.repeat(counts, axis=0))
    counted, uncounted = (
        session("thinned_layer", 2)(states=states, counts=np.float32(each))[0].repeat(counts, axis=0)
        for each in (counts, [1] * 4)
    )
    assert np.abs(counted - copied).mean() < np.abs(uncounted - copied).mean() / 10


@pytest.mark.models
def test_the_default_model_writes_the_same_with_its_padding_thinned(shared_data):
    wave = load_audio(shared_data / "speech/commonvoice/common_voice_ja_24511055.mp3")
    recognizer = WhisperRecognizer(DEFAULT_MODEL, FAST)
    [words] = recognizer.transcribe([wave], "ja")
    [whole] = recognizer.transcribe([np.pad(wave, (0, 30 * 16_000 - len(wave)))], "ja")
    assert [word.text for word in words] == [word.text for word in whole] and len(words) > 5
    np.testing.assert_allclose(*([word.start_s for word in each] for each in (words, whole)), atol=0.1)
