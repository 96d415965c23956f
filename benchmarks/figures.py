"""Shares, word errors and samples, as every benchmark counts them."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from mosscap_resources.asr.whisper.backend import UNSPACED

Figure = tuple[str, str, str]
"""What was measured, the result, and the bar that it should reach."""
Figures = Iterator[Figure]
RATE_FIRST = "{rate:.1%} ({count} of {total})"


def ratio(count: int, total: int, form: str = RATE_FIRST) -> str:
    return form.format(count=count, total=total, rate=count / max(total, 1))


def share(cases: Iterable[object], form: str = RATE_FIRST) -> str:
    flags = list(map(bool, cases))
    return ratio(sum(flags), len(flags), form)


def word_errors(pairs: Iterable[tuple[str, str, str]]) -> tuple[int, int]:
    """The errors in (reference, transcript, language), and the length of the references."""
    split = [(_units(written, language), _units(heard, language)) for written, heard, language in pairs]
    return sum(Levenshtein.distance(*pair) for pair in split), sum(len(written) for written, _ in split)


def _units(text: str, language: str) -> list[str]:
    """Words without case or punctuation, or characters where the script has no spaces."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    words = "".join(each if each.isalnum() else " " for each in folded).split()
    return list("".join(words)) if language in UNSPACED else words


def shuffled(items: Sequence, seed: int | np.random.Generator) -> list:
    return [items[index] for index in np.random.default_rng(seed).permutation(len(items))]
