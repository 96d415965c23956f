"""What is kept of a waveform: its level and whether it is speech, every 10 ms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.audio.vad import SpeechDetector, in_chunks
from mosscap_resources.dsp.levels import (
    DIGITAL_SILENCE_DB,
    band_levels_db,
    merge_runs,
    noise_floor_db,
    quantile,
    runs,
)
from mosscap_resources.dsp.spectra import HOP
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Wave

Levels = NDArray[np.float16]

FRAME_S = 0.01
_FIRST_BINS = (3, 6, 0)  # 50 Hz each; in the order of LevelProfile's levels

_ABOVE_FLOOR_DB = 7.0
_FAINTEST_SPEECH_DB = -37.0
_SURELY_SPEECH_DB = -14.0
_SURELY_SPEECH_IF_GATED_DB = -25.0
_MAX_EDGE_FRAMES = 25

_LOUD_NOISE_DB = -16.0
_LOUD_NOISE_S = 0.15
_LASTING_SOUND_DB = -32.0
_LASTING_SOUND_S = 0.9

_SPEECH_LEVEL_DB, _OVER_NOISE_DB = -10.0, 10.0
_SHORTEST_LOUD_S, _ONE_SOUND_S = 0.2, 1.0


def frame(time_s: float) -> int:
    return max(0, round(time_s / FRAME_S))


def span_of(first: int, stop: int) -> Span:
    return Span(int(first) * FRAME_S, int(stop) * FRAME_S)


@dataclass
class LevelProfile:
    duration_s: float
    level_db: Levels
    """From 150 Hz up, since rumble and mains hum hide the quiet between words."""
    upper_band_db: Levels
    """From 300 Hz up."""
    full_band_db: Levels
    at_ceiling: NDArray[np.int16]
    """How many more samples of each frame are about as large as any nearby than are a little smaller."""
    speech: NDArray[np.bool_]

    def speech_spans(self) -> list[Span]:
        return [span_of(first, stop) for first, stop in runs(self.speech).tolist()]

    def floor_db(self, first: int, stop: int) -> float:
        """The background around these frames."""
        return noise_floor_db(self.level_db[max(0, first - 100) : stop + 100])

    def speech_db(self, first: int, stop: int) -> float | None:
        """The level of the vowels within 3 s of these frames."""
        nearby = slice(max(0, first - 300), stop + 300)
        levels = self.level_db[nearby][self.speech[nearby]]
        return quantile(levels, 0.8) if len(levels) else None

    def mark_speech(self, span: Span) -> None:
        """Take a rough span of speech, and find its edges and inner silences by level."""
        first, stop = frame(span.start_s), min(frame(span.end_s), len(self.level_db))
        if stop <= first:
            return
        loud = quantile(self.level_db[first:stop], 0.9)
        threshold = max(self.floor_db(first, stop) + _ABOVE_FLOOR_DB, loud + _FAINTEST_SPEECH_DB)
        # Between digital silences there may be no background at all, and the floor is then speech itself.
        gated = self.level_db[max(0, first - 100) : stop + 100].min() <= DIGITAL_SILENCE_DB
        surely_speech_db = _SURELY_SPEECH_IF_GATED_DB if gated else _SURELY_SPEECH_DB
        threshold = max(min(threshold, loud + surely_speech_db), DIGITAL_SILENCE_DB)
        first -= _fading_frames(self.level_db[:first][::-1], threshold)
        stop += _fading_frames(self.level_db[stop:], threshold)
        self.speech[first:stop] |= self.level_db[first:stop] > threshold

    def disturbance(self, span: Span) -> Span | None:
        """The part of a gap in the speech that holds more than room tone and breath."""
        first, stop = frame(span.start_s), frame(span.end_s)
        speech_db = self.speech_db(first, stop) if stop - first > frame(_LOUD_NOISE_S) else None
        if speech_db is None:
            return None
        levels = self.level_db[first:stop]
        room_db = self.floor_db(first - 200, stop + 200)
        lasting = max(speech_db + _LASTING_SOUND_DB, room_db + 15), _LASTING_SOUND_S
        loud = max(speech_db + _LOUD_NOISE_DB, min(room_db + 11, speech_db - 6)), _LOUD_NOISE_S
        for threshold, least_s in (lasting, loud):
            over = np.flatnonzero(levels > threshold)
            if len(over) > frame(least_s):
                return span_of(first + over[0], first + over[-1] + 1)
        return None

    def final_level_db(self) -> float:
        """The last 20 ms against the vowels nearby; minus infinity where they hold no speech."""
        stop = min(len(self.level_db), int(self.duration_s / FRAME_S))
        last = slice(max(0, stop - 2), stop)
        if not self.speech[last].any():
            return -np.inf
        level_db = float(self.level_db[last].astype(float).mean())
        return (
            level_db - (self.speech_db(stop, stop) or 0)
            if level_db > self.floor_db(0, stop) + 12
            else -np.inf
        )

    def loud_spans(self) -> list[Span]:
        """Sound that is no speech so far, yet about as loud as the recording's speech: a scream, or music."""
        if not self.speech.any():
            return []
        levels = self.level_db[self.speech]
        over_noise = self.floor_db(0, len(self.level_db)) + _OVER_NOISE_DB
        threshold = max(quantile(levels, 0.8) + _SPEECH_LEVEL_DB, quantile(levels, 0.2), over_noise)
        loud = (self.level_db > threshold) & ~self.speech
        return [
            span_of(first, stop)
            for first, stop in merge_runs(runs(loud), frame(_ONE_SOUND_S), self.speech).tolist()
            if loud[first:stop].sum() >= frame(_SHORTEST_LOUD_S)
        ]

    def speechlike_spans(self) -> list[Span]:
        """Sound that the detector passed over but that rises and falls like syllables, as a whisper may."""
        if not len(self.level_db):
            return []
        threshold = self.floor_db(0, len(self.level_db)) + 12
        spans = []
        for first, stop in merge_runs(runs((self.level_db > threshold) & ~self.speech), 25).tolist():
            levels = self.level_db[first:stop]
            if stop - first < 70 or self.speech[first:stop].mean() > 0.3:
                continue
            loud = quantile(levels, 0.9)
            syllables = len(merge_runs(runs(levels > loud - 12), 4))
            if syllables >= max(3, len(levels) * FRAME_S) and loud - quantile(levels, 0.1) >= 12:
                spans.append(span_of(first, stop))
        return spans


