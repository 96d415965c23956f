"""LAION's published "average voice". Its repository states no licence, so mosscap does not ship a copy."""

import hashlib
import http.client
import urllib.request
from pathlib import Path

from platformdirs import user_cache_path

from mosscap_resources.errors import MosscapError
from mosscap_resources.files import replacing

FILE_NAME = "baseline_stats.json"
COMMIT = "042cab6a0b84590083566e6162016735225fd0c8"
URL = f"https://raw.githubusercontent.com/LAION-AI/procedural-voice-captions/{COMMIT}/{FILE_NAME}"
SHA256 = "08e90aed289043afa3ff1d30b8c1c8b5b657813a8b49be43450c2273390a52c8"
TIMEOUT_S = 30
_WAY_OUT = "Set laion.baseline_file to a copy of it, or choose another baseline.source."


def published_baseline(model_folder: str) -> Path:
    """The copy in the model folder, else the pinned download."""
    if model_folder and (beside_models := Path(model_folder) / FILE_NAME).is_file():
        if not _is_published(beside_models.read_bytes()):
            raise MosscapError(
                f"{beside_models} is not LAION's published baseline. To use it, set laion.baseline_file."
            )
        return beside_models
    cached = user_cache_path("mosscap") / "laion" / COMMIT / FILE_NAME
    if not (cached.is_file() and _is_published(cached.read_bytes())):
        _download(cached)
    return cached


def _download(path: Path) -> None:
    try:
        with urllib.request.urlopen(URL, timeout=TIMEOUT_S) as response:
            content = response.read()
        if not _is_published(content):
            raise MosscapError(f"{URL} did not return LAION's baseline: its SHA-256 differs. {_WAY_OUT}")
        with replacing(path) as partial:
            partial.write_bytes(content)
    except (OSError, http.client.HTTPException) as error:
        raise MosscapError(f"LAION's baseline cannot be fetched from {URL}: {error}. {_WAY_OUT}") from error


def _is_published(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256
