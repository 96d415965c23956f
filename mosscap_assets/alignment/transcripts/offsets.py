"""Finding a place in a text again after the text has changed. Case and punctuation count for nothing."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.tokens import spoken_form, tokenize


class Words(NamedTuple):
    forms: list[str]
    edges: list[int]
    """The offset at which each word begins, with the space before it, and then the text's length."""


def words_of(text: str) -> Words:
    tokens = tokenize(text)
    # Counted in visible characters, since tokens do not keep runs of white space.
    visible = [offset + 1 for offset, character in enumerate(text) if not character.isspace()]
    counts = accumulate(len("".join(token.text.split())) for token in tokens)
    return Words([spoken_form(token.text) for token in tokens], [0, *(visible[n - 1] for n in counts)])


def moved_offsets(old: str, new: str, offsets: Sequence[int]) -> list[int | None]:
    """Where each gap between two words of `old` lies in `new`. None where an edit leaves that in doubt."""
    if old == new:
        return list(offsets)
    before, after = words_of(old), words_of(new)
    # An edit beside a repeated word has two readings, so the texts are matched from both ends.
    forward = _gaps(before.forms, after.forms)
    backward = _gaps(before.forms[::-1], after.forms[::-1])
    moved = {
        before.edges[gap]: after.edges[to]
        for gap, to in forward.items()
        if backward.get(len(before.forms) - gap) == len(after.forms) - to and 0 < to < len(after.forms)
    }
    return [moved.get(offset) for offset in offsets]


def _gaps(old: list[str], new: list[str]) -> dict[int, int]:
    """By the number of words before it: each gap with kept words, or as many new as old, on both sides."""
    paired: dict[int, int] = {}
    i = j = 0
    for block in Levenshtein.opcodes(old, new).as_matching_blocks():
        if block.a - i == block.b - j:
            paired |= zip(range(i, block.a), range(j, block.b), strict=True)
        i, j = block.a + block.size, block.b + block.size
        paired |= zip(range(block.a, i), range(block.b, j), strict=True)
    return {gap: to for gap, to in paired.items() if paired.get(gap - 1) == to - 1}
