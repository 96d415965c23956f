"""Regroups segments into chunks: long enough to identify a speaker, and too short to hold two."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from mosscap_resources.diarization.clustering import SHORTEST_EMBEDDED_S, ClusteringInput, count_repeats
from mosscap_resources.diarization.embedding import Doubles, SpeakerEmbedder
from mosscap_resources.diarization.segmentation import AUDIO_FRAME, FRAME_S, frame_time
from mosscap_resources.diarization.segments import LocalSpeakers, Segment
from mosscap_resources.inference.client import Job
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span
from mosscap_resources.system.threads import prefetch

LONGEST_CHUNK_S = 3.0
LONGEST_INNER_PAUSE_S = 0.25
LONGEST_RUN_S = 30.0
MIN_AGREEMENT = 0.7
CHUNKS_PER_BATCH = 64
MIN_WORDED_SHARE = 0.25


def find_chunks(segments: Iterable[Segment]) -> Iterator[Segment]:
    run: list[Segment] = []
    for segment in segments:
        if run and (
            not _continues(run[-1], segment) or (segment.end - run[0].start) * FRAME_S > LONGEST_RUN_S
        ):
            yield from _split(run)
            run = []
        run.append(segment)
    if run:
        yield from _split(run)


def agreement(one: LocalSpeakers, other: LocalSpeakers) -> float | None:
    """How sure the segmentation network is that two segments have one speaker; None if no window has both."""
    agreed = frames = 0.0
    for window in sorted(one.keys() & other.keys()):
        first, second = one[window], other[window]
        agreed += float(first @ second / max(first.sum(), second.sum(), 1e-6))
        frames += float(min(first.sum(), second.sum()))
    return agreed / frames if frames > 1 else None


def _continues(left: Segment, right: Segment) -> bool:
    close = (right.start - left.end) * FRAME_S < LONGEST_INNER_PAUSE_S
    return close and (agreement(left.local_speakers, right.local_speakers) or 0) > MIN_AGREEMENT


def _split(run: list[Segment]) -> Iterator[Segment]:
    """Split a long run at its longest pause, where a speaker change that the network missed is likeliest."""
    if (run[-1].end - run[0].start) * FRAME_S <= LONGEST_CHUNK_S:
        yield _concatenate(run)
    elif len(run) == 1:
        yield from _even_parts(run[0])
    else:
        cut = 1 + int(np.argmax([right.start - left.end for left, right in pairwise(run)]))
        yield from _split(run[:cut])
        yield from _split(run[cut:])


def _concatenate(run: list[Segment]) -> Segment:
    local_speakers: LocalSpeakers = {}
    for segment in run:
        for window, frames in segment.local_speakers.items():
            local_speakers[window] = local_speakers.get(window, 0) + frames
    audio = np.concatenate([segment.audio for segment in run])
    overlaps = [overlap for segment in run for overlap in segment.overlaps]
    return Segment(run[0].start, run[-1].end, audio, local_speakers, overlaps)


def _even_parts(segment: Segment) -> Iterator[Segment]:
    count = math.ceil((segment.end - segment.start) * FRAME_S / LONGEST_CHUNK_S)
    alone = np.arange(segment.start, segment.end)
    for first, stop in segment.overlaps:
        alone = alone[(alone < first) | (alone >= stop)]
    for start, end in pairwise(np.linspace(segment.start, segment.end, count + 1).astype(int).tolist()):
        overlaps = [(max(a, start), min(b, end)) for a, b in segment.overlaps if a < end and b > start]
        audio = segment.audio[slice(*np.searchsorted(alone, [start, end]))]
        yield replace(segment, start=start, end=end, audio=audio, overlaps=overlaps)


class EmbeddedChunk(NamedTuple):
    chunk: Segment
    """Without its audio."""
    seconds: float
    """0 if the chunk is too short for an embedding. The vector is then all zeros."""
    vector: Doubles
    between: Doubles


def embed_chunks(chunks: Iterable[Segment], embedder: SpeakerEmbedder) -> Job[list[EmbeddedChunk]]:
    chunks, embedded = iter(chunks), []
    for batch in prefetch(iter(lambda: list(islice(chunks, CHUNKS_PER_BATCH)), [])):
        waves = [chunk.audio["samples"].ravel() for chunk in batch]
        lengths = np.array([len(wave) / MODEL_SAMPLE_RATE for wave in waves])
        long_enough = lengths >= SHORTEST_EMBEDDED_S
        vectors = np.zeros((len(batch), len(embedder.between)))
        if long_enough.any():
            vectors[long_enough] = yield from embedder.embed(
                [waves[index] for index in np.flatnonzero(long_enough)]
            )
        for chunk, seconds, vector in zip(batch, lengths * long_enough, vectors, strict=True):
            without_audio = replace(chunk, audio=np.empty(0, AUDIO_FRAME))
            embedded.append(EmbeddedChunk(without_audio, seconds, vector, embedder.between))
    return embedded


def with_words(embedded: Sequence[EmbeddedChunk], words: Sequence[Span]) -> list[EmbeddedChunk]:
    """The chunks that hold enough words, or overlapping speech. `words` must be in order."""
    if not (embedded and words):
        return []
    times = np.maximum.accumulate(np.ravel(words))
    spoken_by = np.cumsum(np.diff(times, prepend=0) * np.tile([0, 1], len(words)))
    edges = np.array([(frame_time(each.chunk.start), frame_time(each.chunk.end)) for each in embedded])
    shares = (np.diff(np.interp(edges, times, spoken_by)) / np.diff(edges)).ravel()
    return [
        each
        for each, share in zip(embedded, shares, strict=True)
        if share >= MIN_WORDED_SHARE or each.chunk.overlaps
    ]


def clustering_input(embedded: Sequence[EmbeddedChunk]) -> ClusteringInput:
    chunks, seconds, vectors, between = zip(*embedded, strict=True)
    pauses = [0, *((right.start - left.end) * FRAME_S for left, right in pairwise(chunks))]
    agreed = [
        None,
        *(agreement(left.local_speakers, right.local_speakers) for left, right in pairwise(chunks)),
    ]
    odds = [0 if share is None else math.log((share + 0.01) / (1.01 - share)) for share in agreed]
    embeddings = np.array(vectors)
    speech_s, pauses_s, agreements = (np.array(each, float) for each in (seconds, pauses, odds))
    return ClusteringInput(embeddings, between[0], speech_s, pauses_s, agreements, count_repeats(embeddings))
