"""Scores sentences, detects bursts in and before them, and scores again those that held one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.config.section import Section
from mosscap_resources.inference.client import ModelClient, infer
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Wave
from mosscap_resources.scorers.base import (
    BURST,
    BURSTS,
    OTHER,
    OUTBURSTS,
    UNCLEAR,
    ClassifiesFrames,
    FrameProbabilities,
    LocatesBursts,
    Scored,
    ScoringModel,
    SoundEvent,
    UsesClient,
)
from mosscap_resources.scorers.burst_boundaries import (
    REACH_S,
    DetectedSounds,
    find_sounds,
    frame_probabilities_of,
    holds_loud_sound,
    may_hold_a_burst,
)
from mosscap_resources.scorers.registry import SCORERS

_CONTEXT_S = 1.2
"""How much speech is included on either side, so that a sound is judged beside its speaker and its room."""
_SHORTEST_SPEECH_S = 0.2
_MARGIN_S = 0.03
_ONE_BURST_S = 0.5
_POSSIBLE_KIND, _LIKELY_KIND, _SURE_KIND = 0.3, 0.55, 0.8
_SPILL_S = 0.1
"""How far a located burst may reach into words without being taken for one of them."""


class SentencePosition(NamedTuple):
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
        """The audio that is analysed: the gap, the sentence and their context."""
        return Span(round(max(self.gap.start_s - _CONTEXT_S, 0), 2), self.speech.end_s + _CONTEXT_S)


class SentenceAudio(NamedTuple):
    position: SentencePosition
    wave: Wave
    """Of the position's span."""

    def part(self, start_s: float, end_s: float) -> Wave:
        first, start, end = (
            round(s * MODEL_SAMPLE_RATE) for s in (self.position.span.start_s, start_s, end_s)
        )
        return self.wave[max(start - first, 0) : max(end - first, 0)]

    def local(self, span: Span) -> Span:
        return Span(span.start_s - self.position.span.start_s, span.end_s - self.position.span.start_s)


class ScoredSentences(NamedTuple):
    scored: Scored
    waves: list[Wave]
    """What the scores are of: each cut, without its bursts."""
    sounds: list[DetectedSounds | None]
    """In the recording's time. None where there is nothing but speech and silence."""


def score_sentences(
    name: str,
    settings: Section,
    compute: ComputeSettings,
    client: ModelClient,
    excerpts: Sequence[SentenceAudio],
) -> ScoredSentences:
    if isinstance(scorer := SCORERS[name], UsesClient):
        return score_and_detect_bursts(scorer.load_with_client(settings, compute, client), excerpts)
    return client.run(infer(_score_batches, [excerpts], name, settings, compute))[0]


def _score_batches(
    batches: Sequence[Sequence[SentenceAudio]], scorer: str, settings: Section, compute: ComputeSettings
) -> list[ScoredSentences]:
    return [
        score_and_detect_bursts(SCORERS[scorer].load(settings, compute), excerpts) for excerpts in batches
    ]


def score_and_detect_bursts(model: ScoringModel, excerpts: Sequence[SentenceAudio]) -> ScoredSentences:
    waves = [excerpt.part(*excerpt.position.cut) for excerpt in excerpts]
    scored = model.score(waves)
    sounds: list[DetectedSounds | None] = [None] * len(excerpts)
    changed = []
    for index, detected in _detect_sounds(model, excerpts, scored):
        sounds[index] = detected
        speech = _without_bursts(excerpts[index], detected.sounds if detected else [])
        if _SHORTEST_SPEECH_S * MODEL_SAMPLE_RATE <= len(speech) < len(waves[index]):
            waves[index] = speech
            changed.append(index)
    if changed:
        scored = _with_rescored_rows(scored, changed, model.score([waves[index] for index in changed]))
    return ScoredSentences(scored, waves, sounds)


def _detect_sounds(
    model: ScoringModel, excerpts: Sequence[SentenceAudio], scored: Scored
) -> Iterator[tuple[int, DetectedSounds | None]]:
    """The index and sounds of each excerpt that may hold a burst. Most need no work beyond their scoring."""
    if isinstance(model, ClassifiesFrames):
        found = {}
        waves = {
            index: wave
            for index, (excerpt, probabilities) in enumerate(zip(excerpts, scored.probabilities, strict=True))
            if (wave := excerpt.wave if may_hold_a_burst(probabilities) else _loud_gap(excerpt)) is not None
        }
        for index, probabilities in zip(waves, model.classify_frames(list(waves.values())), strict=True):
            found[index] = _sounds_in(excerpts[index], probabilities, [BURST])
        yield from _with_kinds(model, excerpts, {index: each for index, each in found.items() if each})
    elif isinstance(model, LocatesBursts):
        gaps = {index: wave for index, each in enumerate(excerpts) if (wave := _loud_gap(each)) is not None}
        for index, proposed in zip(gaps, model.locate(list(gaps.values())), strict=True):
            bursts = _between_words(excerpts[index], proposed)
            yield index, _sounds_in(excerpts[index], *frame_probabilities_of(bursts, excerpts[index].wave))


