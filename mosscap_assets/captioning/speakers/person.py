"""Who speaks, in English: "A woman in her forties". A supplied value wins; what is unclear is left out."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.lexicon.schema import SpeakerNouns
from mosscap_assets.captioning.markup import sanitize_text
from mosscap_resources.records import Floats

CHILD, UNSURE = "child", "unsure"
P_FEMALE, P_MALE = 0.1, 0.9
GEND_FEMALE, GEND_MALE = 2.0, 4.0
OLDEST_CHILD, TEENAGE_YEARS, ADULT_YEARS, OLDEST_YEARS = 12, 16, 18, 120
NEITHER = "neither"

_UNSTATED = r"|unknown|unk|none|null|nan|n a|na|unspecified|not (given|specified|stated)|[\W\d]*"
_GENDERS = {
    "female": r"f|w|females?|wom[ae]n|girl|lady|feminine|female feminine",
    "male": r"m|males?|m[ae]n|boy|masculine|male masculine",
    # The speaker was asked, so no gender is guessed for them either.
    NEITHER: r"others?|x|o|d|diverse|neutral|(do not wish|prefer not) to (say|answer)|undisclosed",
}
_DECADES = dict(
    enumerate(
        ("twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties"), 2
    )
)
_AGE_WORDS = {
    CHILD: r"child|children|kid|kids|baby|infant|toddler",
    "teenage": r"teens?|teenagers?|teenaged?|adolescent|10'?s",
    "young": r"young|young adult|youth",
    "adult": r"adults?|grown up",
    "mature": r"middle aged?|mature",
    "old": r"old|older|elderly|elder|seniors?|aged",
}
P_MAYBE_CHILD = 0.25
P_CHILD, P_CHILD_POOLED, POOLED_SENTENCES = 0.7, 0.5, 3
"""One odd sentence can make a woman sound like a child. It cannot carry a median of three."""
YEAR_BANDS = {"young": (0.0, 29.0), "mature": (48.0, 54.0)}
"""The estimates that are right four times in five. None tells an old voice from a middle-aged one so well."""
TRUE_YEARS = {"young": (0, 35), "mature": (40, 65)}
"""The ages at which each of those is right."""
AGEV_BANDS = {CHILD: (0.0, 0.8), "young": (1.8, 3.0), "mature": (3.7, 4.5), "old": (4.9, 6.0)}
"""AGEV has 0 for an infant, 2 for a teenager and 4 for a mature voice. Between bands no age is stated."""


class Person(NamedTuple):
    """What is known of a speaker. `gender` is female, male, NEITHER, the user's own word, or empty."""

    gender: str = ""
    band: str = ""
    """A key of _AGE_WORDS, UNSURE for a voice that may be a child's, or empty."""
    before: str = ""
    after: str = ""
    """With `before`: a supplied age as it stands around the noun. `{}` is the pronoun."""
    years: float | None = None
    """A supplied age, or the middle of its decade."""


def estimate_genders(p_male: Floats, gend: Floats) -> list[str | None]:
    calibrated = ~np.isnan(p_male)
    female = np.where(calibrated, p_male <= np.float32(P_FEMALE), gend <= GEND_FEMALE)
    male = np.where(calibrated, p_male >= np.float32(P_MALE), gend >= GEND_MALE)
    return np.array([None, "female", "male"], dtype=object)[female + 2 * male].tolist()


def identify(gender: str | None, age: str | None, heard_gender: str | None, heard_age: str | None) -> Person:
    """`gender` and `age` are as the user wrote them."""
    person = supplied_age(age) or Person(band=heard_age or "")
    if _plain(gender).casefold() in ("boy", "girl") and not (person.before or person.after):
        person = person._replace(band=CHILD)
    # Before the voice breaks, nothing in it tells a boy from a girl.
    heard = None if person.band in (CHILD, UNSURE) else heard_gender
    return person._replace(gender=_supplied_gender(_plain(gender)) or heard or "")


