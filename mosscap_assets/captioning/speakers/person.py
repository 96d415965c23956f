"""Describes who speaks: "A woman in her forties". A supplied value wins, and an uncertain one is left out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.lexicon.schema import SpeakerNouns
from mosscap_assets.captioning.markup import sanitize_text
from mosscap_resources.records import Floats
from mosscap_resources.text.ages import CHILD, Age, match_label, read_age
from mosscap_resources.text.formatting import with_article

UNSURE = "unsure"
"""The band of a voice that may be a child's."""
P_FEMALE, P_MALE = 0.1, 0.9
GEND_FEMALE, GEND_MALE = 2.0, 4.0
NEITHER = "neither"

_GENDERS = {
    "female": r"f|w|females?|wom[ae]n|girl|lady|feminine|female feminine",
    "male": r"m|males?|m[ae]n|boy|masculine|male masculine",
    # The speaker was asked, so no gender is guessed for them either.
    NEITHER: r"others?|x|o|d|diverse|neutral|(do not wish|prefer not) to (say|answer)|undisclosed",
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
    gender: str = ""
    """female, male, NEITHER, the user's own word, or empty."""
    age: Age = Age()


def supplied_age(age: str | None) -> Age | None:
    """Reads it without markup, since its words may go into the instruction."""
    return read_age(_plain(age))


def estimate_genders(p_male: Floats, gend: Floats) -> list[str | None]:
    calibrated = ~np.isnan(p_male)
    female = np.where(calibrated, p_male <= np.float32(P_FEMALE), gend <= GEND_FEMALE)
    male = np.where(calibrated, p_male >= np.float32(P_MALE), gend >= GEND_MALE)
    return np.array([None, "female", "male"], dtype=object)[female + 2 * male].tolist()


def identify(gender: str | None, age: str | None, estimated_gender: str | None, band: str | None) -> Person:
    """`gender` and `age` are as the user wrote them, and the other two are the scorer's estimates."""
    known = supplied_age(age) or Age(band or "")
    if _plain(gender).casefold() in ("boy", "girl") and not (known.before or known.after):
        known = known._replace(band=CHILD)
    # Before the voice breaks, nothing in it tells a boy from a girl.
    estimate = None if known.band in (CHILD, UNSURE) else estimated_gender
    return Person(_supplied_gender(_plain(gender)) or estimate or "", known)


def describe(words: SpeakerNouns, person: Person, narrator: bool) -> str:
    gender, (band, before, after, _) = person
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
    pronoun = {"female": "her", "male": "his"}.get(gender, "their")
    return f"A{with_article(phrase)[1:]}{after.replace('{}', pronoun)}".rstrip(".")


def _plain(value: str | None) -> str:
    return " ".join(sanitize_text(value or "").replace("_", " ").split())


def _supplied_gender(text: str) -> str:
    named = match_label(text, _GENDERS)
    return text.lower() if named is None else named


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
