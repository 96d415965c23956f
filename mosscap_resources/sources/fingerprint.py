"""A cheap fingerprint of the inputs, for noticing that they changed."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH116, PTH117

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from mosscap_resources.errors import MosscapError
from mosscap_resources.sources.formats.file_types import FileType
from mosscap_resources.sources.formats.kaldi import kaldi_files
from mosscap_resources.sources.formats.lhotse import lhotse_files
from mosscap_resources.sources.inventory import may_be_manifest
from mosscap_resources.sources.manifest import read_manifest
from mosscap_resources.sources.sidecars import SidecarIndex
from mosscap_resources.sources.walk import FoundFile, OutputFolders, find_files
from mosscap_resources.system.files import FileVersion, file_version
from mosscap_resources.system.hashing import KEY_LENGTH


def fingerprint_inputs(inputs: Sequence[str], exclude: Sequence[Path]) -> tuple[str, float]:
    """The fingerprint, and when the newest file changed. Manifests that lie among recordings are not read."""
    outputs, index = OutputFolders(exclude), SidecarIndex()
    stats: dict[str, os.stat_result | None] = {}
    for given in inputs:
        files = [file for file in find_files(given, outputs) if file.kind is not FileType.OTHER_LABELS]
        stats |= {file.path: file.stat for file in files}
        audio = [file.path for file in files if file.kind is FileType.AUDIO or file.root is None]
        if not any(file.kind is FileType.AUDIO for file in files):
            audio += [path for file in files for path in _referenced_files(file)]
        sidecars = [sidecar.path for path in audio for sidecar in index.find(path)]
        for path in {*audio, *sidecars} - stats.keys():
            with suppress(OSError, ValueError):
                stats[path] = os.stat(path)
    fingerprint, newest, now = hashlib.sha256(), 0.0, time.time()
    for path, stat in sorted(stats.items()):
        if stat:
            fingerprint.update(ascii((path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
            # Copies often keep the original's mtime, which may even lie in the future.
            newest = max(newest, min(stat.st_ctime, now), stat.st_mtime if stat.st_mtime <= now else 0)
    return fingerprint.hexdigest()[:KEY_LENGTH], newest


def _referenced_files(file: FoundFile) -> Iterator[str]:
    with suppress(OSError):
        if file.stat and may_be_manifest(file, is_sidecar=False):
            others = (*kaldi_files(file.path).values(), *lhotse_files(file.path))
            yield from others
            yield from _audio_paths(file.path, tuple(map(file_version, (file.path, *others))))


@lru_cache(maxsize=16)
def _audio_paths(manifest: str, versions: tuple[FileVersion, ...]) -> tuple[str, ...]:
    with suppress(MosscapError):
        return tuple({row.path for row in read_manifest(manifest).rows if os.path.isabs(row.path)})
    return ()
