"""Scores sentences, listens for bursts in and before them, and scores again those that held one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Wave
from mosscap_resources.scorers.base import (
    CHANCES_PER_SECOND,
    SOUNDS,
    SPEECH,
    Chances,
    HearsSounds,
    Scored,
    ScoringModel,
)
from mosscap_resources.scorers.sounds import (
    OTHER,
    REACH_S,
    Hearing,
    Sound,
    find_sounds,
    holds_loud_sound,
    may_hold_a_burst,
)

_CONTEXT_S = 1.2
"""Of the speech on either side: a sound is judged beside the voice and the room that it is heard with."""
_SHORTEST_SPEECH_S = 0.2


class Place(NamedTuple):
    """A sentence in its recording."""

    last_words_s: float
    """Where the words before it end."""
    speech: Span
    cut: Span

    @property
    def gap(self) -> Span:
        return Span(max(self.last_words_s, self.speech.start_s - REACH_S), self.speech.start_s)

    @property
    def span(self) -> Span:
        """All that is listened to."""
        return Span(round(max(self.gap.start_s - _CONTEXT_S, 0), 2), self.speech.end_s + _CONTEXT_S)


class Excerpt(NamedTuple):
    place: Place
    wave: Wave
    """Of the place's span."""

    def part(self, start_s: float, end_s: float) -> Wave:
        first, start, end = (round(s * MODEL_SAMPLE_RATE) for s in (self.place.span.start_s, start_s, end_s))
        return self.wave[max(start - first, 0) : max(end - first, 0)]

    def local(self, span: Span) -> Span:
        return Span(span.start_s - self.place.span.start_s, span.end_s - self.place.span.start_s)


class Listened(NamedTuple):
    scored: Scored
    waves: list[Wave]
    """What the scores are of: each cut, without its bursts."""
    hearings: list[Hearing | None]
    """In the recording's time. None where there is nothing but speech and silence."""


def listen(model: ScoringModel, excerpts: Sequence[Excerpt]) -> Listened:
    waves = [excerpt.part(*excerpt.place.cut) for excerpt in excerpts]
    scored = model.score(waves)
    hearings: list[Hearing | None] = [None] * len(excerpts)
    if not isinstance(model, HearsSounds):
        return Listened(scored, waves, hearings)

    doubtful = {
        index: wave
        for index, (excerpt, chances) in enumerate(zip(excerpts, scored.chances, strict=True))
        if (wave := _worth_hearing(excerpt, chances)) is not None
    }
    changed = []
    for index, chances in zip(doubtful, model.hear(list(doubtful.values())), strict=True):
        hearings[index] = hearing = _hearing(excerpts[index], chances)
        speech = _without_bursts(excerpts[index], hearing.sounds if hearing else [])
        if _SHORTEST_SPEECH_S * MODEL_SAMPLE_RATE <= len(speech) < len(waves[index]):
            waves[index] = speech
            changed.append(index)
    if changed:
        scored = _updated(scored, changed, model.score([waves[index] for index in changed]))
    return Listened(scored, waves, hearings)


def _worth_hearing(excerpt: Excerpt, chances: Chances) -> Wave | None:
    """Scoring has heard the cut already, so most sentences cost nothing more."""
    place = excerpt.place
    if may_hold_a_burst(chances):
        return excerpt.wave
    if holds_loud_sound(excerpt.wave, excerpt.local(place.gap), excerpt.local(place.speech)):
        return excerpt.part(place.span.start_s, place.speech.start_s + _CONTEXT_S)
    return None


def _hearing(excerpt: Excerpt, chances: Chances) -> Hearing | None:
    place = excerpt.place
    unheard = len(excerpt.wave) * CHANCES_PER_SECOND // MODEL_SAMPLE_RATE - len(chances)
    speech = np.eye(len(SOUNDS), dtype=np.float32)[[SOUNDS.index(SPEECH)] * max(unheard, 0)]
    own = excerpt.local(Span(place.gap.start_s, place.cut.end_s))
    sounds, words = find_sounds(
        excerpt.wave, np.concatenate([chances, speech]), own, excerpt.local(place.speech)
    )
    if not sounds:
        return None

    def placed(start_s: float, end_s: float) -> Span:
        return Span(round(start_s + place.span.start_s, 3), round(end_s + place.span.start_s, 3))

    return Hearing([Sound(kind, *placed(*span)) for kind, *span in sounds], placed(*words))


def _without_bursts(excerpt: Excerpt, sounds: Sequence[Sound]) -> Wave:
    start_s, end_s = excerpt.place.cut
    parts = []
    for sound in sounds:
        if sound.kind != OTHER and sound.end_s > start_s:
            parts.append(excerpt.part(start_s, min(sound.start_s, end_s)))
            start_s = sound.end_s
    return np.concatenate([*parts, excerpt.part(start_s, end_s)])


def _updated(scored: Scored, rows: list[int], again: Scored) -> Scored:
    values, voice = scored.values.copy(), {name: each.copy() for name, each in scored.voice.items()}
    values[rows] = again.values
    for name, each in voice.items():
        each[rows] = again.voice[name]
    return replace(scored, values=values, voice=voice)
