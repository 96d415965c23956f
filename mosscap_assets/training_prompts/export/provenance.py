"""The models and settings that made an export, as far as they may be published."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from mosscap_resources.asr.registry import AsrSettings, route
from mosscap_resources.asr.whisper.model import DETECTORS
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.inference.hub import is_local

WITHHELD = "(not shown)"


class Credit(NamedTuple):
    used_for: str
    model: str
    licence: str = "See its own documentation"
    credit: str = ""


_PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
_MODELS = {
    _PARAKEET: ("CC BY 4.0", "NVIDIA"),
    "openai/whisper-large-v3-turbo": ("MIT", "OpenAI"),
    "openai/whisper-base": ("Apache 2.0", "OpenAI"),
    "openai/whisper-small": ("Apache 2.0", "OpenAI"),
    "microsoft/VibeVoice-ASR-HF": ("MIT", "Microsoft"),
    "onnx-community/pyannote-segmentation-3.0": ("MIT", "pyannote"),
}
_SCORERS = {
    "probe": [
        Credit("Scoring", _PARAKEET, *_MODELS[_PARAKEET]),
        Credit(
            "Scoring",
            "mosscap's probe heads",
            "Fitted on audio of which part may be CC BY-NC 4.0 (non-commercial), and on CREMA-D (ODbL 1.0)",
            "LAION, Emilia, CREMA-D, Common Voice, speechocean762, LibriSpeech, FLEURS, AMI, LJSpeech, "
            "EmoDB, BanglaSER, EmoGator, Montreal Forced Aligner, DCASE 2016, ESC-10; in full in mosscap's "
            "NOTICE.md",
        ),
    ],
    "ears": [
        Credit(
            "Scoring",
            "laion/humaneness-ears-base-medium",
            "CC BY 4.0",
            "Humaneness Ears and its baseline, by LAION",
        )
    ],
    "laion": [
        Credit("Scoring", "VoiceCLAP and its heads, BUD-E-Whisper, the burst detector", "CC BY 4.0", "LAION"),
        Credit("Scoring", "laion/Empathic-Insight-Voice-Plus, and the baseline", "None declared", "LAION"),
        Credit("Scoring", "laion/vocalburst-locator", "Apache 2.0", "LAION"),
        Credit("Scoring", "laion/vocal-burst-detector-v2, with laion.burst_classes = 83", "Unknown", "LAION"),
    ],
}
_ALWAYS = [
    Credit("Finding speech", "Silero VAD", "MIT", "Silero"),
    Credit("Telling languages apart", "py3langid", "BSD 3-Clause", "Marco Lui, Adrien Barbaresi"),
    Credit("The method of captioning", "Procedural voice captions", "CC BY 4.0", "LAION"),
]


def credits_for(
    asr: AsrSettings, speakers: SpeakerSettings, scorer: str, own_heads: bool, languages: Iterable[str]
) -> list[Credit]:
    used = [("Transcription", model) for model in sorted({route(asr, code)[1] for code in languages})]
    used += [("Telling languages apart", model) for model in (*DETECTORS, _PARAKEET)]
    if speakers.detect:
        used += [
            ("Telling speakers apart", model) for model in (speakers.model, speakers.network or _PARAKEET)
        ]
    named = [
        Credit(use, "A local model" if is_local(model) else model, *_MODELS.get(model, ()))
        for use, model in used
    ]
    if own_heads:
        named.append(Credit("Scoring", "Heads fitted locally, in place of or on top of those below"))
    return [*named, *_SCORERS.get(scorer, [Credit("Scoring", scorer)]), *_ALWAYS]


def publishable(tables: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, str]]:
    """Settings as text. Any value that is more than a number, a word or a Hub name could name a folder."""
    return {table: {key: _shown(value) for key, value in values.items()} for table, values in tables.items()}


def _shown(value: object) -> str:
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if not value:
        return "unset"
    is_plain = isinstance(value, str) and (
        re.fullmatch(r"\w[\w-]*", value)
        or (re.fullmatch(r"\w[\w.-]*/[\w.-]+", value) and not is_local(value))
    )
    return str(value) if is_plain else WITHHELD


class Provenance(NamedTuple):
    """What the card says that the store does not hold."""

    version: str
    credits: list[Credit]
    settings: dict[str, dict[str, str]]
    behind: list[str]
    """The languages whose rows were made with earlier settings."""
