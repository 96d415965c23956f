"""Whether a sentence is in the language that it is labelled with. Only clear evidence says that it is not."""

from collections.abc import Callable
from typing import NamedTuple

from mosscap_resources.asr.language_id.detection import Heard, most_likely
from mosscap_resources.asr.language_id.from_text import CONFIDENT, TextLanguage, mistaken_for

_EXPORTABLE = 0.3
_RULED_OUT = 0.02
_HEARD_CLEARLY = 0.8
"""Both detectors must reach this on their own. An accent brings one of them there now and then."""


class LanguageVerdict(NamedTuple):
    language: str
    sure: bool


def verify_by_text(label: str, reading: TextLanguage, heard: Heard) -> LanguageVerdict:
    """For an ASR that writes what it hears. Its words settle most sentences, with no detector asked."""
    own, written = reading.support(label), reading.probabilities[reading.language]
    foreign = written >= CONFIDENT and own < _RULED_OUT
    if not reading.is_trusted:
        verdict = _audio_verdict(label, heard)
        if foreign and reading.trust >= _EXPORTABLE and not verdict.sure:
            return LanguageVerdict(reading.language, True)
        return verdict
    if foreign:
        return LanguageVerdict(reading.language, True)
    if reading.allows(label):
        return LanguageVerdict(label, own >= CONFIDENT)
    by_ear = heard(0)
    both = {code: each * (by_ear.get(code, 0) + 1e-3) for code, each in reading.probabilities.items()}
    return _unless_related(label, *most_likely(both), CONFIDENT)


def verify_by_audio(label: str, read: Callable[[], TextLanguage], heard: Heard) -> LanguageVerdict:
    """For an ASR that writes the label's language whatever it hears, as Whisper does by translating."""
    verdict = _audio_verdict(label, heard)
    if verdict.sure or verdict.language == label:
        return verdict
    reading = read()
    if reading.is_clear and reading.support(label) < _RULED_OUT:
        return LanguageVerdict(reading.language, True)
    return verdict


def _audio_verdict(label: str, heard: Heard) -> LanguageVerdict:
    language, probability = most_likely(heard(0))
    if language != label and probability >= _HEARD_CLEARLY:
        again, probability = most_likely(heard(1))
        language, probability = again, probability * (again == language)
    return _unless_related(label, language, probability, _HEARD_CLEARLY)


def _unless_related(label: str, language: str, probability: float, sure: float) -> LanguageVerdict:
    return LanguageVerdict(label if language in mistaken_for(label) else language, probability >= sure)
