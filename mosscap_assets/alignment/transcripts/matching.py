"""Lining up two texts of the same speech."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.tokens import Token, letters_in, spoken_forms, tokenize
from mosscap_assets.alignment.transcripts.word_errors import SPELLING_DISTANCE, compare

CUE_SLACK_S = 1.5
_TRUSTED_RUN = 5
_TRUSTED_RUN_IN_A_CUE = 3
_MIN_ON_TIME = 0.3
_LONG_TEXT = 2_000
_MAX_PAIRS_TO_SEARCH = 1_000_000

_Pair = tuple[int, int]


class MatchBlock(NamedTuple):
    """Written tokens and the heard tokens in their place. One side may be empty."""

    written: slice
    heard: slice


def match(written: Sequence[Token], heard: Sequence[Token]) -> Iterator[MatchBlock]:
    """Blocks that cover both in order. Words that agree get a block each.

    Written tokens may have the rough times of their cues.
    """
    ours, theirs = spoken_forms(written), spoken_forms(heard)
    pins = _anchors_by_time(written, heard, ours, theirs) or _anchors_by_rarity(ours, theirs)
    pairs = (
        (i + a, j + b)
        for (i, j), (stop_i, stop_j) in pairwise([(0, 0), *pins, (len(ours), len(theirs))])
        for a, b in _equal_pairs(ours[i:stop_i], theirs[j:stop_j])
    )
    i = j = 0
    for next_i, next_j in [*pairs, (len(ours), len(theirs))]:
        yield from _peel(ours, theirs, i, next_i, j, next_j)
        if next_i < len(ours):
            yield _pair(next_i, next_j)
        i, j = next_i + 1, next_j + 1


def agreement(written: Sequence[Token], heard: Sequence[Token], language: str) -> float:
    """How many of the heard letters the written words account for."""
    total = 0.0
    for block in match(written, heard):
        ours, theirs = written[block.written], heard[block.heard]
        # A heading that nobody read may share a block with a word that was said.
        differences = (compare(words, theirs, language) for words in (ours, ours[:1], ours[-1:]))
        least = min((each.distance for each in differences if not each.too_far), default=math.inf)
        total += max(0.0, letters_in(theirs) - least)
    return total


def word_error_rate(text: str, heard_text: str, language: str) -> float:
    """By character for scripts written without spaces."""
    written, heard = tokenize(text), tokenize(heard_text)
    blocks = match(written, heard)
    errors = sum(compare(written[block.written], heard[block.heard], language).errors for block in blocks)
    return errors / max(1, len(written))


def _anchors_by_time(
    written: Sequence[Token], heard: Sequence[Token], ours: Sequence[str], theirs: Sequence[str]
) -> list[_Pair]:
    """Where a few words are heard once during their cue. None, if the cues are not this recording's."""
    if not any(token.end_s for token in written):
        return []
    places, starts = _places(theirs, _TRUSTED_RUN_IN_A_CUE), [token.start_s for token in heard]
    found = []
    for i, run in enumerate(_runs(ours, _TRUSTED_RUN_IN_A_CUE)):
        heard_at = places.get(run, [])
        first = bisect_left(heard_at, written[i].start_s - CUE_SLACK_S, key=starts.__getitem__)
        if bisect_right(heard_at, written[i].end_s + CUE_SLACK_S, key=starts.__getitem__) == first + 1:
            found.append((i, heard_at[first]))
    return _longest_increasing(found) if len(found) >= _MIN_ON_TIME * min(len(ours), len(theirs)) else []


def _anchors_by_rarity(ours: Sequence[str], theirs: Sequence[str]) -> list[_Pair]:
    """Runs that each side has once cut a long text into short ones, so the work grows in proportion."""
    if len(ours) < _LONG_TEXT:
        return []
    places = _places(theirs, _TRUSTED_RUN)
    found = [
        (written_at[0], places[run][0])
        for run, written_at in _places(ours, _TRUSTED_RUN).items()
        if len(written_at) == len(places.get(run, ())) == 1
    ]
    return _longest_increasing(found)


def _runs(forms: Sequence[str], size: int) -> Iterator[int]:
    return map(hash, zip(*(forms[offset:] for offset in range(size)), strict=False))


def _places(forms: Sequence[str], size: int) -> dict[int, list[int]]:
    places = defaultdict(list)
    for index, run in enumerate(_runs(forms, size)):
        places[run].append(index)
    return places


def _longest_increasing(pairs: Sequence[_Pair]) -> list[_Pair]:
    """The most of them that are in order on the heard side too."""
    ends: list[_Pair] = []
    before = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (previous := before[chain[-1]]):
        chain.append(previous)
    return chain[::-1]


def _equal_pairs(written: Sequence[str], heard: Sequence[str]) -> Iterator[_Pair]:
    # Edit distance copes with hours of text, but strews common words over passages that one side
    # lacks. So only its long runs are trusted, and between them the longest match goes first.
    if written == heard:
        yield from ((index, index) for index in range(len(written)))
        return
    blocks = Levenshtein.opcodes(written, heard).as_matching_blocks()
    i = j = 0
    for run in [*(block for block in blocks[:-1] if block.size >= _TRUSTED_RUN), blocks[-1]]:
        if 0 < (run.a - i) * (run.b - j) <= _MAX_PAIRS_TO_SEARCH:
            between = SequenceMatcher(None, written[i : run.a], heard[j : run.b], autojunk=False)
            for a, b, size in between.get_matching_blocks():
                yield from ((i + a + step, j + b + step) for step in range(size))
        yield from ((run.a + step, run.b + step) for step in range(run.size))
        i, j = run.a + run.size, run.b + run.size


def _peel(
    written: Sequence[str], heard: Sequence[str], i: int, stop_i: int, j: int, stop_j: int
) -> Iterator[MatchBlock]:
    """Pair off look-alike words at a stretch's ends, so that they escape what is wrong in its middle."""
    last: list[MatchBlock] = []
    one, other = "".join(written[i:stop_i]), "".join(heard[j:stop_j])
    respaced = stop_i - i != stop_j - j and Levenshtein.distance(one, other, score_cutoff=2) <= 2
    if not respaced:
        while i < stop_i and j < stop_j and _alike(written[i], heard[j]):
            yield _pair(i, j)
            i, j = i + 1, j + 1
        while i < stop_i and j < stop_j and _alike(written[stop_i - 1], heard[stop_j - 1]):
            stop_i, stop_j = stop_i - 1, stop_j - 1
            last.append(_pair(stop_i, stop_j))
    if i < stop_i or j < stop_j:
        yield MatchBlock(slice(i, stop_i), slice(j, stop_j))
    yield from reversed(last)


def _pair(i: int, j: int) -> MatchBlock:
    return MatchBlock(slice(i, i + 1), slice(j, j + 1))


def _alike(one: str, other: str) -> bool:
    return (
        abs(len(one) - len(other)) <= 1 and Levenshtein.normalized_distance(one, other) <= SPELLING_DISTANCE
    )
