"""Who speaks: "A young woman". A manifest's value wins, and what is unclear is left out."""

import re

import numpy as np

from mosscap_assets.captioning.groups import Floats
from mosscap_assets.captioning.lexicon_file import Speaker
from mosscap_assets.captioning.markup import neutralise

P_FEMALE, P_MALE = 0.1, 0.9
GEND_FEMALE, GEND_MALE = 2.0, 4.0
AGE_BANDS = {"child": (0.0, 0.8), "young": (1.8, 3.0), "mature": (3.7, 4.5), "old": (4.9, 6.0)}
"""AGEV has 0 for an infant, 2 for a teenager and 4 for a mature voice. Between bands no age is stated."""
ADULT_YEARS = 18


def heard_genders(p_male: Floats, gend: Floats) -> list[str | None]:
    calibrated = ~np.isnan(p_male)
    female = np.where(calibrated, p_male <= np.float32(P_FEMALE), gend <= GEND_FEMALE)
    male = np.where(calibrated, p_male >= np.float32(P_MALE), gend >= GEND_MALE)
    return np.array([None, "female", "male"], dtype=object)[female + 2 * male].tolist()


def heard_ages(agev: Floats) -> list[str | None]:
    bands = np.full(len(agev), None, dtype=object)
    for band, (low, high) in AGE_BANDS.items():
        bands[(agev >= low) & (agev <= high)] = band
    return bands.tolist()


def describe(words: Speaker, gender: str | None, age: str | None, band: str | None, narrator: bool) -> str:
    """`gender` and `age` may be the user's own words. `band` is the heard age, for want of `age`."""
    gender, age = neutralise(gender or ""), neutralise(age or "")
    before, after, child = [], "", False
    if years := re.fullmatch(r"([0-9]{1,3})(\.[0-9]*)?", age):
        before, child = [f"{int(years[1])}-year-old"], int(years[1]) < ADULT_YEARS
    elif age.casefold() == "child" or (not age and band == "child"):
        child = True
    elif " " in age or age.endswith("s"):
        after = f", {age}"
    elif age or band:
        before = [age or getattr(words, str(band))]
    nouns = words.narrator if narrator else words.child if child else words.adult
    if gender and gender not in ("female", "male"):
        before.append(gender)
    noun = {"female": nouns.female, "male": nouns.male}.get(gender, nouns.unknown)
    phrase = " ".join([*before, noun])
    article = "An" if re.match(r"(?i)[aeio]|u(?!ni)|8|1[18]-", phrase) else "A"
    return f"{article} {phrase}{after}".rstrip(".")
