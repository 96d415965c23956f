"""Pieces with their voiceprints: all that is kept of a recording until its words are known."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from mosscap_resources.feeding import ahead
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span
from mosscap_resources.voices.clustering import SHORTEST_HEARD_S, Evidence, count_plays
from mosscap_resources.voices.phrases import Phrase
from mosscap_resources.voices.pieces import agreement
from mosscap_resources.voices.spectrum import FRAME_S, SPECTRA, frame_time
from mosscap_resources.voices.voiceprint import Doubles, Voiceprinter

PIECES_AT_ONCE = 64
LEAST_WORDED_SHARE = 0.25


class Sample(NamedTuple):
    piece: Phrase
    """Without its audio."""
    seconds: float
    """0 where too little was heard for a voiceprint, which is then all zeros."""
    vector: Doubles
    between: Doubles


def samples_of(pieces: Iterable[Phrase], printer: Voiceprinter) -> Iterator[Sample]:
    pieces = iter(pieces)
    for batch in ahead(iter(lambda: list(islice(pieces, PIECES_AT_ONCE)), [])):
        waves = [piece.spectra["samples"].ravel() for piece in batch]
        lengths = np.array([len(wave) / MODEL_SAMPLE_RATE for wave in waves])
        heard = lengths >= SHORTEST_HEARD_S
        vectors = np.zeros((len(batch), len(printer.between)))
        if heard.any():
            vectors[heard] = printer.embed([waves[index] for index in np.flatnonzero(heard)])
        for piece, seconds, vector in zip(batch, lengths * heard, vectors, strict=True):
            yield Sample(replace(piece, spectra=np.empty(0, SPECTRA)), seconds, vector, printer.between)


def with_words(samples: Sequence[Sample], words: Sequence[Span]) -> list[Sample]:
    """`words` are in order. An overlap stays whatever was heard in it."""
    if not (samples and words):
        return []
    times = np.maximum.accumulate(np.ravel(words))
    spoken_by = np.cumsum(np.diff(times, prepend=0) * np.tile([0, 1], len(words)))
    edges = np.array([(frame_time(each.piece.start), frame_time(each.piece.end)) for each in samples])
    shares = (np.diff(np.interp(edges, times, spoken_by)) / np.diff(edges)).ravel()
    return [
        sample
        for sample, share in zip(samples, shares, strict=True)
        if share >= LEAST_WORDED_SHARE or sample.piece.overlaps
    ]


def evidence_of(samples: Sequence[Sample]) -> Evidence:
    pieces, seconds, vectors, between = zip(*samples, strict=True)
    pauses = [0, *((right.start - left.end) * FRAME_S for left, right in pairwise(pieces))]
    agreed = [None, *(agreement(left.heard_as, right.heard_as) for left, right in pairwise(pieces))]
    odds = [0 if share is None else math.log((share + 0.01) / (1.01 - share)) for share in agreed]
    prints = np.array(vectors)
    heard_s, pauses_s, agreements = (np.array(each, float) for each in (seconds, pauses, odds))
    return Evidence(prints, between[0], heard_s, pauses_s, agreements, count_plays(prints))