def _with_kinds(
    model: ClassifiesFrames, excerpts: Sequence[SentenceAudio], found: dict[int, DetectedSounds]
) -> Iterator[tuple[int, DetectedSounds | None]]:
    """Names each sound by itself. Those of a gap that follow each other closely are tried as one first."""
    groups = {index: _close_together(detected) for index, detected in found.items()}
    spans = [
        (index, Span(some[0].start_s, some[-1].end_s))
        for index, own in groups.items()
        for group in own
        for some in [group, *([sound] for sound in group)]
    ]
    spans = list(dict.fromkeys(spans))
    waves = [
        excerpts[index].part(start_s - _MARGIN_S, end_s + _MARGIN_S) for index, (start_s, end_s) in spans
    ]
    probabilities = dict(zip(spans, model.classify_sounds(waves) if waves else (), strict=True))

    def named(index: int, sounds: list[SoundEvent]) -> list[SoundEvent]:
        span = Span(sounds[0].start_s, sounds[-1].end_s)
        kind = _kind(probabilities[index, span], {sound.kind for sound in sounds})
        if kind in BURSTS or len(sounds) == 1:
            return [SoundEvent(kind, *span)]
        return [each for sound in sounds for each in named(index, [sound])]

    for index, detected in found.items():
        sounds = [each for group in groups[index] for each in named(index, group)]
        yield index, _without_voice(sounds, detected.words, excerpts[index].position.speech)


def _without_voice(sounds: list[SoundEvent], words: Span, sentence: Span) -> DetectedSounds | None:
    """What lies in a sentence and is no burst after all is part of its words, such as a drawn-out "Oh"."""
    kept = []
    for kind, start_s, end_s in sounds:
        if kind != OTHER or end_s <= sentence.start_s:
            kept.append(SoundEvent(kind, start_s, end_s))
        else:
            words = Span(
                min(words.start_s, max(start_s, sentence.start_s)),
                max(words.end_s, min(end_s, sentence.end_s)),
            )
    return DetectedSounds(kept, words) if kept else None


def _close_together(detected: DetectedSounds) -> list[list[SoundEvent]]:
    groups: list[list[SoundEvent]] = []
    for sound in detected.sounds:
        in_gap = sound.start_s < detected.words.start_s
        if groups and in_gap and sound.start_s - groups[-1][-1].end_s <= _ONE_BURST_S:
            groups[-1].append(sound)
        else:
            groups.append([sound])
    return groups


def _kind(probabilities: NDArray[np.floating], by_frames: set[str]) -> str:
    """The less the frames showed a burst, the surer its kind must be."""
    kind, probability = BURSTS[probabilities.argmax()], probabilities.max()
    if by_frames == {OTHER}:
        # Cut out by itself, any breath in is a gasp.
        return kind if probability >= _SURE_KIND and kind != "gasp" else OTHER
    if probability >= (_LIKELY_KIND if BURST in by_frames else _SURE_KIND):
        return kind
    # What may be a cough must stay out of every clip. An unnamed breath or groan may stay among words.
    return UNCLEAR if probabilities[: -len(OUTBURSTS)].sum() >= _POSSIBLE_KIND else OTHER


def _loud_gap(excerpt: SentenceAudio) -> Wave | None:
    position = excerpt.position
    if holds_loud_sound(excerpt.wave, excerpt.local(position.gap), excerpt.local(position.speech)):
        return excerpt.part(position.span.start_s, position.speech.start_s + _CONTEXT_S)
    return None


def _between_words(excerpt: SentenceAudio, bursts: Sequence[SoundEvent]) -> list[SoundEvent]:
    free = excerpt.local(Span(excerpt.position.last_words_s, excerpt.position.speech.start_s))
    return [
        SoundEvent(kind, max(start_s, free.start_s), min(end_s, free.end_s))
        for kind, start_s, end_s in bursts
        if start_s >= free.start_s - _SPILL_S and end_s <= free.end_s + _SPILL_S
    ]


def _sounds_in(
    excerpt: SentenceAudio, probabilities: FrameProbabilities, kinds: Sequence[str]
) -> DetectedSounds | None:
    position = excerpt.position
    own = excerpt.local(Span(position.gap.start_s, position.cut.end_s))
    sounds, words = find_sounds(excerpt.wave, probabilities, kinds, own, excerpt.local(position.speech))
    if not sounds:
        return None

    def placed(start_s: float, end_s: float) -> Span:
        return Span(round(start_s + position.span.start_s, 3), round(end_s + position.span.start_s, 3))

    return DetectedSounds([SoundEvent(kind, *placed(*span)) for kind, *span in sounds], placed(*words))


def _without_bursts(excerpt: SentenceAudio, sounds: Sequence[SoundEvent]) -> Wave:
    start_s, end_s = excerpt.position.cut
    parts = []
    for sound in sounds:
        if sound.kind != OTHER and sound.end_s > start_s:
            parts.append(excerpt.part(start_s, min(sound.start_s, end_s)))
            start_s = sound.end_s
    return np.concatenate([*parts, excerpt.part(start_s, end_s)])


def _with_rescored_rows(scored: Scored, rows: list[int], rescored: Scored) -> Scored:
    def merged(old: NDArray, new: NDArray) -> NDArray:
        result = old.copy()
        result[rows] = new
        return result

    extras = {name: merged(each, rescored.extras[name]) for name, each in scored.extras.items()}
    if scored.embeddings is not None and rescored.embeddings is not None:
        scored = replace(scored, embeddings=merged(scored.embeddings, rescored.embeddings))
    return replace(scored, values=merged(scored.values, rescored.values), extras=extras)