def describe(words: SpeakerNouns, person: Person, narrator: bool) -> str:
    gender, band, before, after, _ = person
    nouns = words.narrator if narrator else words.child if band in (CHILD, "teenage") else words.adult
    noun = {"female": nouns.female, "male": nouns.male}.get(gender, nouns.unknown)
    if not (before or after):
        bands = {"young": words.young, "mature": words.mature, "old": words.old, "teenage": "teenage"}
        before = (bands | {UNSURE: words.young, CHILD: words.child.unknown if narrator else ""}).get(band, "")
    if not narrator and band == UNSURE and gender in ("female", "male"):
        noun = f"{gender} {nouns.unknown}"
    if band == "teenage" and noun == words.child.unknown:
        noun = words.adult.unknown
    own_word = "" if gender in ("female", "male", NEITHER) else gender
    phrase = " ".join(filter(None, [before, own_word, noun]))
    article = "An" if re.match(r"(?i)[aio]|e(?!u)|u(?!ni|s[eu])|8|1[18]-", phrase) else "A"
    pronoun = {"female": "her", "male": "his"}.get(gender, "their")
    return f"{article} {phrase}{after.replace('{}', pronoun)}".rstrip(".")


def _plain(value: str | None) -> str:
    return " ".join(sanitize_text(value or "").replace("_", " ").split())


def _named(text: str, patterns: dict[str, str]) -> str | None:
    words = " ".join(re.split(r"[\s/.-]+", text.casefold())).strip()
    if re.fullmatch(_UNSTATED, words):
        return ""
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, words)), None)


def _supplied_gender(text: str) -> str:
    named = _named(text, _GENDERS)
    return text.lower() if named is None else named


def supplied_age(age: str | None) -> Person | None:
    """None where it says nothing, or nothing possible."""
    text = _plain(age)
    folded = text.casefold().replace("fourt", "fort")
    if number := re.fullmatch(
        r"(?:aged? )?(-?\d+(?:[.,]\d*)?)[ -]?(?:y|yo|yrs?|years?)?(?:[ -]old)?", folded
    ):
        if not 1 <= (years := float(number[1].replace(",", "."))) < OLDEST_YEARS + 1:
            return None
        return Person(band=_band(int(years)), before=f"{int(years)}-year-old", years=years)
    if span := re.fullmatch(r"(\d{1,3}) ?(?:-|–|to) ?(\d{1,3})(?: years)?", folded):
        low, high = sorted(map(int, span.groups()))
        return Person(band=_band((low + high) // 2), after=f" aged {low} to {high}")
    if over := re.fullmatch(r"(\d{1,3}) ?\+|(?:over|above|>=?) ?(\d{1,3})", folded):
        return Person(band="adult", after=f" over {over[1] or over[2]}")
    if under := re.fullmatch(r"(?:under|below|<) ?(\d{1,3})", folded):
        return Person(band=_band(int(under[1]) - 1), after=f" under {under[1]}")
    for tens, decade in _DECADES.items():
        if found := re.fullmatch(rf"(?:in \w+ )?(?:(early|mid|late)[ -])?(?:{decade}|{tens}0'?s)", folded):
            part = {None: "", "mid": "mid-"}.get(found[1], f"{found[1]} ")
            return Person(band="adult", after=f" in {{}} {part}{decade}", years=10 * tens + 5)
    if (band := _named(text, _AGE_WORDS)) is not None:
        return Person(band=band, years=TEENAGE_YEARS if band == "teenage" else None) if band else None
    return (
        Person(before=text.lower()) if re.fullmatch(r"[^\W\d]+(-\w+)*", text) else Person(after=f", {text}")
    )


def _band(years: int) -> str:
    return CHILD if years <= OLDEST_CHILD else "teenage" if years < ADULT_YEARS else "adult"


def estimate_ages(
    p_child: Floats, age_years: Floats, agev: Floats, sentences: NDArray[np.number]
) -> list[str | None]:
    """Each speaker's band, from their medians over this many sentences. NaN is unknown.

    None is an adult whose band is not sure. UNSURE may be a child, and so is neither a man nor a woman.
    """
    no_head = np.isnan(p_child) & np.isnan(age_years)
    pooled = sentences >= POOLED_SENTENCES
    bands = _bands(age_years, YEAR_BANDS)
    # A young voice sounds older for as long as it is strained or weary.
    bands[(bands == "mature") & ~pooled] = None
    bands[no_head] = _bands(agev, AGEV_BANDS)[no_head]
    bands[p_child >= P_MAYBE_CHILD] = UNSURE
    bands[p_child >= np.where(pooled, P_CHILD_POOLED, P_CHILD)] = CHILD
    return bands.tolist()


def _bands(values: Floats, limits: dict[str, tuple[float, float]]) -> NDArray[np.object_]:
    bands = np.full(len(values), None, dtype=object)
    for band, (low, high) in limits.items():
        bands[(values >= low) & (values <= high)] = band
    return bands
