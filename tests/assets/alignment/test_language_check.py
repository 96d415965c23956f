import numpy as np
import pytest
import soundfile

from mosscap_assets.alignment import language_check
from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.language_check import LanguageCheck
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_resources.asr.language_id import TextLanguage
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.decode import inspect_audio, load_audio
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.inference.client import ModelClient, completed
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioRef, Recording
from tests.inference import finish

ENGLISH, GERMAN = "The ferry left the harbour just after six.", "Die Fähre hat den Hafen schon verlassen."
FRENCH = "Le bateau a quitté le port juste après six heures."


@pytest.fixture
def check(monkeypatch):
    """Gives each row's detail, and how often audio was decoded. The detectors hear `sound` in all of it."""

    def run(label, *texts, sound=None, **measures):
        decoded = []

        def read(span):
            decoded.append(span)
            return np.ones(9, np.float32)

        monkeypatch.setattr(language_check, "audio_detectors", lambda *_: lambda detector: completed(sound))
        monkeypatch.setattr(
            language_check, "identify_by_transcript", lambda *_: completed(TextLanguage({"en": 1}, 0))
        )
        rows = [
            Sentence(at, at + len(text) / 15, at, at + 4, text, "a", 1, **{"confidence": 0.98} | measures)
            for at, text in zip(range(0, 99, 5), texts, strict=False)
        ]
        rows = finish(LanguageCheck(label, AsrSettings(), ComputeSettings(), 100).sentences(rows, read))
        assert all((row.rejected == "other_language") == bool(row.detail) for row in rows)
        return [row.detail and row.detail.partition(":")[0] for row in rows], len(decoded)

    return run


def named(spoken, label):
    return f"spoken in {spoken}, but the recording's language is {label}"


def test_the_words_alone_settle_a_mixed_recording(check):
    expected = [None, named("German", "English"), named("French", "English"), None]
    assert check("en", ENGLISH, GERMAN, FRENCH, "Okay.") == (expected, 0)


def test_under_a_wrong_label_even_a_word_that_could_be_any_language_goes(check):
    assert check("fr", GERMAN, "Okay.")[0] == [named("German", "French")] * 2


def test_a_few_words_go_if_they_also_sound_foreign(check):
    assert check("en", "Ja, genau so.", sound={"de": 0.9, "en": 0.1})[0] == [named("German", "English")]
    assert check("en", "Ja, genau so.", sound={"de": 0.01, "en": 0.99})[0] == [None]


def test_an_accent_is_not_another_language(check):
    assert check("en", ENGLISH, sound={"zh": 0.99, "en": 0.01}) == ([None], 0)
    assert check("en", ENGLISH, sound={"zh": 0.7, "en": 0.3}, confidence=0.72)[0] == [None]


def test_gibberish_is_named_by_its_sound(check):
    details, _ = check("en", "Way who saw your wren shiny?", sound={"zh": 0.99, "en": 0.01}, confidence=0.72)
    assert details == [named("Chinese", "English")]


@pytest.mark.parametrize(
    ("label", "heard", "expected"),
    [("zh", "en", named("English", "Chinese")), ("zh", "zh", None), ("yue", "zh", None)],
)
def test_whispers_words_prove_nothing_since_it_translates(check, label, heard, expected):
    assert check(label, "渡轮在六点过后不久就离开了港口，没有人来。", sound={heard: 1.0})[0] == [expected]


@pytest.mark.models
def test_real_speech_in_three_languages(shared_data, tmp_path):
    takes = ("ljspeech/LJ001-0002.flac", "emodb/03b01Nb.flac", "commonvoice/common_voice_ja_24511055.mp3")
    waves = [load_audio(shared_data / "speech" / name) for name in takes]
    soundfile.write(
        path := tmp_path / "a.wav", np.concatenate([np.pad(wave, 20_000) for wave in waves]), 16_000
    )
    recording = Recording("a", AudioRef(str(path)), inspect_audio(AudioRef(str(path))), "de", speaker="a")
    settings = AlignmentSettings(), AsrSettings(), SpeakerSettings(), ComputeSettings(device="cpu")
    [(_, rows)] = align([recording], *settings, ModelClient.local(ComputeSettings()))
    details = [(row.detail or "").partition(":")[0] for row in rows]
    assert list(dict.fromkeys(details)) == [named("English", "German"), "", named("Japanese", "German")]
