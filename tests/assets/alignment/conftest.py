"""A studio whose words are tones, with an ASR and a detector that know them: exact truth, no model."""

from itertools import groupby

import numpy as np
import pytest
import soundfile

from mosscap_assets.alignment import aligner
from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.timing import level_profile
from mosscap_resources.asr import registry
from mosscap_resources.asr.base import MAX_WINDOW_S
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.diarization.diarizer import Diarization
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.dsp.levels import runs
from mosscap_resources.inference.client import ModelClient, completed
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioRef, Recording, Word
from tests.toys.asr import log_likelihood

RATE = 16_000
WORD_S = 0.32
STEP = 320
LOWEST_BIN = 10


def pitch_bins(wave):
    """The word tone in each 20 ms, or 0 where there is none."""
    spectrum = np.abs(np.fft.rfft(wave[: len(wave) // STEP * STEP].reshape(-1, STEP))) ** 2
    peak = spectrum.argmax(axis=1)
    is_word = (spectrum.max(axis=1) > 0.5 * spectrum.sum(axis=1)) & (peak >= LOWEST_BIN)
    return np.where(is_word, peak, 0)


class ToneDetector:
    def __init__(self):
        self.found = []

    def feed(self, chunk):
        self.found.append(pitch_bins(chunk) > 0)

    def regions(self):
        # Late at both ends, as Silero is.
        return [(first * 0.02 + 0.04, stop * 0.02 + 0.08) for first, stop in runs(np.concatenate(self.found))]


class Studio:
    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.vocabulary = []
        self.calls = []
        self.progress = []
        self.turns, self.doubts, self.prints = [], [], {}
        self.confidence = 0.98
        self.mishear = lambda words, seconds: words
        monkeypatch.setattr(level_profile, "SpeechDetector", ToneDetector)
        monkeypatch.setattr(registry, "load_recognizer", lambda *_: self)
        # Most scripts are written without capitals or stops, and are compared as they are.
        monkeypatch.setattr(aligner, "restore_punctuation", lambda tokens, *_: completed(tokens))
        monkeypatch.setattr(aligner, "embed_speech", lambda *_: completed([]))
        monkeypatch.setattr(aligner, "diarize", lambda *_: Diarization(self.turns, self.doubts, self.prints))

    def detect_only(self, *regions):
        self.monkeypatch.setattr(ToneDetector, "regions", lambda _: regions)

    def wave(self, *parts):
        """Strings are spoken without a pause, numbers are seconds of silence, arrays are sound."""
        pieces = []
        for part in parts:
            if isinstance(part, str):
                pieces += [self._tone(word) for word in part.split()]
            else:
                pieces.append(part if isinstance(part, np.ndarray) else np.zeros(round(part * RATE)))
        return np.concatenate(pieces)

    def record(self, *parts, language="en", **supplied):
        path = self.folder / f"{len(list(self.folder.iterdir()))}.wav"
        soundfile.write(path, self.wave(*parts), RATE)
        ref = AudioRef(str(path))
        return Recording(path.stem, ref, inspect_audio(ref), language, **supplied)

    def align_all(self, recordings, **settings):
        models = AsrSettings(), SpeakerSettings(), ComputeSettings(batch_seconds=120)
        alignment = AlignmentSettings(**{"check_language": False} | settings)
        client = ModelClient.local(models[-1])
        results = align(recordings, alignment, *models, client, self.progress.append, self.folder)
        return [result for _, result in results]

    def align(self, recording, **settings):
        return self.align_all([recording], **settings)[0]

    def transcribe(self, waves, language):
        self.calls.append([len(wave) / RATE for wave in waves])
        assert max(self.calls[-1]) <= MAX_WINDOW_S
        return [self.mishear(self._words(wave), len(wave) / RATE) for wave in waves]

    def log_likelihoods(self, waves, texts, language):
        said = [" ".join(word.text for word in self._words(wave)) for wave in waves]
        return [[log_likelihood(text, truth) for text in own] for own, truth in zip(texts, said, strict=True)]

    def _tone(self, word):
        if word not in self.vocabulary:
            self.vocabulary.append(word)
        time = np.arange(round(WORD_S * RATE)) / RATE
        hertz = 50 * (LOWEST_BIN + self.vocabulary.index(word))
        return (0.07 + 0.25 * np.sin(np.pi * time / WORD_S) ** 2) * np.sin(2 * np.pi * hertz * time)

    def _words(self, wave):
        words, position = [], 0
        for pitch, group in groupby(pitch_bins(wave).tolist()):
            count = len(list(group))
            if pitch and count >= 4:
                # Coarse and running on into the silence, as Parakeet's times are.
                start_s = position // 4 * 0.08
                words.append(
                    Word(self.vocabulary[pitch - LOWEST_BIN], start_s, start_s + 0.4, self.confidence)
                )
            position += count
        return words


@pytest.fixture
def studio(tmp_path, monkeypatch):
    return Studio(tmp_path, monkeypatch)
