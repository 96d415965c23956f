"""Aligns two texts of the same speech: the supplied reference (ref) and the ASR's hypothesis (hyp)."""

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
    """Reference tokens and the hypothesis tokens in their place. One side may be empty."""

    ref: slice
    hyp: slice


def match(reference: Sequence[Token], hypothesis: Sequence[Token]) -> Iterator[MatchBlock]:
    """Blocks that cover both in order. Words that agree get a block each.

    Reference tokens may have the rough times of their cues.
    """
    ref_forms, hyp_forms = spoken_forms(reference), spoken_forms(hypothesis)
    by_time = _anchors_by_time(reference, hypothesis, ref_forms, hyp_forms)
    anchors = by_time or _anchors_by_rarity(ref_forms, hyp_forms)
    pairs = (
        (i + a, j + b)
        for (i, j), (stop_i, stop_j) in pairwise([(0, 0), *anchors, (len(ref_forms), len(hyp_forms))])
        for a, b in _equal_pairs(ref_forms[i:stop_i], hyp_forms[j:stop_j])
    )
    i = j = 0
    for next_i, next_j in [*pairs, (len(ref_forms), len(hyp_forms))]:
        yield from _pair_similar_ends(ref_forms, hyp_forms, i, next_i, j, next_j)
        if next_i < len(ref_forms):
            yield _pair(next_i, next_j)
        i, j = next_i + 1, next_j + 1


def matched_letters(reference: Sequence[Token], hypothesis: Sequence[Token], language: str) -> float:
    """Counts the hypothesis's letters that the reference accounts for."""
    total = 0.0
    for block in match(reference, hypothesis):
        ref, hyp = reference[block.ref], hypothesis[block.hyp]
        # A heading that nobody read may share a block with a word that was said.
        differences = (compare(words, hyp, language) for words in (ref, ref[:1], ref[-1:]))
        least = min((each.distance for each in differences if not each.too_far), default=math.inf)
        total += max(0.0, letters_in(hyp) - least)
    return total


def word_error_rate(ref_text: str, hyp_text: str, language: str) -> float:
    """By character for scripts written without spaces."""
    reference, hypothesis = tokenize(ref_text), tokenize(hyp_text)
    blocks = match(reference, hypothesis)
    errors = sum(compare(reference[block.ref], hypothesis[block.hyp], language).errors for block in blocks)
    return errors / max(1, len(reference))


def _anchors_by_time(
    reference: Sequence[Token], hypothesis: Sequence[Token], ref_forms: list[str], hyp_forms: list[str]
) -> list[_Pair]:
    """Pairs n-grams that are recognised exactly once during their cue. Finds none if the cues do not fit."""
    if not any(token.end_s for token in reference):
        return []
    positions = _ngram_positions(hyp_forms, _TRUSTED_RUN_IN_A_CUE)
    starts = [token.start_s for token in hypothesis]
    found = []
    for i, ngram in enumerate(_ngrams(ref_forms, _TRUSTED_RUN_IN_A_CUE)):
        hyp_at = positions.get(ngram, [])
        first = bisect_left(hyp_at, reference[i].start_s - CUE_SLACK_S, key=starts.__getitem__)
        if bisect_right(hyp_at, reference[i].end_s + CUE_SLACK_S, key=starts.__getitem__) == first + 1:
            found.append((i, hyp_at[first]))
    cues_fit = len(found) >= _MIN_ON_TIME * min(len(ref_forms), len(hyp_forms))
    return _longest_increasing(found) if cues_fit else []


def _anchors_by_rarity(ref_forms: Sequence[str], hyp_forms: Sequence[str]) -> list[_Pair]:
    """Pairs n-grams that occur once on each side. They cut a long text up, so that the work stays linear."""
    if len(ref_forms) < _LONG_TEXT:
        return []
    positions = _ngram_positions(hyp_forms, _TRUSTED_RUN)
    found = [
        (ref_at[0], positions[ngram][0])
        for ngram, ref_at in _ngram_positions(ref_forms, _TRUSTED_RUN).items()
        if len(ref_at) == len(positions.get(ngram, ())) == 1
    ]
    return _longest_increasing(found)


def _ngrams(forms: Sequence[str], size: int) -> Iterator[int]:
    return map(hash, zip(*(forms[offset:] for offset in range(size)), strict=False))


def _ngram_positions(forms: Sequence[str], size: int) -> dict[int, list[int]]:
    positions = defaultdict(list)
    for index, ngram in enumerate(_ngrams(forms, size)):
        positions[ngram].append(index)
    return positions


def _longest_increasing(pairs: Sequence[_Pair]) -> list[_Pair]:
    """Returns the longest subsequence of the pairs that is in order on the hypothesis side too."""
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


def _equal_pairs(ref_forms: Sequence[str], hyp_forms: Sequence[str]) -> Iterator[_Pair]:
    # Edit distance copes with hours of text, but strews common words over passages that one side
    # lacks. So only its long runs are trusted, and between them the longest match goes first.
    if ref_forms == hyp_forms:
        yield from ((index, index) for index in range(len(ref_forms)))
        return
    blocks = Levenshtein.opcodes(ref_forms, hyp_forms).as_matching_blocks()
    i = j = 0
    for run in [*(block for block in blocks[:-1] if block.size >= _TRUSTED_RUN), blocks[-1]]:
        if 0 < (run.a - i) * (run.b - j) <= _MAX_PAIRS_TO_SEARCH:
            between = SequenceMatcher(None, ref_forms[i : run.a], hyp_forms[j : run.b], autojunk=False)
            for a, b, size in between.get_matching_blocks():
                yield from ((i + a + step, j + b + step) for step in range(size))
        yield from ((run.a + step, run.b + step) for step in range(run.size))
        i, j = run.a + run.size, run.b + run.size


def _pair_similar_ends(
    ref_forms: Sequence[str], hyp_forms: Sequence[str], i: int, stop_i: int, j: int, stop_j: int
) -> Iterator[MatchBlock]:
    """Pair off look-alike words at a stretch's ends, so that they escape what is wrong in its middle."""
    last: list[MatchBlock] = []
    one, other = "".join(ref_forms[i:stop_i]), "".join(hyp_forms[j:stop_j])
    respaced = stop_i - i != stop_j - j and Levenshtein.distance(one, other, score_cutoff=2) <= 2
    if not respaced:
        while i < stop_i and j < stop_j and _alike(ref_forms[i], hyp_forms[j]):
            yield _pair(i, j)
            i, j = i + 1, j + 1
        while i < stop_i and j < stop_j and _alike(ref_forms[stop_i - 1], hyp_forms[stop_j - 1]):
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