class LevelProfiler:
    """Builds a LevelProfile from a stream that it passes on, so that one decode serves two readers."""

    def __init__(self) -> None:
        self._detector = SpeechDetector()
        self._levels = [np.zeros((len(_FIRST_BINS), 0), np.float16)]
        self._at_ceiling = [np.zeros(0, np.int16)]
        self._tail = np.zeros(HOP, np.float32)
        self._samples = 0

    def watch(self, blocks: Iterable[Wave]) -> Iterator[Wave]:
        for chunk in in_chunks(blocks):
            self._detector.feed(chunk)
            self._measure(chunk)
            yield chunk

    def profile(self) -> LevelProfile:
        level_db, upper_band_db, full_band_db = np.concatenate(self._levels, axis=1)
        profile = LevelProfile(
            duration_s=self._samples / MODEL_SAMPLE_RATE,
            level_db=level_db,
            upper_band_db=upper_band_db,
            full_band_db=full_band_db,
            at_ceiling=np.concatenate(self._at_ceiling),
            speech=np.zeros(len(level_db), bool),
        )
        for region in self._detector.regions():
            profile.mark_speech(Span(*region))
        return profile

    def _measure(self, chunk: Wave) -> None:
        self._samples += len(chunk)
        samples = np.concatenate([self._tail, chunk, np.zeros(-len(chunk) % HOP, np.float32)])
        self._tail = samples[-HOP:]
        frames = np.lib.stride_tricks.sliding_window_view(samples, 2 * HOP)[::HOP]
        levels = band_levels_db(frames - frames.mean(axis=1, keepdims=True), _FIRST_BINS)
        self._levels.append(levels.astype(np.float16))
        # Resampling ripples a flat top and a later gain moves it, so the ceiling is a band under the largest.
        # A steady vowel has many samples there too, but only clipping piles them up.
        size = np.abs(samples[HOP:]).reshape(-1, HOP)
        top, next_band = ((size > share * quantile(size.ravel(), 0.999)).sum(axis=1) for share in (0.85, 0.7))
        self._at_ceiling.append((2 * top - next_band).astype(np.int16))


def _fading_frames(levels: Levels, threshold: float) -> int:
    """How far speech runs on past the detector's edge. A sound that does not fade is something else."""
    quiet = np.flatnonzero(levels[:_MAX_EDGE_FRAMES] <= threshold)
    if len(quiet):
        return int(quiet[0])
    return len(levels) if len(levels) < _MAX_EDGE_FRAMES else 0
