"""Baselines from LAION's captioner. Its repository states no licence, so mosscap ships no copy."""

import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import atomic_write

REPOSITORY = "https://raw.githubusercontent.com/LAION-AI/procedural-voice-captions"
TIMEOUT_S = 30


def baseline_cache() -> Path:
    return user_cache_path("mosscap") / "laion"


def download_baseline(commit: str, name: str, is_right: Callable[[bytes], bool], setting: str) -> Path:
    """The file as it is at `commit`, fetched once. `setting` is where a user can name a copy instead."""
    path, url = baseline_cache() / commit / name, f"{REPOSITORY}/{commit}/{name}"
    if path.is_file() and is_right(path.read_bytes()):
        return path
    way_out = f'Set {setting} to a copy of it, or choose another baseline.source, such as "corpus".'
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
            content = response.read()
        if not is_right(content):
            raise MosscapError(f"{url} did not return LAION's baseline, but something else. {way_out}")
        with atomic_write(path) as partial:
            partial.write_bytes(content)
    except (OSError, http.client.HTTPException) as error:
        raise MosscapError(f"LAION's baseline cannot be fetched from {url}: {error}. {way_out}") from error
    return path
