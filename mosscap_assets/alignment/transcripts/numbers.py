"""Whether two wordings name the same numbers: 1455, "fourteen fifty-five" and MCDLV do."""

from typing import NamedTuple

import regex
from text_to_num import alpha2digit

LANGUAGES = {"da", "de", "en", "es", "fr", "it", "nl", "pt"}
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
    if language in LANGUAGES:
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
    written, spoken = (one, other) if one.figures else (other, one)
    if spoken.figures or not _COMPOUND.search(written.figures):
        return False
    # Read aloud, parts become other words: "three and a half", "the third of May", "a quarter to six".
    parts = {value.lstrip("0") for value in written.values}
    said = {value.lstrip("0") for value in spoken.values}
    return bool(_CLOCK_OR_FRACTION.search(written.figures) or (said and said <= parts))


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
