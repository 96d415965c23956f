"""Content keys: equal inputs give equal keys in every process and on every machine."""

import hashlib
import json
from pathlib import Path

from pydantic import BaseModel

from mosscap_resources.errors import MosscapError

KEY_LENGTH = 20


def digest(*parts: object) -> str:
    """A key for any JSON-like values and settings sections."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:KEY_LENGTH]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:KEY_LENGTH]
    except OSError as error:
        raise MosscapError(f"{path} cannot be read: {error.strerror}") from error


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(f"{type(value).__name__} cannot be part of a key")
