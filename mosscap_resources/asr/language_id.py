"""Spoken language identification, from a few seconds of speech.

A small Whisper goes first. If it is unsure, the language of Parakeet's transcript is identified, and if that
is unclear a larger Whisper runs too. Both get a window just longer than the speech, not their usual 30 s.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mosscap_resources.asr.parakeet import backend as parakeet
from mosscap_resources.asr.registry import AsrSettings, transcribe
from mosscap_resources.asr.whisper.backend import load_engine
from mosscap_resources.asr.whisper.model import DETECTORS, DecoderStep, Vocabulary, fetch
from mosscap_resources.audio.decode import read_spans
from mosscap_resources.audio.vad import speech_regions
from mosscap_resources.dsp.spectra import pad_to
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.activations import softmax
from mosscap_resources.inference.client import Job, infer
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, AudioInfo, AudioRef, Floats, Wave
from mosscap_resources.rejections import RejectionReason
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

SURE_OF_OTHERS = 0.99
RARELY_WRONG, RARELY_WRONG_IN_BRIEF = frozenset({"de", "en", "fr"}), frozenset({"en"})
"""For these, CONFIDENT is enough from the small Whisper. Others need SURE_OF_OTHERS, because it confidently
takes accented English for Chinese, Estonian for Finnish and Romanian for Spanish."""
ACCENT_SHARE = 0.05
"""If English is this likely relative to Chinese, it is accented English. Real Chinese scores far lower."""
TEXT_WEIGHT = 300
"""The factor by which a fluent transcript raises the odds of its language."""
GUESS = 0.4
"""Below this no language is stated, since a wrong one would be exported as a label or as nonsense."""

ATTRACTORS = frozenset({"br", "cy", "fo", "haw", "jv", "la", "mi", "nn", "sa", "sn", "yi"})
ATTRACTOR_WEIGHT = 0.1
"""Whisper names these for unclear speech in any language, so they need ten times the evidence."""

COMMON = frozenset({"de", "en", "es", "fr", "ja", "ko", "ru", "zh"})
"""On a few words each model is now and then sure of a wrong language, so both must name any but these."""

SAMPLE_S = (8.0, 16.0)
"""How much of each speech sample the small and the larger Whisper get."""
GOOD_SAMPLE_S = 3.0
SAMPLES = 3
EXCERPT_S = 30.0
MAX_HELD_S = SAMPLES * EXCERPT_S
OPENING_S = 300.0
"""Samples are spread over this much of a recording, to get past a jingle or a foreign announcement."""

_SHORTEST_WORD_S = 0.2
_MARGIN_S = 0.15
_PADDING_S = 2.0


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


Detect = Callable[[int], Job[LanguageProbabilities]]
"""Runs the one of DETECTORS that has this index."""
IdentifyText = Callable[[], Job[TextLanguage]]


def detect_language(ref: AudioRef, info: AudioInfo, compute: ComputeSettings) -> Job[str | None]:
    """None if it holds no speech. Raises BadRecording where the language would be a guess."""
    samples = speech_samples(ref, info)
    if not samples:
        return None
    brief = sum(map(len, samples)) < GOOD_SAMPLE_S * MODEL_SAMPLE_RATE
    from_text = partial(identify_by_transcript, samples[0], compute)
    return (yield from decide_language(audio_detectors(samples, compute), from_text, brief))


def decide_language(detect: Detect, from_text: IdentifyText, brief: bool) -> Job[str]:
    """Consult the small Whisper, the transcript and the larger Whisper in turn, until one settles it."""
    first = yield from detect(0)
    first_choice, probability = most_likely(first)
    if probability >= _threshold(first_choice, brief):
        return first_choice
    text = yield from from_text()
    relatives = sum(each for code, each in first.items() if text.language in mistaken_for(code))
    if text.is_clear and relatives < 1 - SURE_OF_OTHERS:
        return text.language
    second, weight = (yield from detect(1)), TEXT_WEIGHT**text.trust - 1
    odds = {code: second[code] * first[code] ** 0.5 * (1 + weight * text.support(code)) for code in first}
    if odds.get("en", 0) > ACCENT_SHARE * odds.get("zh", 0):
        odds["en"] += odds.pop("zh", 0)
    language, probability = most_likely(odds)
    disputed = most_likely(second)[0] != first_choice and weight * text.support(language) < 1
    # Both Whispers can share a mistake, and the later check of each sentence would only ask them again.
    contradicted = text.is_trusted and not text.allows(language)
    if probability < GUESS or (brief and (contradicted or (disputed and language not in COMMON))):
        raise BadRecording(
            RejectionReason.LANGUAGE_UNCLEAR,
            f"its language is unclear (perhaps {language}); give it with --language or in a manifest",
        )
    return language


def _threshold(language: str, brief: bool) -> float:
    """The probability from which the small Whisper decides alone."""
    if brief and language not in COMMON:
        return math.inf
    return CONFIDENT if language in (RARELY_WRONG_IN_BRIEF if brief else RARELY_WRONG) else SURE_OF_OTHERS


def audio_detectors(samples: Sequence[Wave], compute: ComputeSettings) -> Detect:
    return lambda index: language_probabilities(samples, DETECTORS[index], SAMPLE_S[index], compute)


def identify_by_transcript(sample: Wave, compute: ComputeSettings) -> Job[TextLanguage]:
    """Transcribe with the default Parakeet, which takes no language hint, and identify the text."""
    [words] = yield from infer(
        transcribe, [sample[: round(SAMPLE_S[0] * MODEL_SAMPLE_RATE)]], AsrSettings(), compute, "en"
    )
    confidence = sum(word.confidence or 0 for word in words) / max(len(words), 1)
    return identify_text(" ".join(word.text for word in words), confidence, parakeet.LANGUAGES)


def most_likely(probabilities: LanguageProbabilities) -> tuple[str, float]:
    odds = {
        code: each * (ATTRACTOR_WEIGHT if code in ATTRACTORS else 1) for code, each in probabilities.items()
    }
    language = max(odds, key=odds.__getitem__)
    return language, odds[language] / sum(odds.values())


def speech_samples(ref: AudioRef, info: AudioInfo) -> list[Wave]:
    """Up to SAMPLES stretches of speech. The recording is read past its opening only until one is found."""
    edges = np.linspace(0, info.duration_s, math.ceil(info.duration_s / EXCERPT_S) + 1).tolist()
    excerpts = read_spans(ref, info.mix, list(pairwise(edges)))
    opening = list(islice(excerpts, round(OPENING_S / EXCERPT_S)))
    # Every third excerpt from the last, then those between. The very first is the likeliest to mislead.
    spread = sorted(range(len(opening)), key=lambda index: (index == 0, -index % 3, -index))
    samples: list[Wave] = []
    for examined, excerpt in enumerate(chain((opening[index] for index in spread), excerpts), start=1):
        samples = sorted([*samples, _speech_in(excerpt)], key=len, reverse=True)[:SAMPLES]
        good = sum(len(sample) >= GOOD_SAMPLE_S * MODEL_SAMPLE_RATE for sample in samples)
        if good >= (SAMPLES if examined < len(opening) else 1):
            break
    return [sample for sample in samples if len(sample)]


def language_probabilities(
    samples: Sequence[Wave], model: str, sample_s: float, compute: ComputeSettings
) -> Job[LanguageProbabilities]:
    """Each language's probability, averaged over the first `sample_s` of the samples by their length."""
    waves = [sample[: round(sample_s * MODEL_SAMPLE_RATE)] for sample in samples]
    lengths = [len(wave) for wave in waves]
    window_s = math.ceil(max(lengths) / MODEL_SAMPLE_RATE + _PADDING_S)
    windows = [pad_to(wave, window_s * MODEL_SAMPLE_RATE) for wave in waves]
    logits = np.array((yield from infer(_language_logits, windows, model, compute)), np.float64)
    probabilities = np.average(softmax(logits, axis=1), axis=0, weights=lengths)
    return dict(zip(_vocabulary(model).languages, probabilities.tolist(), strict=True))


def _language_logits(windows: Sequence[Wave], model: str, compute: ComputeSettings) -> list[Floats]:
    vocabulary = _vocabulary(model)

    def first_step(step: DecoderStep, count: int) -> list[Floats]:
        logits, _ = step(np.full((count, 1), vocabulary.start, np.int64))
        return list(logits[:, list(vocabulary.languages.values())])

    return load_engine(model, compute).run(windows, first_step, whole_window=False)


@cache
def _vocabulary(model: str) -> Vocabulary:
    return Vocabulary(fetch(model))


def _speech_in(excerpt: Wave) -> Wave:
    """The speech without its long pauses, at an ordinary level."""
    spoken = np.zeros(len(excerpt), bool)
    for start_s, end_s in speech_regions([excerpt]):
        if end_s - start_s >= _SHORTEST_WORD_S:
            first = max(0, round((start_s - _MARGIN_S) * MODEL_SAMPLE_RATE))
            spoken[first : round((end_s + _MARGIN_S) * MODEL_SAMPLE_RATE)] = True
    return peak_normalize(excerpt[spoken])


def peak_normalize(speech: Wave) -> Wave:
    return speech * np.float32(0.5 / np.abs(speech).max(initial=1e-6))
