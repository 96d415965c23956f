"""How far a few written words are from the words heard in their place."""

from collections.abc import Sequence
from typing import NamedTuple

import regex
from rapidfuzz.distance import LCSseq, Levenshtein

from mosscap_assets.alignment.tokens import SEVERAL_LETTERS, Token, join, letters, spoken_form
from mosscap_assets.alignment.transcripts import numbers

SPELLING_DISTANCE = 0.34
LETTERS_IN_A_SYMBOL = 14
SYMBOL = regex.compile(r"[\p{Sc}%‰&+=<>@§°#/×÷]")
"""Those that are read out as words."""
_LETTERS_IN_A_DIGIT = 12
_ABBREVIATION = regex.compile(
    r"\W*(?:(?i:[b-df-hj-np-tv-xz]{1,4}|etc|usw|ca)|\p{Lu}\p{Ll}{1,3}\.|(?:\p{L}\. ?){2,4})\W*"
)


class WordErrors(NamedTuple):
    errors: float = 0.0
    """In words. Other spelling, other spacing and numbers written out are none."""
    distance: float = 0.0
    """In letters."""
    too_far: bool = False
    """They cannot be the same words misheard."""
    is_other_number: bool = False


def compare(written: Sequence[Token], heard: Sequence[Token], language: str) -> WordErrors:
    text, heard_text = join(written), join(heard)
    one, other = spoken_form(text), spoken_form(heard_text)
    if one == other:
        return WordErrors()
    words = max(len(written), len(heard))
    if one and other and (difference := _by_value(text, heard_text, words, language)):
        return difference
    share = Levenshtein.normalized_distance(one, other)
    distance = share * max(letters(one), letters(other))
    if share <= SPELLING_DISTANCE or _abbreviates(text, other) or _abbreviates(heard_text, one):
        return WordErrors(0.0, distance)
    too_far = abs(letters(one) - letters(other)) >= SEVERAL_LETTERS or distance >= 2 * SEVERAL_LETTERS
    return WordErrors(words * share, distance, too_far)


def _by_value(text: str, heard_text: str, words: int, language: str) -> WordErrors | None:
    """None where numbers do not settle it."""
    ours, theirs = (numbers.read_numbers(side, language) for side in (text, heard_text))
    if theirs.values and not ours.values:
        ours = numbers.read_numbers(text, language, roman=True)
    elif ours.values and not theirs.values:
        theirs = numbers.read_numbers(heard_text, language, roman=True)
    if not (ours.values or theirs.values):
        return None
    size = max(letters(spoken_form(text)), letters(spoken_form(heard_text)))
    in_figures, in_words = (ours, theirs) if ours.figures else (theirs, ours)
    if in_figures.figures and not in_words.values and language not in numbers.LANGUAGES:
        return WordErrors(0.0, size) if _could_spell(in_figures, in_words.rest) else None
    if not numbers.same_numbers(ours, theirs):
        # Against a word that is no number, a small one may be misheard: "4" for "for".
        certain = (ours.values and theirs.values) or (
            in_figures.figures and len("".join(in_figures.values)) > 1
        )
        return WordErrors(words, size, too_far=True, is_other_number=True) if certain else None
    if not in_figures.figures:
        return None
    short, long = spoken_form(in_figures.rest), spoken_form(in_words.rest)
    # Each sign, separator or unit is read as a word: "$3.50", "5km".
    signs = len(SYMBOL.findall(in_figures.figures)) + len(in_figures.values) - 1
    room = LETTERS_IN_A_SYMBOL * (signs + _abbreviates(in_figures.rest, long))
    distance = max(0.0, letters(long) - letters(short) - room) + len(short) - LCSseq.similarity(short, long)
    is_unwritten = distance > 0 and not spoken_form(ours.rest)
    return WordErrors(min(words, distance // 3), distance, is_unwritten or distance >= SEVERAL_LETTERS)


def _could_spell(figures: numbers.Numbers, words: str) -> bool:
    """Where number words cannot be read, any of a fitting length pass."""
    rest = letters(spoken_form(figures.rest))
    digits = "".join(figures.values)
    least, most = 2 * len(digits.replace("0", "")), _LETTERS_IN_A_DIGIT * len(digits) + 2
    return least <= letters(spoken_form(words)) - rest <= most and rest <= 3 * SEVERAL_LETTERS


def _abbreviates(text: str, form: str) -> bool:
    """As "Mr." does "mister", "km" "kilometres" and "z. B." "zum Beispiel"."""
    short = spoken_form(text)
    is_within = short[:1] == form[:1] and LCSseq.similarity(short, form) == len(short)
    return is_within and len(form) <= LETTERS_IN_A_SYMBOL and bool(_ABBREVIATION.fullmatch(text))
