"""Timed words from what a recognizer writes: timed subwords, or only timed segments."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mosscap_resources.records import Span, Word

_UNSPACED = r"\u3001-\u30ff\u3400-\u9fff，！？：；"
_SUBWORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")
SHORTEST_PAUSE_S = 0.2
PUNCTUATION_PULL_S = 0.7
"""A pause goes to a punctuation mark rather than to a plain word gap that is up to this much nearer."""


class Subword(NamedTuple):
    text: str
    """Starts with a space if it starts a word."""
    start_s: float
    end_s: float
    probability: float


def join_subwords(subwords: Iterable[Subword], duration_s: float, *, spaced: bool = True) -> list[Word]:
    """Words in order, inside the wave and not overlapping.

    Punctuation joins its word but adds nothing to its times or confidence, since it is often emitted
    late in the pause that follows. In a script that is not `spaced`, each subword is a word.
    """
    groups: list[list[Subword]] = []
    for subword in subwords:
        if groups and not _starts_word(_text(groups[-1]), subword.text, spaced):
            groups[-1].append(subword)
        else:
            groups.append([subword])
    words: list[Word] = []
    for group in groups:
        text = " ".join(_text(group).split())
        spoken = [subword for subword in group if is_spoken(subword.text)]
        if not spoken:
            if words and text:
                words[-1] = replace(words[-1], text=f"{words[-1].text} {text}")
            continue
        start_s = round(min(spoken[0].start_s, duration_s), 3)
        if words and (words[-1].end_s or 0) > start_s:
            words[-1] = replace(words[-1], end_s=start_s)
        confidence = math.prod(subword.probability for subword in spoken) ** (1 / len(spoken))
        words.append(Word(text, start_s, round(min(spoken[-1].end_s, duration_s), 3), round(confidence, 4)))
    return words


def _starts_word(word: str, subword: str, spaced: bool) -> bool:
    if subword.startswith(" "):
        return True
    if spaced or not subword or not is_spoken(word):
        return False
    if subword[0].isascii() and word[-1].isascii():  # Latin words and numbers stay whole.
        return False
    return subword[0].isalnum() or unicodedata.category(subword[0]) in ("Ps", "Pi")


def _text(subwords: list[Subword]) -> str:
    return "".join(subword.text for subword in subwords)


def is_spoken(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LNM" for character in text)


def spread_words(text: str, start_s: float, end_s: float, speech: Sequence[Span]) -> list[Word]:
    """The words of `text`, sharing the segment's speech by their length. No word spans a pause."""
    subwords = (Subword(subword, 0, 0, 1) for subword in _SUBWORD.findall(" ".join(text.split())))
    texts = [word.text for word in join_subwords(subwords, 0, spaced=False)]
    if not texts:
        return []
    stretches = _stretches(speech, start_s, end_s, len(texts))
    lengths = np.array([end - start for start, end in stretches])
    # Even a one-letter word takes time, and a digit stands for a whole word.
    weights = [2 + sum(4 if mark.isdigit() else mark.isalpha() for mark in each) for each in texts]
    edges = np.cumsum([0, *weights]) / sum(weights) * lengths.sum()
    pull = np.array([0, *(PUNCTUATION_PULL_S * (not each[-1].isalnum()) for each in texts)])

    firsts = [0]
    for index, pause_at in enumerate(np.cumsum(lengths)[:-1], 1):
        # Every stretch keeps at least one word.
        allowed = np.arange(firsts[-1] + 1, len(texts) - (len(stretches) - index) + 1)
        firsts.append(int(allowed[np.argmin(np.abs(edges[allowed] - pause_at) - pull[allowed])]))

    words = []
    for stretch, (first, stop) in zip(stretches, pairwise([*firsts, len(texts)]), strict=True):
        times = np.interp(edges[first : stop + 1], edges[[first, stop]], stretch).round(3).tolist()
        words += [Word(each, *span) for each, span in zip(texts[first:stop], pairwise(times), strict=True)]
    return words


def _stretches(speech: Sequence[Span], start_s: float, end_s: float, most: int) -> list[Span]:
    """The segment's speech, divided at its longest pauses into at most `most` stretches."""
    inside = [
        (max(start, start_s), min(end, end_s)) for start, end in speech if end > start_s and start < end_s
    ]
    # A loosely timed segment may catch the edge of its neighbour's speech.
    inside = [
        (start, end) for start, end in inside if end - start >= SHORTEST_PAUSE_S or (start, end) in speech
    ]
    if not inside:
        return [Span(start_s, end_s)]
    gaps = [
        (before[1], after[0])
        for before, after in pairwise(inside)
        if after[0] - before[1] >= SHORTEST_PAUSE_S
    ]
    pauses = sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[: most - 1])
    times = [inside[0][0], *(time for pause in pauses for time in pause), inside[-1][1]]
    return list(map(Span, times[::2], times[1::2]))
