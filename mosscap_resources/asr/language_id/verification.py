"""Whether a sentence is in the language that it is labelled with. Only clear evidence says that it is not."""

from typing import NamedTuple

from mosscap_resources.asr.language_id.detection import Detect, IdentifyText, most_likely
from mosscap_resources.asr.language_id.from_text import CONFIDENT, TextLanguage, mistaken_for
from mosscap_resources.inference.client import Job

_EXPORTABLE = 0.3
_RULED_OUT = 0.02
_HEARD_CLEARLY = 0.8
"""Both detectors must reach this on their own. An accent brings one of them there now and then."""


class LanguageVerdict(NamedTuple):
    language: str
    sure: bool


def verify_by_text(label: str, text: TextLanguage, detect: Detect) -> Job[LanguageVerdict]:
    """For an ASR that writes what it hears. Its words settle most sentences, with no detector asked."""
    own, written = text.support(label), text.probabilities[text.language]
    foreign = written >= CONFIDENT and own < _RULED_OUT
    if not text.is_trusted:
        verdict = yield from _audio_verdict(label, detect)
        if foreign and text.trust >= _EXPORTABLE and not verdict.sure:
            return LanguageVerdict(text.language, True)
        return verdict
    if foreign:
        return LanguageVerdict(text.language, True)
    if text.allows(label):
        return LanguageVerdict(label, own >= CONFIDENT)
    from_audio = yield from detect(0)
    both = {code: each * (from_audio.get(code, 0) + 1e-3) for code, each in text.probabilities.items()}
    return _unless_related(label, *most_likely(both), CONFIDENT)


def verify_by_audio(label: str, from_text: IdentifyText, detect: Detect) -> Job[LanguageVerdict]:
    """For an ASR that writes the label's language whatever it hears, as Whisper does by translating."""
    verdict = yield from _audio_verdict(label, detect)
    if verdict.sure or verdict.language == label:
        return verdict
    text = yield from from_text()
    if text.is_clear and text.support(label) < _RULED_OUT:
        return LanguageVerdict(text.language, True)
    return verdict


def _audio_verdict(label: str, detect: Detect) -> Job[LanguageVerdict]:
    language, probability = most_likely((yield from detect(0)))
    if language != label and probability >= _HEARD_CLEARLY:
        again, probability = most_likely((yield from detect(1)))
        language, probability = again, probability * (again == language)
    return _unless_related(label, language, probability, _HEARD_CLEARLY)


def _unless_related(label: str, language: str, probability: float, sure: float) -> LanguageVerdict:
    return LanguageVerdict(label if language in mistaken_for(label) else language, probability >= sure)
