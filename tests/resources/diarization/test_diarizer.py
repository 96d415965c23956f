"""Diarization with the real networks."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import soxr

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.diarization.diarizer import diarize, diarizer_identity, embed_speech, prepare_diarizer
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from tests.inference import finish
from tests.pipeline.workbench import REPOSITORY

RATE = 16_000


def turns_in(*blocks, threads=1, count=0, **settings):
    return diarize(
        finish(embed_speech(blocks, SpeakerSettings(**settings), ComputeSettings(threads=threads))),
        count=count,
    ).turns


@pytest.fixture
def two_readers(shared_data):
    speech = shared_data / "speech"
    return load_audio(min((speech / "ljspeech").glob("*.flac"))), load_audio(speech / "fleurs/en_001.ogg")


@pytest.mark.models
def test_a_voice_that_returns_gets_its_label_back(two_readers):
    first, second = two_readers
    turns = turns_in(first[: 5 * RATE], np.zeros(RATE // 4, np.float32), second, first[5 * RATE :])
    times = 2, 10, 7 + len(second) / RATE
    heard = [turn.speaker for time in times for turn in turns if turn.start_s < time < turn.end_s]
    assert heard == ["voice-1", "voice-2", "voice-1"]


@pytest.mark.models
def test_a_telephone_line_does_not_make_two_voices_alike(two_readers):
    wave = soxr.resample(soxr.resample(np.concatenate(two_readers), RATE, 8000), 8000, RATE)
    assert {turn.speaker for turn in turns_in(wave)} == {"voice-1", "voice-2"}
    assert {turn.speaker for turn in turns_in(wave, count=1)} == {"voice-1"}


@pytest.mark.models
def test_two_at_once_overlap(two_readers):
    first, second = (wave[: 8 * RATE] * (0.05 / wave.std()) for wave in two_readers)
    turns = turns_in(np.pad(first, (0, 4 * RATE)) + np.pad(second, (4 * RATE, 0)))
    starts = [other.start_s for one, other in combinations(turns, 2) if one.end_s > other.start_s + 0.1]
    # The last word is cut off, which can sound like a second voice.
    assert starts and all(4 < start < 8 or start > 11.5 for start in starts)


@pytest.mark.models
@pytest.mark.parametrize("name", ["librivox/en_sonnet1.mp3", "thorsten/whisper.flac", "thorsten/angry.flac"])
def test_one_speaker_keeps_one_label(shared_data, name):
    assert {turn.speaker for turn in turns_in(load_audio(shared_data / "speech" / name))} == {"voice-1"}


@pytest.mark.models
def test_turns_depend_on_neither_blocks_nor_threads_nor_level(two_readers):
    wave = np.concatenate(two_readers)
    turns = turns_in(wave)
    assert len(turns) > 1
    assert turns_in(*np.array_split(wave, 13), threads=3) == turns
    assert turns_in(wave / 64) == turns


@pytest.mark.models
@pytest.mark.parametrize("samples", [0, 1, 3199, 3200, 3470, 13 * RATE])
def test_silence_of_any_length_has_no_turns(samples):
    assert turns_in(np.zeros(samples, np.float32)) == []


def test_detection_off_needs_no_model(tmp_path):
    off = {"detect": False, "model": str(tmp_path / "absent")}
    prepare_diarizer(SpeakerSettings(**off))
    assert turns_in(np.ones(RATE, np.float32), **off) == []


def test_a_missing_or_broken_model_is_named(tmp_path):
    with pytest.raises(MosscapError, match=r"lacks onnx/model\.onnx"):
        prepare_diarizer(SpeakerSettings(model=str(tmp_path)))
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").write_text("not a model")
    with pytest.raises(MosscapError, match="Cannot load the speaker model"):
        turns_in(np.ones(RATE, np.float32), model=str(tmp_path))


def test_identity_follows_every_setting_and_a_local_models_file(tmp_path):
    changes = (
        {},
        {"detect": False},
        {"caution": 1},
        {"model": "other/model"},
        {"count": 2},
        {"network": "a/b"},
    )
    assert len(
        {diarizer_identity(SpeakerSettings(**change), ComputeSettings()) for change in changes}
    ) == len(changes)
    (tmp_path / "onnx").mkdir()
    keys = set()
    for content in ("one", "another"):
        (tmp_path / "onnx/model.onnx").write_text(content)
        keys.add(diarizer_identity(SpeakerSettings(model=str(tmp_path)), ComputeSettings()))
    assert len(keys) == 2


def test_importing_loads_no_model_runtime():
    code = "import sys, mosscap_resources.diarization.diarizer;"
    code += "print({'torch', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.models
def test_a_whispered_sentence_is_no_new_person():
    turns = turns_in(load_audio(REPOSITORY / "samples" / "synthetic_lighthouse.ogg"))
    assert {turn.speaker for turn in turns} == {"voice-1"}
