import json
import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest
from pydantic import ValidationError

from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL
from mosscap_resources.asr.registry import (
    BACKENDS,
    AsrSettings,
    asr_identity,
    detector_identity,
    load_recognizer,
    prepare_asr,
    route,
)
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.inference.checkpoint import FILES
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Word

TURBO = ("whisper", "openai/whisper-large-v3-turbo")


@pytest.mark.parametrize(
    ("settings", "language", "expected"),
    [
        ({}, "de", ("parakeet", DEFAULT_MODEL)),
        ({}, "ja", TURBO),
        ({"backend": "whisper"}, "de", TURBO),
        ({"backend": "whisper", "model": "a/b"}, "ja", ("whisper", "a/b")),
        ({"backend": "nemo", "model": "a/b"}, "en", ("nemo", "a/b")),
        ({"backend": "nemo"}, "zh", TURBO),
        ({"backend": "nemo", "model": "a/b", "languages": ["Japanese"]}, "ja", ("nemo", "a/b")),
        ({"backend": "nemo", "model": "a/b", "languages": ["Japanese"]}, "en", TURBO),
        ({"backend": "vibevoice", "model": "a/b"}, "zh", ("vibevoice", "a/b")),
    ],
)
def test_routing(settings, language, expected):
    assert route(AsrSettings(**settings), language) == expected


class ToyRecognizer:
    def __init__(self, model, compute):
        self._model = model

    def transcribe(self, waves, language):
        return [[Word(f"{self._model} in {language}", 0, len(wave) / 16_000)] for wave in waves]


def test_a_new_back_end_is_one_module_and_one_line(monkeypatch):
    prepared = []
    toy = ModuleType("toy")
    toy.VERSION, toy.DEFAULT_MODEL, toy.REVISIONS, toy.LANGUAGES = 1, "toy/small", {}, frozenset({"en"})
    toy.prepare, toy.load = prepared.append, ToyRecognizer
    with pytest.raises(ValidationError, match="one of 'parakeet', 'whisper'"):
        AsrSettings(backend="toy")

    monkeypatch.setitem(BACKENDS, "toy", toy)
    asr, compute = AsrSettings(backend="toy"), ComputeSettings()

    prepare_asr(asr, ["en", "en"])
    assert prepared == ["toy/small"]
    recognizer = load_recognizer(asr, compute, "en")
    assert recognizer.transcribe([np.ones(8_000, np.float32)], "en") == [[Word("toy/small in en", 0, 0.5)]]
    assert load_recognizer(asr, compute, "en") is recognizer
    assert route(asr, "de") == TURBO
    identities = {asr_identity(asr, compute, "en")}
    for name, value in ("VERSION", 2), ("REVISIONS", {"toy/small": "abc"}):
        setattr(toy, name, value)
        identities.add(asr_identity(asr, compute, "en"))
    assert len(identities) == 3


@pytest.mark.parametrize(
    ("backend", "language", "identity"),
    [
        ("parakeet", "en", "a3aa5b7e988072b38020"),
        ("parakeet", "ja", "de63e5b53d1c456ddc76"),
        ("whisper", "en", "de63e5b53d1c456ddc76"),
        ("nemo", "en", "5ab05c81f4f29ef2cb34"),
        ("vibevoice", "ja", "c1a2aaa1dcd5787b6de5"),
    ],
)
def test_existing_projects_are_not_transcribed_again(backend, language, identity):
    assert asr_identity(AsrSettings(backend=backend), ComputeSettings(), language) == identity


def test_nor_are_their_languages_detected_again():
    assert detector_identity() == "d5eaa566080f9b0cbaef"


def test_importing_the_registry_loads_no_model_library():
    heavy = {"onnx", "onnxruntime", "torch", "transformers", "tokenizers", "dagster", "duckdb", "polars"}
    script = f"import sys, mosscap_resources.asr.registry; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_an_unknown_language_in_the_settings_is_refused():
    with pytest.raises(ValidationError, match="Klingon"):
        AsrSettings(languages=["Klingon"])


def test_identity_changes_only_with_what_transcribes_the_language():
    def identity(language="en", asr=None, **compute):
        return asr_identity(asr or AsrSettings(), ComputeSettings(**compute), language)

    small = AsrSettings(whisper_model="openai/whisper-small")
    assert identity() == identity(device="cuda:3", threads=7, batch_seconds=5) == identity(asr=small)
    assert len({identity(), identity(precision="float32"), identity("ja"), identity("ja", small)}) == 4


@pytest.mark.parametrize(
    ("model_type", "message"),
    [("whisper", "describes a whisper model"), ("parakeet_tdt", "model.safetensors")],
)
def test_a_wrong_or_damaged_model_is_refused_before_any_work(tmp_path, model_type, message):
    for name in FILES:
        (tmp_path / name).write_text(json.dumps({"model_type": model_type}))
    with pytest.raises(MosscapError, match=message):
        prepare_asr(AsrSettings(model=str(tmp_path)), ["en"])


@pytest.mark.models
def test_a_language_that_no_model_knows_rejects_only_its_recordings():
    asr = AsrSettings(whisper_model="openai/whisper-base")
    prepare_asr(asr, ["yue"])
    with pytest.raises(BadRecording) as raised:
        load_recognizer(asr, ComputeSettings(), "yue")
    assert raised.value.reason == "unsupported_language"


@pytest.mark.models
def test_the_default_cpu_path_imports_no_torch():
    script = """
import sys, numpy
from mosscap_resources.asr import language_id, registry
from mosscap_resources.asr.parakeet.backend import load_encoder
load_encoder(registry.ComputeSettings(device="cpu")).layer_states([numpy.ones(16000, "f")], [0])
print({"torch", "transformers", "librosa"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
