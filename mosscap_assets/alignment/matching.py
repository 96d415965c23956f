"""Lining up two texts of the same speech, and counting the differences that can be heard."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.tokens import letters, spoken_form, tokenize

_TRUSTED_RUN = 5
_MOST_PAIRS_TO_SEARCH = 1_000_000
_SPELLING_DISTANCE = 0.34
_LETTERS_IN_A_DIGIT = 12
SEVERAL_LETTERS = 7


class Block(NamedTuple):
    """Written tokens and the heard tokens in their place. One side may be empty."""

    written: slice
    heard: slice


def match(written: Sequence[str], heard: Sequence[str]) -> Iterator[Block]:
    """Blocks that cover both lists of spoken forms in order. Words that agree get a block each."""
    i = j = 0
    for next_i, next_j in [*_equal_pairs(written, heard), (len(written), len(heard))]:
        yield from _peel(written, heard, i, next_i, j, next_j)
        if next_i < len(written):
            yield _pair(next_i, next_j)
        i, j = next_i + 1, next_j + 1


def count_errors(written: Sequence[str], heard: Sequence[str]) -> float:
    """Word errors in one block. Other spelling, other spacing and numbers written out are none."""
    one, other = "".join(written), "".join(heard)
    if one == other or _is_number_written_out(one, other) or _is_number_written_out(other, one):
        return 0.0
    distance = Levenshtein.normalized_distance(one, other)
    if distance <= _SPELLING_DISTANCE and not _digits(one + other):
        return 0.0
    return max(len(written), len(heard)) * distance


def differ_by_words(written: Sequence[str], heard: Sequence[str]) -> bool:
    """Whether a block's sides are too far apart to be the same words misheard."""
    if not count_errors(written, heard):
        return False
    one, other = "".join(written), "".join(heard)
    return (
        abs(letters(one) - letters(other)) >= SEVERAL_LETTERS
        or Levenshtein.normalized_distance(one, other) * max(letters(one), letters(other))
        >= 2 * SEVERAL_LETTERS
    )


def word_error_rate(text: str, heard_text: str) -> float:
    """By character for scripts written without spaces."""
    written, heard = ([spoken_form(token.text) for token in tokenize(side)] for side in (text, heard_text))
    errors = sum(count_errors(written[block.written], heard[block.heard]) for block in match(written, heard))
    return errors / max(1, len(written))


def _equal_pairs(written: Sequence[str], heard: Sequence[str]) -> Iterator[tuple[int, int]]:
    # Edit distance copes with hours of text, but strews common words over passages that one side
    # lacks. So only its long runs are trusted, and between them the longest match goes first.
    blocks = Levenshtein.opcodes(written, heard).as_matching_blocks()
    i = j = 0
    for run in [*(block for block in blocks[:-1] if block.size >= _TRUSTED_RUN), blocks[-1]]:
        if 0 < (run.a - i) * (run.b - j) <= _MOST_PAIRS_TO_SEARCH:
            between = SequenceMatcher(None, written[i : run.a], heard[j : run.b], autojunk=False)
            for a, b, size in between.get_matching_blocks():
                yield from ((i + a + step, j + b + step) for step in range(size))
        yield from ((run.a + step, run.b + step) for step in range(run.size))
        i, j = run.a + run.size, run.b + run.size


def _peel(
    written: Sequence[str], heard: Sequence[str], i: int, stop_i: int, j: int, stop_j: int
) -> Iterator[Block]:
    """Pair off look-alike words at a stretch's ends, so that they escape what is wrong in its middle."""
    last: list[Block] = []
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
        yield Block(slice(i, stop_i), slice(j, stop_j))
    yield from reversed(last)


def _pair(i: int, j: int) -> Block:
    return Block(slice(i, i + 1), slice(j, j + 1))


def _alike(one: str, other: str) -> bool:
    return (
        abs(len(one) - len(other)) <= 1 and Levenshtein.normalized_distance(one, other) <= _SPELLING_DISTANCE
    )


def _digits(form: str) -> int:
    return sum(character.isdigit() for character in form)


def _is_number_written_out(figures: str, words: str) -> bool:
    """Any words of a fitting length pass: checking their value would take a grammar for each language."""
    digits = _digits(figures)
    if not digits or not words or _digits(words):
        return False
    extra = letters(words) - (letters(figures) - digits)
    return 0 < extra <= _LETTERS_IN_A_DIGIT * digits + 2 and letters(figures) - digits <= 3 * SEVERAL_LETTERS
