"""Who speaks when."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mosscap_resources.diarization import segmentation
from mosscap_resources.diarization.changes import uncertain_changes
from mosscap_resources.diarization.chunks import (
    EmbeddedChunk,
    clustering_input,
    embed_chunks,
    find_chunks,
    with_words,
)
from mosscap_resources.diarization.clustering import ClusteringInput, cluster
from mosscap_resources.diarization.embedding import (
    Doubles,
    embedder_identity,
    load_embedder,
    prepare_embedder,
)
from mosscap_resources.diarization.segmentation import frame_time
from mosscap_resources.diarization.segments import FrameRange, Segment, find_segments
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.inference.client import Job
from mosscap_resources.inference.devices import ComputeSettings, thread_count
from mosscap_resources.inference.hub import is_local, model_identity
from mosscap_resources.records import Span, Turn, Wave
from mosscap_resources.system.hashing import digest

DIARIZER_VERSION, CHUNKS_VERSION = 6, 1
"""Raise the second when `embed_speech` would give other chunks, and the first for what follows it."""
LONGEST_PAUSE_IN_TURN_S = 1.0
INTERRUPTER_WITHIN_CHUNKS = 60


class Utterance(NamedTuple):
    """A sentence as it was transcribed."""

    words: Sequence[Span]
    is_question: bool = False


@dataclass(frozen=True)
class Diarization:
    turns: list[Turn] = field(default_factory=list)
    """By start time, labelled voice-1, voice-2... Where they overlap, so does the speech."""
    uncertain_gaps: list[Span] = field(default_factory=list)
    """The gaps at which the speaker may change, even if the label does not."""
    embeddings: dict[str, list[float]] = field(default_factory=dict)
    """A unit vector for each label, by which speakers are matched across recordings."""


def diarizer_identity(settings: SpeakerSettings, compute: ComputeSettings) -> str:
    """A key for everything that decides the turns. Needs no network and loads no model."""
    if not settings.detect:
        return digest("one voice")
    return digest(
        DIARIZER_VERSION, speaker_models_identity(settings, compute), settings.caution, settings.count
    )


def speaker_models_identity(settings: SpeakerSettings, compute: ComputeSettings) -> str:
    """A key for what `embed_speech` gives."""
    name = f"{settings.model}/{segmentation.MODEL_FILE}" if is_local(settings.model) else settings.model
    model = model_identity(name, segmentation.REVISIONS.get(settings.model))
    return digest(CHUNKS_VERSION, model, embedder_identity(settings, compute))


def prepare_diarizer(settings: SpeakerSettings) -> None:
    if settings.detect:
        segmentation.model_path(settings.model)
        prepare_embedder(settings)


def embed_speech(
    blocks: Iterable[Wave], settings: SpeakerSettings, compute: ComputeSettings
) -> Job[list[EmbeddedChunk]]:
    """The embedded chunks of a recording. With detection off there are none, and `blocks` is not read."""
    if not settings.detect:
        return []
    segments = find_segments(segmentation.segment_audio(blocks, settings.model, thread_count(compute)))
    return (yield from embed_chunks(find_chunks(segments), load_embedder(settings, compute)))


def diarize(
    embedded: Sequence[EmbeddedChunk],
    caution: float = 0,
    count: int = 0,
    sentences: Sequence[Utterance] | None = None,
) -> Diarization:
    """If the `sentences` are given, a laugh or a noise between their words is assigned to no speaker."""
    if sentences is not None:
        embedded = with_words(embedded, [word for sentence in sentences for word in sentence.words])
    if not embedded:
        return Diarization()
    evidence = clustering_input(embedded)
    posteriors = cluster(evidence, caution, count)
    chunks, speakers = [each.chunk for each in embedded], posteriors.argmax(axis=1).tolist()
    spoken = [((chunk.start, chunk.end), speaker) for chunk, speaker in zip(chunks, speakers, strict=True)]
    names = {speaker: f"voice-{number}" for number, speaker in enumerate(dict.fromkeys(speakers), 1)}
    uncertain_gaps = []
    if count != 1:
        for number, chunk in enumerate(chunks):
            spoken += [(frames, _interrupter(speakers, number)) for frames in chunk.overlaps]
        uncertain_gaps = _uncertain_gaps(chunks, sentences, evidence, posteriors, caution)
    # Without whitening, the few widest dimensions, such as gender, would decide every match.
    sums = evidence.pooled(posteriors)[0] / np.sqrt(evidence.between + 1)
    lengths = np.linalg.norm(sums, axis=1)
    embeddings = {
        name: (sums[speaker] / lengths[speaker]).tolist()
        for speaker, name in names.items()
        if lengths[speaker]
    }
    return Diarization(_turns(spoken, names), uncertain_gaps, embeddings)


def _uncertain_gaps(
    chunks: Sequence[Segment],
    sentences: Sequence[Utterance] | None,
    evidence: ClusteringInput,
    posteriors: Doubles,
    caution: float,
) -> list[Span]:
    """Without `sentences`, each chunk counts as one."""
    spans = [Span(frame_time(chunk.start), frame_time(chunk.end)) for chunk in chunks]
    sentences = sentences or [Utterance([span]) for span in spans]
    gaps = [Span(left.words[-1].end_s, right.words[0].start_s) for left, right in pairwise(sentences)]
    chunk_after = np.searchsorted(np.mean(spans, axis=1), [sum(gap) / 2 for gap in gaps])
    # A sentence too short for a chunk of its own shares the verdict on the nearest gap between chunks.
    starts, place = np.unique(chunk_after.clip(1, len(chunks) - 1), return_inverse=True)
    if len(chunks) < 2 or not gaps:
        return []
    follows_question = np.bincount(place, [sentence.is_question for sentence in sentences[:-1]]) > 0
    is_uncertain = uncertain_changes(evidence, posteriors, starts, follows_question, caution)
    return [gap for gap, at in zip(gaps, place, strict=True) if is_uncertain[at]]


def _interrupter(speakers: Sequence[int], number: int) -> int:
    """The second speaker in an overlap: the nearest other one, or -1 for one who never speaks alone."""
    for distance in range(1, INTERRUPTER_WITHIN_CHUNKS):
        for near in (number + distance, number - distance):
            if 0 <= near < len(speakers) and speakers[near] != speakers[number]:
                return speakers[near]
    return -1


def _turns(spoken: list[tuple[FrameRange, int]], names: dict[int, str]) -> list[Turn]:
    turns: list[Turn] = []
    for (start, end), speaker in sorted(spoken, key=lambda each: each[0][0]):
        name = names.get(speaker, f"voice-{len(names) + 1}")
        start_s, end_s = round(frame_time(start), 3), round(frame_time(end), 3)
        if turns and turns[-1].speaker == name and start_s - turns[-1].end_s <= LONGEST_PAUSE_IN_TURN_S:
            turns[-1] = replace(turns[-1], end_s=max(end_s, turns[-1].end_s))
        else:
            turns.append(Turn(start_s, end_s, name))
    return turns
