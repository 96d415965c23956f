"""Reads a speaker's age as people write it: years, a range, a decade or a word."""

import re
from typing import NamedTuple

from text_to_num import alpha2digit

CHILD, TEENAGE, ADULT = "child", "teenage", "adult"
OLDEST_CHILD, TEENAGE_YEARS, ADULT_YEARS, OLDEST_YEARS = 12, 16, 18, 120
_DECADES = dict(
    enumerate(
        ("twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties"), 2
    )
)

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")
_UNITS = {
    r"|y|yo|yrs?|years?|jahre?|ans?|años?|ann[io]|jaar|anos?": 1.0,
    r"m|mos?|months?|monate?|mois|mes(es|[ei])?|maand(en)?": 1 / 12,
    r"wks?|weeks?|wochen?": 1 / 52,
    r"days?|tage?": 1 / 365,
}
_QUANTITY = r"(-?\d{1,9}(?:[.,]\d*)?) ?([^\W\d]*)[, ]*"
_AROUND_AN_AGE = r"\b(aged?|of|old|alt|and|about|around|approx|ca)\b\.?|~"
_UNSTATED = r"|unknown|unk|none|null|nan|n a|na|unspecified|not (given|specified|stated)|[\W\d]*"
_BANDS = {
    CHILD: r"child|children|kid|kids|baby|infant|toddler",
    TEENAGE: r"teens?|teenagers?|teenaged?|adolescent|10'?s",
    "young": r"young|young adult|youth",
    ADULT: r"adults?|grown up",
    "mature": r"middle aged?|mature",
    "old": r"old|older|elderly|elder|seniors?|aged",
}


class Age(NamedTuple):
    band: str = ""
    """A key of _BANDS, or empty."""
    before: str = ""
    after: str = ""
    """`before` and `after` are the words around the noun for the speaker. `{}` stands for the pronoun."""
    years: float | None = None
    """The age, or the middle of its decade."""


def read_age(text: str) -> Age | None:
    """None for a text that gives no age, or an impossible one."""
    folded = text.casefold().replace("fourties", "forties")
    if (years := _years(folded)) is not None:
        if not 0 < years < OLDEST_YEARS + 1:
            return None
        return Age(_band(int(years)), before=f"{int(years)}-year-old" * (years >= 1), years=years)
    if span := re.fullmatch(r"(\d{1,3}) ?(?:-|–|to) ?(\d{1,3})(?: years)?", folded):
        low, high = sorted(map(int, span.groups()))
        return Age(_band((low + high) // 2), after=f" aged {low} to {high}")
    if over := re.fullmatch(r"(\d{1,3}) ?\+|(?:over|above|>=?) ?(\d{1,3})", folded):
        return Age(ADULT, after=f" over {over[1] or over[2]}")
    if under := re.fullmatch(r"(?:under|below|<) ?(\d{1,3})", folded):
        return Age(_band(int(under[1]) - 1), after=f" under {under[1]}")
    for tens, decade in _DECADES.items():
        if found := re.fullmatch(rf"(?:in \w+ )?(?:(early|mid|late)[ -])?(?:{decade}|{tens}0'?s)", folded):
            part = {None: "", "mid": "mid-"}.get(found[1], f"{found[1]} ")
            return Age(ADULT, after=f" in {{}} {part}{decade}", years=10 * tens + 5)
    if (band := match_label(text, _BANDS)) is not None:
        return Age(band, years=TEENAGE_YEARS if band == TEENAGE else None) if band else None
    return Age(before=text.lower()) if re.fullmatch(r"[^\W\d]+(-\w+)*", text) else Age(after=f", {text}")


def _years(text: str) -> float | None:
    """Of one age, in figures or in words: "six", "18 months", "2 years 3 months", or CHILDES's "2;03"."""
    for language in _LANGUAGES:
        figures = alpha2digit(re.sub(r"(?<=\w)-", " ", text), language, threshold=0)
        figures = re.sub(r"^(\d+);(\d+)(\.\d+)?$", r"\1 y \2 mo", re.sub(_AROUND_AN_AGE, "", figures).strip())
        parts = re.findall(_QUANTITY, figures)
        if parts and not re.sub(_QUANTITY, "", figures) and all(unit for _, unit in parts[1:]):
            scales = [
                next((years for name, years in _UNITS.items() if re.fullmatch(name, unit)), 0)
                for _, unit in parts
            ]
            if all(scales) and scales == sorted({*scales}, reverse=True):
                return sum(
                    float(number.replace(",", ".")) * scale
                    for (number, _), scale in zip(parts, scales, strict=True)
                )
    return None


def match_label(text: str, patterns: dict[str, str]) -> str | None:
    """The name of the pattern that a label matches. Empty if it says "unknown", and None if none matches."""
    words = " ".join(re.split(r"[\s/.-]+", text.casefold())).strip()
    if re.fullmatch(_UNSTATED, words):
        return ""
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, words)), None)


def _band(years: int) -> str:
    return CHILD if years <= OLDEST_CHILD else TEENAGE if years < ADULT_YEARS else ADULT
