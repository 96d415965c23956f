"""Whether a sentence is in the language that it is labelled with. Only clear evidence says that it is not."""

from collections.abc import Callable
from typing import NamedTuple

from mosscap_resources.asr.language_id import Heard, likeliest
from mosscap_resources.asr.reading import SURE, Reading, mistaken_for

_EXPORTABLE = 0.3
_RULED_OUT = 0.02
_HEARD_CLEARLY = 0.8
"""Both detectors must reach this on their own. An accent brings one of them there now and then."""


class Verdict(NamedTuple):
    language: str
    sure: bool


def check_words(label: str, reading: Reading, heard: Heard) -> Verdict:
    """For an ASR that writes what it hears. Its words settle most sentences, with no detector asked."""
    own, written = reading.support(label), reading.chances[reading.language]
    foreign = written >= SURE and own < _RULED_OUT
    if not reading.is_trusted:
        verdict = _by_ear(label, heard)
        if foreign and reading.trust >= _EXPORTABLE and not verdict.sure:
            return Verdict(reading.language, True)
        return verdict
    if foreign:
        return Verdict(reading.language, True)
    if reading.allows(label):
        return Verdict(label, own >= SURE)
    by_ear = heard(0)
    both = {code: each * (by_ear.get(code, 0) + 1e-3) for code, each in reading.chances.items()}
    return _unless_akin(label, *likeliest(both), SURE)


def check_sound(label: str, read: Callable[[], Reading], heard: Heard) -> Verdict:
    """For an ASR that writes the label's language whatever it hears, as Whisper does by translating."""
    verdict = _by_ear(label, heard)
    if verdict.sure or verdict.language == label:
        return verdict
    reading = read()
    if reading.is_clear and reading.support(label) < _RULED_OUT:
        return Verdict(reading.language, True)
    return verdict


def _by_ear(label: str, heard: Heard) -> Verdict:
    language, chance = likeliest(heard(0))
    if language != label and chance >= _HEARD_CLEARLY:
        again, chance = likeliest(heard(1))
        language, chance = again, chance * (again == language)
    return _unless_akin(label, language, chance, _HEARD_CLEARLY)


def _unless_akin(label: str, language: str, chance: float, sure: float) -> Verdict:
    return Verdict(label if language in mistaken_for(label) else language, chance >= sure)
