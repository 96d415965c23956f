"""From a scorer's probabilities and the waveform's level to bursts with measured edges."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.dsp.levels import band_levels_db, merge_runs, noise_floor_db, runs
from mosscap_resources.dsp.spectra import HOP, centred_windows
from mosscap_resources.records import Span, Wave
from mosscap_resources.scorers.base import (
    BURST,
    OTHER,
    SOUND_FRAMES_PER_S,
    SOUNDS,
    SPEECH,
    UNCLEAR,
    FrameProbabilities,
    SoundEvent,
)

REACH_S = 6.0
"""How far before a sentence the search for sounds begins."""

_BURST_COLUMNS = slice(SOUNDS.index(BURST), None)
# Relative to the level of the speech.
_LOUD_DB, _AUDIBLE_DB = -18.0, -30.0
_DISTURBING_DB = -14.0
"""A breath beside a burst is often fainter than this, and does not separate it from its sentence."""

# A burst's probability, over its likeliest quarter second. Among words, more evidence is needed.
_LIKELY, _LIKELY_AMONG_WORDS, _SURE = 0.5, 0.75, 0.8
_CLEAR_KIND = 0.65

# In frames of 10 ms.
_SMOOTHING = 25
_SHORTEST_BURST = 8
_SHORTEST_SYLLABLE = 10
_SHORTEST_OTHER = 15
_LASTING = 90
_BETWEEN_PULSES = 60
_CLEAR_SILENCE = 20

Mask = NDArray[np.bool_]


class DetectedSounds(NamedTuple):
    sounds: list[SoundEvent]
    words: Span
    """The sentence without the bursts at its ends. It has no length if nothing else is left."""


def may_hold_a_burst(probabilities: FrameProbabilities) -> bool:
    return bool(_smoothed(_burst_probability(probabilities)).max(initial=0) > _LIKELY)


def holds_loud_sound(wave: Wave, gap: Span, sentence: Span) -> bool:
    """Whether a gap is worth a scorer's time."""
    level = _levels_db(wave)
    loud_db = _speech_db(level[_frames(sentence)]) + _LOUD_DB
    return bool((level[_frames(gap)] > max(loud_db, noise_floor_db(level) + 6)).sum() >= _SHORTEST_BURST)


