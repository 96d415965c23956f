"""The ASR back ends by name, the [asr] table that chooses one, and which one gets each language."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

from pydantic import Field, field_validator

from mosscap_resources.asr import nemo, vibevoice
from mosscap_resources.asr.base import Backend, Recognizer, TextScorer
from mosscap_resources.asr.parakeet import backend as parakeet
from mosscap_resources.asr.whisper import backend as whisper
from mosscap_resources.asr.whisper.model import DETECTORS
from mosscap_resources.config.section import Section, one_of
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Wave, Word
from mosscap_resources.system.hashing import digest
from mosscap_resources.text.languages import LANGUAGES, normalize_language

BACKENDS: dict[str, Backend] = {
    "parakeet": parakeet,
    "whisper": whisper,
    "nemo": nemo,
    "vibevoice": vibevoice,
}
FALLBACK = "whisper"
"""Gets the languages that the chosen back end lacks."""
DETECTOR_VERSION = 3


class AsrSettings(Section):
    """Speech recognition and language detection."""

    backend: str = Field(
        "parakeet",
        description="`parakeet`, `whisper`, `nemo` or `vibevoice`. Languages that Parakeet lacks go to "
        "Whisper.",
    )
    model: str = Field(
        "",
        description="A Hub name or an absolute path. If empty, the back end's default model is used. A "
        "Parakeet (TDT) or Whisper needs config.json, generation_config.json, tokenizer.json "
        "and one model.safetensors. Hub models stay at one revision; a local model's results "
        "are redone when its files change.",
    )
    languages: tuple[str, ...] = Field(
        (),
        description='The languages to send to that model, such as ["ja"]. If empty, those of the default '
        "model.",
    )
    whisper_model: str = Field(
        whisper.DEFAULT_MODEL,
        min_length=1,
        description="The Whisper model for all other languages: a Hub name or an absolute path. It is "
        "downloaded when first needed. openai/whisper-small is faster on long recordings on a"
        " CPU.",
    )

    @field_validator("backend")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        return one_of(name, BACKENDS)

    @field_validator("languages")
    @classmethod
    def _as_codes(cls, languages: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(map(normalize_language, languages))
        except MosscapError as error:
            raise ValueError(str(error)) from error


def route(asr: AsrSettings, language: str) -> tuple[str, str]:
    """The back end's name and the model for a language."""
    backend = BACKENDS[asr.backend]
    languages = asr.languages or backend.LANGUAGES
    if languages is not None and language not in languages:
        return FALLBACK, asr.whisper_model
    return asr.backend, asr.model or (asr.whisper_model if asr.backend == FALLBACK else backend.DEFAULT_MODEL)


def written_languages(asr: AsrSettings, language: str) -> Collection[str]:
    """The languages that this language's model may choose by itself. Whisper keeps to the one it is given."""
    name, _ = route(asr, language)
    return () if name == FALLBACK else {*(BACKENDS[name].LANGUAGES or LANGUAGES), language}


def asr_identity(asr: AsrSettings, compute: ComputeSettings, language: str) -> str:
    """A key that changes exactly when the language's transcripts would. It downloads nothing."""
    name, model = route(asr, language)
    return digest(name, BACKENDS[name].VERSION, _model_identity(BACKENDS[name], model), compute.precision)


def prepare_asr(asr: AsrSettings, languages: Iterable[str]) -> None:
    """Fetch and check the models that these languages need, and no others."""
    for name, model in sorted({route(asr, language) for language in languages}):
        BACKENDS[name].prepare(model)


def load_recognizer(asr: AsrSettings, compute: ComputeSettings, language: str) -> Recognizer:
    """Raises BadRecording for a language that even the fallback lacks."""
    name, model = route(asr, language)
    if BACKENDS[name] is whisper:
        whisper.require_language(model, language)
    return _load(BACKENDS[name], model, compute)


def transcribe(
    waves: Sequence[Wave], asr: AsrSettings, compute: ComputeSettings, language: str
) -> list[list[Word]]:
    """The model function of a transcription request."""
    return load_recognizer(asr, compute, language).transcribe(waves, language)


def score_texts(
    queries: Sequence[tuple[Wave, Sequence[str]]], asr: AsrSettings, compute: ComputeSettings, language: str
) -> list[list[float]]:
    """The model function that scores texts against speech. The default back end stands in if need be."""
    scorer = load_recognizer(asr, compute, language)
    if not isinstance(scorer, TextScorer):
        scorer = load_recognizer(AsrSettings(whisper_model=asr.whisper_model), compute, language)
        assert isinstance(scorer, TextScorer)
    return scorer.log_likelihoods([wave for wave, _ in queries], [texts for _, texts in queries], language)


def detector_identity() -> str:
    whispers = [_model_identity(whisper, model) for model in DETECTORS]
    return digest(DETECTOR_VERSION, whispers, _model_identity(parakeet, parakeet.DEFAULT_MODEL))


def prepare_detector() -> None:
    """The first one listens to every recording. The others are fetched if one is ever in doubt."""
    whisper.prepare(DETECTORS[0])


@cache
def _load(backend: Backend, model: str, compute: ComputeSettings) -> Recognizer:
    return backend.load(model, compute)


def _model_identity(backend: Backend, model: str) -> str:
    return hub.model_identity(model, backend.REVISIONS.get(model))
