"""Regroups phrases into pieces: long enough to tell a voice by, and too short to hold two."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mosscap_resources.voices.phrases import Phrase
from mosscap_resources.voices.spectrum import FRAME_S, Floats

LONGEST_PIECE_S = 3.0
LONGEST_INNER_PAUSE_S = 0.25
LONGEST_RUN_S = 30.0
AGREED = 0.7

HeardAs = dict[int, Floats]


def find_pieces(phrases: Iterable[Phrase]) -> Iterator[Phrase]:
    run: list[Phrase] = []
    for phrase in phrases:
        if run and (not _runs_on(run[-1], phrase) or (phrase.end - run[0].start) * FRAME_S > LONGEST_RUN_S):
            yield from _divided(run)
            run = []
        run.append(phrase)
    if run:
        yield from _divided(run)


def agreement(one: HeardAs, other: HeardAs) -> float | None:
    """How sure the network was that they are one voice. None if no window held both."""
    agreed = frames = 0.0
    for window in sorted(one.keys() & other.keys()):
        first, second = one[window], other[window]
        agreed += float(first @ second / max(first.sum(), second.sum(), 1e-6))
        frames += float(min(first.sum(), second.sum()))
    return agreed / frames if frames > 1 else None


def _runs_on(left: Phrase, right: Phrase) -> bool:
    close = (right.start - left.end) * FRAME_S < LONGEST_INNER_PAUSE_S
    return close and (agreement(left.heard_as, right.heard_as) or 0) > AGREED


def _divided(run: list[Phrase]) -> Iterator[Phrase]:
    """At the longest pause, where a change that the network missed is likeliest."""
    if (run[-1].end - run[0].start) * FRAME_S <= LONGEST_PIECE_S:
        yield _joined(run)
    elif len(run) == 1:
        yield from _even_parts(run[0])
    else:
        cut = 1 + int(np.argmax([right.start - left.end for left, right in pairwise(run)]))
        yield from _divided(run[:cut])
        yield from _divided(run[cut:])


def _joined(run: list[Phrase]) -> Phrase:
    heard_as: HeardAs = {}
    for phrase in run:
        for window, frames in phrase.heard_as.items():
            heard_as[window] = heard_as.get(window, 0) + frames
    spectra = np.concatenate([phrase.spectra for phrase in run])
    overlaps = [overlap for phrase in run for overlap in phrase.overlaps]
    return Phrase(run[0].start, run[-1].end, spectra, heard_as, overlaps)


def _even_parts(phrase: Phrase) -> Iterator[Phrase]:
    count = math.ceil((phrase.end - phrase.start) * FRAME_S / LONGEST_PIECE_S)
    alone = np.arange(phrase.start, phrase.end)
    for first, stop in phrase.overlaps:
        alone = alone[(alone < first) | (alone >= stop)]
    for start, end in pairwise(np.linspace(phrase.start, phrase.end, count + 1).astype(int).tolist()):
        overlaps = [(max(a, start), min(b, end)) for a, b in phrase.overlaps if a < end and b > start]
        spectra = phrase.spectra[slice(*np.searchsorted(alone, [start, end]))]
        yield replace(phrase, start=start, end=end, spectra=spectra, overlaps=overlaps)
