from dataclasses import replace

import numpy as np
import pytest
import soundfile

from mosscap_assets.alignment import quality_measures
from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.timing.level_profile import LevelProfiler
from mosscap_assets.captioning.clips.quality import QualitySettings
from mosscap_assets.fitting.shipped.waves import trim_ends
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.decode import inspect_audio, load_audio
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioRef, Recording, Span

pytestmark = pytest.mark.models

RATE = 16_000
TIME = np.arange(3 * RATE) / RATE
LIMITS = QualitySettings()


def noise(size):
    return np.random.default_rng(0).standard_normal(size)


def recording(path, wave=None, language="en"):
    if wave is not None:
        soundfile.write(path, wave, RATE)
    ref = AudioRef(str(path))
    return Recording(path.name, ref, inspect_audio(ref), language, speaker="one")


def run(*recordings):
    models = AsrSettings(), SpeakerSettings(), ComputeSettings()
    return [
        result for _, result in align(recordings, AlignmentSettings(), *models, ModelClient.local(models[-1]))
    ]


def measure(function, wave):
    profiler = LevelProfiler()
    list(profiler.watch([wave]))
    profile = profiler.profile()
    spans = profile.speech_spans()
    return function(profile, Span(spans[0].start_s, spans[-1].end_s))


@pytest.fixture
def clip(shared_data):
    return lambda number: load_audio(shared_data / f"speech/ljspeech/LJ001-{number:04}.flac")


@pytest.mark.parametrize("kind", ["hiss", "hum", "babble"])
@pytest.mark.parametrize("around", [0.0, 1e-4])
def test_noise_at_0_db_shows_whatever_is_spliced_around_it(clip, kind, around):
    wave = clip(9)
    added = {
        "hiss": noise(len(wave)),
        "hum": np.sin(2 * np.pi * 60 * np.arange(len(wave)) / RATE),
        "babble": sum(clip(number)[: len(wave)] for number in (1, 3, 5, 10, 14)),
    }[kind]
    gap = around * noise(RATE)
    noisy = (wave + added * wave.std() / added.std()) / 2
    assert measure(quality_measures.snr_db, np.r_[gap, noisy, gap]) < LIMITS.min_snr_db
    assert measure(quality_measures.snr_db, np.r_[gap, wave, gap]) > LIMITS.min_snr_db + 10


def test_fluent_studio_speech_between_digital_silences_is_not_noisy(shared_data):
    waves = (trim_ends(load_audio(path)) for path in sorted(shared_data.glob("speech/emodb/*N?.flac")))
    assert (
        min(measure(quality_measures.snr_db, np.pad(wave, RATE)) or 60 for wave in waves) > LIMITS.min_snr_db
    )


def test_a_steady_vowel_is_not_clipping():
    vowel = 0.3 * np.sin(2 * np.pi * 220 * np.arange(RATE) / RATE) * np.linspace(0.3, 1, RATE)
    assert measure(quality_measures.clipped_share, vowel.astype(np.float32)) < LIMITS.max_clipped_share


def test_clipping_shows_at_any_level_and_full_scale_peaks_are_not_clipping(clip):
    wave = clip(9) / np.abs(clip(9)).max()
    assert measure(quality_measures.clipped_share, wave) < LIMITS.max_clipped_share / 4
    assert measure(quality_measures.clipped_share, 0.2 * np.clip(8 * wave, -1, 1)) > LIMITS.max_clipped_share


def test_silence_hiss_a_tone_and_music_have_no_speech(tmp_path):
    pitch = np.repeat([262, 330, 392, 523, 440, 349, 294, 392, 330, 262], len(TIME) // 10)
    tune = sum(np.sin(2 * np.pi * pitch * harmonic * TIME) / harmonic for harmonic in (1, 2, 3))
    sounds = [
        0 * TIME,
        0.003 * noise(len(TIME)),
        0.3 * np.sin(2764 * TIME),
        0.3 * tune * np.exp(-12 * (TIME % 0.3)),
    ]
    results = run(*(recording(tmp_path / f"{index}.wav", sound) for index, sound in enumerate(sounds)))
    assert [result.reason for result in results] == ["no_speech"] * 4


def test_a_quiet_whisper_is_kept(shared_data, tmp_path):
    wave = 0.03 * load_audio(shared_data / "speech/thorsten/whisper.flac")
    ((row,),) = run(recording(tmp_path / "whisper.wav", wave, "de"))
    assert row.text.startswith("Mist, wieder nichts geschafft")
    assert row.rejected is None
    assert row.snr_db > LIMITS.min_snr_db


def test_a_known_pause_and_a_supplied_transcript(clip, tmp_path):
    wave = np.r_[clip(2)[: round(1.82 * RATE)], np.zeros(round(1.4 * RATE)), clip(8)]
    plain = recording(tmp_path / "two.wav", wave + 0.002 * noise(len(wave)))
    right = replace(plain, text="In being comparatively modern. Has never been surpassèd!")
    wrong = replace(plain, text="Printing differs from most of the arts.")
    heard, supplied, mismatch = run(plain, right, wrong)
    silences = [heard[0].pause_after_s or 0, *(pause.duration_s for pause in heard[0].pauses)]
    assert max(silences) == pytest.approx(1.4, abs=0.1)
    assert [(row.text, row.transcript_wer) for row in supplied[1:]] == [("Has never been surpassèd!", 0)]
    assert mismatch.reason == "transcript_mismatch"


def test_speech_that_stops_dead_gains_no_word(shared_data):
    ((row,),) = run(recording(shared_data / "speech/ljspeech/LJ001-0011.flac"))
    assert row.text.strip(".,;").endswith("fine in form")


def test_japanese_labelled_as_english_is_not_exported_as_nonsense(shared_data):
    (rows,) = run(recording(shared_data / "speech/commonvoice/common_voice_ja_24511055.mp3"))
    assert rows
    assert all(row.rejected or row.confidence < LIMITS.min_confidence for row in rows)
