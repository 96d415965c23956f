"""What a transcript says of the language. It needs an ASR that writes what it hears, whatever it is told."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from mosscap_resources.system.threads import loaded_once

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

LanguageProbabilities = dict[str, float]

_GIBBERISH_CONFIDENCE, _FLUENT_CONFIDENCE = 0.6, 0.9
_TRUSTED, _PLAUSIBLE_SHARE = 0.8, 0.25
CONFIDENT = 0.9
"""The probability from which a language is taken as settled."""

MISTAKEN_FOR = {
    "af": "nl", "as": "bn", "az": "tr", "ba": "kk tr", "be": "ru uk", "bs": "hr sr", "ca": "es",
    "fo": "is nn", "gl": "es pt", "hi": "ur", "ht": "fr", "id": "ms", "jv": "id ms", "la": "it", "lb": "de",
    "lo": "th", "mk": "bg", "mr": "hi", "ms": "id", "ne": "hi", "nn": "da no sv", "no": "da nn sv",
    "oc": "ca fr", "pa": "hi ur", "sa": "hi", "sd": "hi ur", "sr": "bs hr", "su": "id ms", "tg": "fa",
    "tk": "tr", "tt": "kk tr", "ur": "hi", "yi": "de", "yue": "zh",
}  # fmt: skip
"""Languages that the models take for a larger relative, however clearly they are spoken."""


class TextLanguage(NamedTuple):
    probabilities: LanguageProbabilities
    """Of the languages that the ASR writes."""
    trust: float
    """From 0 for the gibberish that it makes of another language, to 1 for fluent words."""

    @property
    def language(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def is_clear(self) -> bool:
        return self.trust == 1 and self.probabilities[self.language] >= CONFIDENT

    @property
    def is_trusted(self) -> bool:
        return self.trust >= _TRUSTED

    def allows(self, language: str) -> bool:
        """Whether the words could well be in it."""
        return self.support(language) >= _PLAUSIBLE_SHARE * self.probabilities[self.language]

    def support(self, language: str) -> float:
        """A relative that the ASR lacks would have been written the same."""
        return max(self.probabilities.get(code, 0) for code in (language, *mistaken_for(language)))


def mistaken_for(language: str) -> list[str]:
    return MISTAKEN_FOR.get(language, "").split()


def identify_text(text: str, confidence: float, languages: Collection[str]) -> TextLanguage:
    """`languages` are those that the ASR writes."""
    odds = {code: each + 1e-9 for code, each in _identifier().rank(text) if code in languages}
    trust = (confidence - _GIBBERISH_CONFIDENCE) / (_FLUENT_CONFIDENCE - _GIBBERISH_CONFIDENCE)
    total = sum(odds.values())
    return TextLanguage({code: each / total for code, each in odds.items()}, min(max(trust, 0), 1))


@loaded_once
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
