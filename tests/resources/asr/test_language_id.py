import numpy as np
import pytest
import soundfile

from mosscap_resources.asr import language_id
from mosscap_resources.asr.language_id import TextLanguage
from mosscap_resources.audio.decode import inspect_audio, load_audio, read_spans
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.client import completed
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioRef
from tests.inference import finish


def language_of(path):
    ref = AudioRef(str(path))
    return finish(language_id.detect_language(ref, inspect_audio(ref), ComputeSettings(device="cpu")))


def saved(folder, *waves):
    soundfile.write(folder / "recording.wav", np.concatenate(waves), 16_000)
    return folder / "recording.wav"


def chord(seconds):
    time = np.arange(seconds * 16_000) / 16_000
    return sum(0.1 * np.sin(2 * np.pi * pitch * time) for pitch in (220, 277, 330))


def test_music_has_no_language(tmp_path):
    assert language_of(saved(tmp_path, chord(5), np.zeros(16_000))) is None


@pytest.mark.models
@pytest.mark.parametrize(
    ("clip", "language"),
    [
        ("speech/thorsten/whisper.flac", "de"),
        ("speech/commonvoice/common_voice_ja_24511055.mp3", "ja"),
        ("emotion/cremad/1001_DFA_ANG_XX.ogg", "en"),
        ("voices/speechocean/020070081.ogg", "en"),
    ],
)
def test_clips(shared_data, clip, language):
    assert language_of(shared_data / clip) == language


@pytest.mark.models
def test_speech_is_found_after_a_long_intro(shared_data, tmp_path, monkeypatch):
    monkeypatch.setattr(language_id, "OPENING_S", 60)
    german = load_audio(shared_data / "speech/emodb/03b01Nb.flac")
    assert language_of(saved(tmp_path, chord(95), german * 0.02)) == "de"


@pytest.mark.models
def test_a_foreign_announcement_does_not_decide_and_the_rest_is_not_decoded(
    shared_data, tmp_path, monkeypatch
):
    english = np.resize(load_audio(shared_data / "speech/ljspeech/LJ001-0001.flac"), 25 * 16_000)
    german = np.resize(load_audio(shared_data / "speech/emodb/03b01Nb.flac"), 575 * 16_000)
    read = []

    def counting(*arguments):
        for excerpt in read_spans(*arguments):
            read.append(len(excerpt))
            yield excerpt

    monkeypatch.setattr(language_id, "read_spans", counting)
    assert language_of(saved(tmp_path, english, german)) == "de"
    assert sum(read) == language_id.OPENING_S * 16_000


GIBBERISH = TextLanguage({"en": 0.9, "es": 0.1}, trust=0)


def decided(first, second, reading=GIBBERISH, brief=True):
    detectors = [completed(first), completed(second)]
    return finish(language_id.decide_language(detectors.__getitem__, lambda: completed(reading), brief))


@pytest.mark.parametrize(
    ("first", "second", "reading", "expected"),
    [
        ({"en": 0.95, "ja": 0.05}, None, None, "en"),
        ({"en": 0.55, "cy": 0.45}, None, None, "en"),
        ({"cy": 0.995, "en": 0.005}, {"cy": 0.99, "en": 0.01}, GIBBERISH, "cy"),
        ({"en": 0.7, "ja": 0.3}, {"en": 0.1, "ja": 0.9}, GIBBERISH, "ja"),
        ({"zh": 0.95, "en": 0.05}, None, TextLanguage({"en": 0.99}, 1), "en"),
        ({"zh": 0.7, "en": 0.3}, {"zh": 0.8, "en": 0.2}, TextLanguage({"en": 0.99}, 0.5), "en"),
        ({"zh": 0.97, "en": 0.03}, {"zh": 0.98, "en": 0.02}, GIBBERISH, "zh"),
        ({"de": 0.93, "en": 0.07}, {"de": 0.4, "en": 0.6}, TextLanguage({"en": 0.7, "de": 0.01}, 1), "en"),
        ({"de": 0.995, "en": 0.005}, None, None, "de"),
        ({"fi": 0.98, "et": 0.02}, None, TextLanguage({"et": 0.99}, 1), "et"),
        ({"ca": 0.6, "es": 0.4}, {"ca": 0.8, "es": 0.2}, TextLanguage({"es": 0.99}, 1), "ca"),
    ],
)
def test_the_words_and_the_larger_model_are_asked_only_in_doubt(first, second, reading, expected):
    assert decided(first, second, reading) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"th": 0.35, "en": 0.33, "ja": 0.32}, {"th": 0.35, "en": 0.33, "ja": 0.32}),
        ({"tr": 0.95, "ka": 0.05}, {"tr": 0.4, "ka": 0.6}),
        ({"en": 0.8, "pt": 0.2}, {"en": 0.04, "pt": 0.96}),
    ],
)
def test_a_guess_or_a_disputed_rarer_language_on_a_few_words_is_not_stated(first, second):
    with pytest.raises(BadRecording, match="--language"):
        decided(first, second)


@pytest.mark.parametrize(("language", "probability"), [("de", 0.93), ("tr", 0.995)])
def test_the_small_model_decides_more_alone_when_the_speech_is_longer(language, probability):
    first, reading = {language: probability, "en": 1 - probability}, TextLanguage({"en": 0.99}, 1)
    assert decided(first, None, reading, brief=False) == language
    assert decided(first, None, reading, brief=True) == "en"


def test_a_few_fluent_words_are_not_given_a_language_that_they_are_not_in():
    ears = {"pt": 0.91, "en": 0.09}, {"pt": 0.98, "en": 0.02}
    with pytest.raises(BadRecording, match="--language"):
        decided(*ears, TextLanguage({"en": 0.87, "pt": 0.01}, 1))
    assert decided(*ears, TextLanguage({"en": 0.87, "pt": 0.01}, 0.3)) == "pt"
    assert decided(*ears, TextLanguage({"es": 0.6, "pt": 0.3}, 1)) == "pt"
