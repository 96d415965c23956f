"""What earlier scans read, kept by each file's size, times and inode so that it is not read again."""

import json
import os
import time
from pathlib import Path
from typing import Any

from mosscap_resources.sources.formats.fields import POSITION_FIELDS
from mosscap_resources.sources.formats.file_types import HEAD_BYTES, starts_like_media
from mosscap_resources.sources.formats.parquet import read_parquet
from mosscap_resources.sources.formats.shards import read_tar
from mosscap_resources.sources.formats.table import (
    ArchiveMember,
    FormatReader,
    ManifestTable,
    RawRow,
    read_table,
)
from mosscap_resources.system.files import local_path, write_text
from mosscap_resources.system.hashing import digest, file_digest

ARCHIVE_READERS: tuple[FormatReader, ...] = (read_parquet, read_tar)
"""The readers of formats that hold the recordings themselves."""

_FORMAT = 1
_TABLE_FORMAT = 4
SAVE_EVERY_SECONDS = 30
_SPARE_ENTRIES = 100_000


class ScanCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "content-ids.json"
        stored = _load(self._path)
        self._ids: dict[str, str] = stored.get("ids", {})
        self.gave_audio: set[str] = set(stored.get("gave_audio", ()))
        """Manifests and links that once led to audio. When one stops, a drive is probably unmounted."""
        self._stored_gave_audio = set(self.gave_audio)
        self._used: set[str] = set()
        self._changed = False
        self._saved_at = time.monotonic()

    def content_id(self, path: str, stat: os.stat_result, if_media: bool = False) -> str:
        """With `if_media`, a file that does not start like audio or video gives "" and is read no further."""
        key = _version(path, stat)
        self._used.add(key)
        known = self._ids.get(key)
        if known is None or not (known or if_media):
            known = self._ids[key] = "" if if_media and not _is_media(path) else file_digest(Path(path))
            self._changed = True
            if time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
                self.save()
        return known

    def knows(self, path: str, stat: os.stat_result) -> bool:
        return _version(path, stat) in self._ids

    def archive(self, path: str, stat: os.stat_result) -> ManifestTable:
        """An archive's index. Each is cached in its own file, since a corpus has too many members for one."""
        store = self._index_file(path, stat)
        stored, version = _load(store), f"{_TABLE_FORMAT}:{_version(path, stat)}"
        if stored.get("version") != version:
            table = read_table(path, ARCHIVE_READERS)
            table.drop_fields(POSITION_FIELDS)
            index = {"rows": table.rows, "notes": table.warnings(), "damage": table.damage}
            text = json.dumps({"format": _FORMAT, "version": version, **index}, default=str)
            write_text(store, text)
            stored = json.loads(text)
        rows = [RawRow._make([*values, ArchiveMember(*member)]) for *values, member in stored["rows"]]
        return ManifestTable(rows, notes=stored["notes"], damage=stored["damage"])

    def _index_file(self, path: str, stat: os.stat_result) -> Path:
        return self._folder / "shards" / f"{digest(Path(path).name, stat.st_ino or path)}.json"

    def keep_only(self, content_ids: set[str], archives: set[str]) -> None:
        """The rest hold the names and transcripts of files that are no inputs any more."""
        paths = (path for path in map(local_path, archives) if path.exists())
        kept = {self._index_file(str(path), path.stat()) for path in paths}
        for index in set((self._folder / "shards").glob("*.json")) - kept:
            index.unlink()
        ids = {key: value for key, value in self._ids.items() if value in content_ids}
        self._ids, self._changed = ids, ids != self._ids
        self.save()

    def prune(self) -> None:
        if len(self._ids) > len(self._used) + _SPARE_ENTRIES:
            self._ids = {key: value for key, value in self._ids.items() if key in self._used}
            self._changed = True

    def save(self) -> None:
        if self._changed or self.gave_audio != self._stored_gave_audio:
            stored = {"format": _FORMAT, "ids": self._ids, "gave_audio": sorted(self.gave_audio)}
            write_text(self._path, json.dumps(stored))
        self._changed, self._saved_at = False, time.monotonic()


def _version(path: str, stat: os.stat_result) -> str:
    # Without the folder, so that renaming one costs nothing; some network drives report no inodes.
    identity = f"{stat.st_ino}:{path.rpartition(os.sep)[2]}" if stat.st_ino else path
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{identity}"


def _is_media(path: str) -> bool:
    with Path(path).open("rb") as file:
        return starts_like_media(file.read(HEAD_BYTES))


def _load(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) and stored.get("format") == _FORMAT else {}
