"""Keeps what the real ASR heard in each window, so that a benchmark runs the model once."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from mosscap_resources.asr import registry
from mosscap_resources.asr.registry import AsrSettings, asr_identity, load_recognizer
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Wave, Word


def heard_once(folder: Path) -> AbstractContextManager:
    def transcribe(waves: Sequence[Wave], language: str) -> list[list[Word]]:
        models = AsrSettings(), ComputeSettings(), language
        key_inputs = repr((asr_identity(*models), language)).encode()
        paths = [folder / hashlib.sha256(key_inputs + wave.tobytes()).hexdigest() for wave in waves]
        if new := {path: wave for path, wave in zip(paths, waves, strict=True) if not path.exists()}:
            heard = load_recognizer(*models).transcribe(list(new.values()), language)
            for path, words in zip(new, heard, strict=True):
                path.write_text(json.dumps([astuple(word) for word in words]))
        return [[Word(*word) for word in json.loads(path.read_text())] for path in paths]

    folder.mkdir(parents=True, exist_ok=True)
    return patch.object(registry, "load_recognizer", lambda *_: SimpleNamespace(transcribe=transcribe))