def frame_probabilities_of(bursts: Sequence[SoundEvent], wave: Wave) -> tuple[FrameProbabilities, list[str]]:
    """One-hot probabilities, of each burst in its frames and of speech elsewhere, and the bursts' kinds."""
    kinds, columns = sorted({burst.kind for burst in bursts}), np.zeros(len(wave) // HOP, int)
    for kind, *span in bursts:
        columns[_frames(Span(*span))] = _BURST_COLUMNS.start + kinds.index(kind)
    return np.eye(_BURST_COLUMNS.start + len(kinds), dtype=np.float32)[columns], kinds


def find_sounds(
    wave: Wave, probabilities: FrameProbabilities, kinds: Sequence[str], within: Span, sentence: Span
) -> DetectedSounds:
    """The sounds `within` a sentence and the gap before it. The rest of the wave is context.

    `kinds` names the columns of `probabilities` that follow speech and noise. If the probabilities stop
    before the wave does, the rest counts as speech.
    """
    rest = np.zeros((max(len(wave) // HOP - len(probabilities), 0), probabilities.shape[1]), np.float32)
    rest[:, SOUNDS.index(SPEECH)] = 1
    analysis = _FrameAnalysis(wave, np.concatenate([probabilities, rest]), _frames(sentence))
    own = analysis.sentence
    first, stop = map(_frame, within)
    sounds, words = [], [own.start, own.stop]
    unclaimed = np.ones(len(analysis.level), bool)
    for kind, core in analysis.bursts(kinds):
        words_end, begin = analysis.edges_beyond(core.start, -1)
        words_start, end = analysis.edges_beyond(core.stop, 1)
        if core.stop <= own.start:
            end = min(end, own.start)
        elif core.start >= own.stop:
            begin = max(begin, own.stop)
        else:
            if not analysis.non_burst[own.start : core.start].any():
                begin, words[0] = min(begin, own.start), max(words_start, own.start)
            if not analysis.non_burst[core.stop : own.stop].any():
                end, words[1] = max(end, own.stop), min(words[1], words_end)
        unclaimed[begin:end] = False
        if core.stop > first and core.start < stop:
            sounds.append((kind, max(begin, first), min(end, stop)))
    unclaimed[:first] = unclaimed[own.start :] = False
    others = np.zeros_like(unclaimed)
    for core in analysis.others(unclaimed):
        others[analysis.edges_beyond(core.start, -1)[1] : analysis.edges_beyond(core.stop, 1)[1]] = True
    sounds += [(OTHER, begin, end) for begin, end in runs(others & unclaimed).tolist()]
    found = [
        SoundEvent(kind, begin / SOUND_FRAMES_PER_S, end / SOUND_FRAMES_PER_S) for kind, begin, end in sounds
    ]
    start_s = sentence.start_s if words[0] == own.start else words[0] / SOUND_FRAMES_PER_S
    end_s = sentence.end_s if words[1] == own.stop else words[1] / SOUND_FRAMES_PER_S
    start_s = min(start_s, sentence.end_s)
    return DetectedSounds(merge_sounds(found), Span(start_s, max(start_s, end_s)))


def merge_sounds(sounds: Iterable[SoundEvent]) -> list[SoundEvent]:
    """Sort, and join touching bursts under the longer one's kind: two sentences may each report a part."""
    merged: list[SoundEvent] = []
    for sound in sorted(sounds, key=lambda sound: sound.start_s):
        if merged and sound.start_s <= merged[-1].end_s + 0.02 and OTHER not in (sound.kind, merged[-1].kind):
            last = merged.pop()
            kind = max(last, sound, key=lambda each: each.end_s - each.start_s).kind
            sound = SoundEvent(kind, last.start_s, max(last.end_s, sound.end_s))
        merged.append(sound)
    return merged


class _FrameAnalysis:
    def __init__(self, wave: Wave, probabilities: FrameProbabilities, sentence: slice) -> None:
        self.level = level = _levels_db(wave)
        self.sentence = sentence
        self._probabilities = probabilities[np.minimum(np.arange(len(level)), len(probabilities) - 1)]
        self._burst = _burst_probability(self._probabilities)
        spoken = level[sentence][self._burst[sentence] < _LIKELY]
        if len(spoken) < 3 * _SHORTEST_SYLLABLE:
            spoken = level
        speech_db, floor_db = _speech_db(spoken), noise_floor_db(level)
        self._audible = level > max(speech_db + _AUDIBLE_DB, min(floor_db + 8, speech_db - 14))
        self._loud = level > max(speech_db + _LOUD_DB, min(floor_db + 11, speech_db - 8))
        self._disturbing = self._loud & (level > speech_db + _DISTURBING_DB)
        self._lasting = level > max(speech_db + _AUDIBLE_DB, floor_db + 15)
        # Loud sound that is plainly no burst: words, or a noise.
        self.non_burst = np.zeros(len(level), bool)
        plain = self._loud & (self._burst < _LIKELY / 2)
        for first, stop in merge_runs(runs(plain), 5):
            self.non_burst[first:stop] = plain[first:stop].sum() >= _SHORTEST_SYLLABLE

    def bursts(self, kinds: Sequence[str]) -> Iterator[tuple[str, slice]]:
        """Each burst's kind, and the frames that are surely its own."""
        likely = self._loud & (self._burst > _LIKELY)
        smoothed = _smoothed(self._burst)
        for first, stop in merge_runs(runs(likely), _BETWEEN_PULSES, self.non_burst).tolist():
            frames = first + np.flatnonzero(likely[first:stop])
            if len(frames) < _SHORTEST_BURST:
                continue
            among_words = self.non_burst[max(first - 10, 0) : stop + 10].any()
            evidence = smoothed[frames].max()
            if evidence < (_LIKELY_AMONG_WORDS if among_words else _LIKELY):
                continue
            shares = self._probabilities[frames][:, _BURST_COLUMNS].sum(axis=0)
            named = evidence >= _SURE and shares.max() >= _CLEAR_KIND * shares.sum()
            yield kinds[int(shares.argmax())] if named else UNCLEAR, slice(first, stop)

    def edges_beyond(self, edge: int, step: int) -> tuple[int, int]:
        """Search outward from a burst's core. Returns the edge of the nearest words, and the burst's edge."""
        outward = slice(edge, None) if step > 0 else slice(edge - 1, None, -1) if edge else slice(0)
        ahead = np.flatnonzero(self.non_burst[outward])
        level = self.level[outward][: ahead[0] if len(ahead) else None]
        quiet = runs(~self._audible[outward][: len(level)])
        lengths = quiet[:, 1] - quiet[:, 0]
        if len(clear := quiet[lengths >= _CLEAR_SILENCE]):
            burst_edge, words_edge = clear[0, 0], clear[-1, 1]
        elif len(quiet):
            burst_edge, words_edge = quiet[lengths.argmax()]
        else:
            burst_edge = words_edge = level.argmin() if len(level) else 0
        return edge + step * int(words_edge), edge + step * int(burst_edge)

    def others(self, among: Mask) -> Iterator[slice]:
        """The sounds that spoil a pause: loud ones, and faint ones that last."""
        for over, least in ((self._disturbing, _SHORTEST_OTHER), (self._lasting & ~self._loud, _LASTING)):
            for first, stop in merge_runs(runs(over & among), _CLEAR_SILENCE, ~among).tolist():
                if over[first:stop].sum() >= least:
                    yield slice(first, stop)


def _burst_probability(probabilities: FrameProbabilities) -> NDArray[np.floating]:
    return probabilities[:, _BURST_COLUMNS].sum(axis=1)


def _smoothed(probability: NDArray[np.floating]) -> NDArray[np.floating]:
    return centred_windows(probability, _SMOOTHING).mean(axis=1)


def _levels_db(wave: Wave) -> NDArray[np.floating]:
    """From 150 Hz up, since rumble hides the quiet between sounds."""
    frames = sliding_window_view(np.pad(wave, (HOP // 2, 2 * HOP)), 2 * HOP)[::HOP]
    return band_levels_db(frames, [3])[0]


def _speech_db(level: NDArray[np.floating]) -> float:
    return float(np.percentile(level[level >= level.max() - 30], 75)) if len(level) else 0.0


def _frame(time_s: float) -> int:
    return max(round(time_s * SOUND_FRAMES_PER_S), 0)


def _frames(span: Span) -> slice:
    return slice(_frame(span.start_s), _frame(span.end_s))
