"""Counts the errors between a few words of a transcript (the reference) and the ASR's (the hypothesis).

Numbers are compared by value: 1455, "fourteen fifty-five" and MCDLV agree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import regex
from rapidfuzz.distance import LCSseq, Levenshtein
from text_to_num import alpha2digit

from mosscap_assets.alignment.tokens import SEVERAL_LETTERS, Token, join, letters, spoken_form

NUMBER_LANGUAGES = {"da", "de", "en", "es", "fr", "it", "nl", "pt"}
"""Those whose number words can be read."""

# Spellings that the library lacks: decades, and the "oh" of "nineteen oh five".
_RESPELLINGS = {
    "en": ((r"(?<=t)ies\b", "y"), (r"(?<=\w )oh\b(?= \w)", "zero")),
    "de": (
        (r"(?<=[zß]ig)ern?\b", ""),
        (r"(?<=\w{3})(?=mal\b|jährig)", " "),
        ("fuenf", "fünf"),
        ("zwoelf", "zwölf"),
    ),
}
_FIGURE = regex.compile(
    r"(\d{1,3}(?:[.,'’ ]\d{3})+(?!\d)|\d+)(?:(?:st|nd|rd|th|er|re|ème|te[nrms]?|e|’?s)\b)?"
)
_CLOCK_OR_FRACTION = regex.compile(r"\d:\d\d\b|(?<![\d/])\d/\d(?![\d/])")
_GLUE = regex.compile(r"\b(?:a|and|the|o['’]clock|minus|eine?|und|uhr|une?|una?|et|y|e)\b")
_COMPOUND = regex.compile(r"\d[.,:/]\d")
_ROMAN = regex.compile(r"\b(?=[MDCLXVI])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})\b")
_NUMERALS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}

SPELLING_DISTANCE = 0.34
LETTERS_IN_A_SYMBOL = 14
SYMBOL = regex.compile(r"[\p{Sc}%‰&+=<>@§°#/×÷]")
"""Those that are read out as words."""
_LETTERS_IN_A_DIGIT = 12
_ABBREVIATION = regex.compile(
    r"\W*(?:(?i:[b-df-hj-np-tv-xz]{1,4}|etc|usw|ca)|\p{Lu}\p{Ll}{1,3}\.|(?:\p{L}\. ?){2,4})\W*"
)


class Numbers(NamedTuple):
    values: list[str]
    """The digits of each, in order."""
    rest: str
    """The text without them, and without the small words that go with reading them out."""
    figures: str
    """The text, if it writes any of them in figures."""


def read_numbers(text: str, language: str, *, roman: bool = False) -> Numbers:
    if roman:
        text = _ROMAN.sub(_from_roman, text)
    figures = text if regex.search(r"\d", text) else ""
    if language in NUMBER_LANGUAGES:
        text = regex.sub(r"[\p{Pd}\s]+", " ", text.lower())
        for pattern, spelling in _RESPELLINGS.get(language, ()):
            text = regex.sub(pattern, spelling, text)
        text = alpha2digit(text, language, threshold=0)
    values = [
        "".join(str(int(digit)) for digit in found if digit.isdecimal()) for found in _FIGURE.findall(text)
    ]
    return Numbers(values, _GLUE.sub("", _FIGURE.sub(" ", text)), figures)


def same_numbers(one: Numbers, other: Numbers) -> bool:
    if _digits(one) == _digits(other):
        return True
    in_figures, in_words = (one, other) if one.figures else (other, one)
    if in_words.figures or not _COMPOUND.search(in_figures.figures):
        return False
    # Read aloud, parts become other words: "three and a half", "the third of May", "a quarter to six".
    parts = {value.lstrip("0") for value in in_figures.values}
    said = {value.lstrip("0") for value in in_words.values}
    return bool(_CLOCK_OR_FRACTION.search(in_figures.figures) or (said and said <= parts))


def _digits(numbers: Numbers) -> str:
    """Without the zeros that nobody says, as in 09:00 and 3.00."""
    values = numbers.values
    if _COMPOUND.search(numbers.figures):
        values = [value for value in values if value.strip("0")]
    return "".join(values).lstrip("0")


def _from_roman(numeral: regex.Match[str]) -> str:
    values = [_NUMERALS[letter] for letter in numeral[0]]
    following = [*values[1:], 0]
    return str(sum(-one if one < other else one for one, other in zip(values, following, strict=False)) or "")


class WordErrors(NamedTuple):
    errors: float = 0.0
    """In words. Other spelling, other spacing and numbers written out are none."""
    distance: float = 0.0
    """In letters."""
    too_far: bool = False
    """They cannot be the same words misheard."""
    is_other_number: bool = False
    same_words: bool = False
    """They differ only in how a number, an abbreviation or the spaces are written."""


def compare(reference: Sequence[Token], hypothesis: Sequence[Token], language: str) -> WordErrors:
    ref_text, hyp_text = join(reference), join(hypothesis)
    ref_form, hyp_form = spoken_form(ref_text), spoken_form(hyp_text)
    if ref_form == hyp_form:
        return WordErrors(same_words=True)
    words = max(len(reference), len(hypothesis))
    if ref_form and hyp_form and (difference := _by_value(ref_text, hyp_text, words, language)):
        return difference
    share = Levenshtein.normalized_distance(ref_form, hyp_form)
    distance = share * max(letters(ref_form), letters(hyp_form))
    is_abbreviated = _abbreviates(ref_text, hyp_form) or _abbreviates(hyp_text, ref_form)
    if share <= SPELLING_DISTANCE or is_abbreviated:
        return WordErrors(0.0, distance, same_words=is_abbreviated)
    too_far = abs(letters(ref_form) - letters(hyp_form)) >= SEVERAL_LETTERS or distance >= 2 * SEVERAL_LETTERS
    return WordErrors(words * share, distance, too_far)


def _by_value(ref_text: str, hyp_text: str, words: int, language: str) -> WordErrors | None:
    """None where numbers do not settle it."""
    ref, hyp = (read_numbers(side, language) for side in (ref_text, hyp_text))
    if hyp.values and not ref.values:
        ref = read_numbers(ref_text, language, roman=True)
    elif ref.values and not hyp.values:
        hyp = read_numbers(hyp_text, language, roman=True)
    if not (ref.values or hyp.values):
        return None
    size = max(letters(spoken_form(ref_text)), letters(spoken_form(hyp_text)))
    in_figures, in_words = (ref, hyp) if ref.figures else (hyp, ref)
    if in_figures.figures and not in_words.values and language not in NUMBER_LANGUAGES:
        return WordErrors(0.0, size, same_words=True) if _could_spell(in_figures, in_words.rest) else None
    if not same_numbers(ref, hyp):
        # Against a word that is no number, a small one may be misheard: "4" for "for".
        is_large = in_figures.figures and len("".join(in_figures.values)) > 1
        certain = (ref.values and hyp.values) or is_large
        return WordErrors(words, size, too_far=True, is_other_number=True) if certain else None
    if not in_figures.figures:
        return None
    short, long = spoken_form(in_figures.rest), spoken_form(in_words.rest)
    # Each sign, separator or unit is read as a word: "$3.50", "5km".
    signs = len(SYMBOL.findall(in_figures.figures)) + len(in_figures.values) - 1
    room = LETTERS_IN_A_SYMBOL * (signs + _abbreviates(in_figures.rest, long))
    distance = max(0.0, letters(long) - letters(short) - room) + len(short) - LCSseq.similarity(short, long)
    is_unwritten = distance > 0 and not spoken_form(ref.rest)
    too_far = is_unwritten or distance >= SEVERAL_LETTERS
    return WordErrors(min(words, distance // 3), distance, too_far, same_words=not distance)


def _could_spell(figures: Numbers, words: str) -> bool:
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
