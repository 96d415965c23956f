"""The index of a tar shard, built in one pass without unpacking. Member names are only ever labels."""

import gzip
import hashlib
import json
import tarfile
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any, TypedDict, cast

from mosscap_resources.audio import limits
from mosscap_resources.audio.storage import GZIP_MAGIC
from mosscap_resources.keys import KEY_LENGTH
from mosscap_resources.sources.formats.fields import LABEL_FIELDS, known_fields
from mosscap_resources.sources.formats.file_types import (
    HEAD_BYTES,
    FileType,
    file_type,
    starts_like_media,
    stem_of,
)
from mosscap_resources.sources.formats.notes import read_note

_CHUNK = 1 << 20
_FIELDS = {"text", "words", "speaker_count", *LABEL_FIELDS}


class Member(TypedDict):
    name: str
    offset: int
    size: int
    content_id: str
    fields: dict[str, Any]
    problem: tuple[str, str] | None


class ShardIndex(TypedDict):
    members: list[Member]
    damage: str | None


class _Guarded:
    """tarfile reads an extended header of any size into memory, and takes a broken header for the end."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell
        self.saw_end = False

    def read(self, count: int) -> bytes:
        if not 0 <= count <= max(limits.MAX_TEXT_BYTES, _CHUNK):
            raise tarfile.ReadError("a header is too large")
        data = self._file.read(count)
        self.saw_end = data == bytes(tarfile.BLOCKSIZE)
        return data


def index_shard(path: str) -> ShardIndex:
    members: list[Member] = []
    notes: dict[str, dict[str, Any]] = {}
    problems: dict[str, tuple[str, str]] = {}
    damage = None
    with Path(path).open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == GZIP_MAGIC else raw
        try:
            for info, data in _files(file):
                key, _, suffix = info.name.rpartition(".")
                if suffix.lower() in {"json", "txt"}:
                    try:
                        notes[key] = notes.get(key, {}) | _fields(info, data)
                    except (ValueError, RecursionError) as error:
                        problems[key] = "bad_sidecar", f"its .{suffix} cannot be read: {error}"
                elif member := _audio(info, data):
                    members.append(member)
        except (
            tarfile.TarError,
            gzip.BadGzipFile,
            zlib.error,
            EOFError,
            ValueError,
            RecursionError,
        ) as error:
            damage = f"the archive is cut short or damaged after {len(members)} recordings: {error}"
    for member in members:
        key = stem_of(member["name"])
        member["fields"] = notes.get(key) or notes.get(member["name"], {})
        member["problem"] = member["problem"] or problems.get(key)
    return {"members": members, "damage": damage}


def _files(file: BufferedIOBase) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Each visible member, with its data if that is stored in one piece."""
    guarded = _Guarded(file)
    with tarfile.TarFile(fileobj=cast(IO[bytes], guarded)) as archive:
        for info in archive:
            if not info.isdir() and not info.name.rpartition("/")[2].startswith("."):
                yield info, archive.extractfile(info) if info.isreg() and not info.issparse() else None
    if not guarded.saw_end:
        raise tarfile.ReadError("its end marker is missing")
    while isinstance(file, gzip.GzipFile) and file.read(_CHUNK):
        pass  # The checksum comes last.


def _audio(info: tarfile.TarInfo, data: IO[bytes] | None) -> Member | None:
    kind = file_type(info.name)
    head = data.read(HEAD_BYTES) if data and kind in {FileType.AUDIO, FileType.UNKNOWN} else b""
    if kind is not FileType.AUDIO and not starts_like_media(head):
        return None
    content, problem = hashlib.sha256(head), None
    if data is None:
        problem = "not_audio", "the member is a link, a device or a sparse file"
    elif info.size > limits.MAX_MEMBER_BYTES:
        problem = "too_large", f"the member is larger than the limit of {limits.MAX_MEMBER_BYTES >> 30} GB"
    else:
        while chunk := data.read(_CHUNK):
            content.update(chunk)
    content_id = content.hexdigest()[:KEY_LENGTH]
    return Member(
        name=info.name,
        offset=info.offset_data,
        size=info.size,
        content_id=content_id,
        fields={},
        problem=problem,
    )


def _fields(info: tarfile.TarInfo, data: IO[bytes] | None) -> dict[str, Any]:
    if data is None:
        return {}
    text = read_note("it", data, info.size)
    record = {"text": text} if info.name.lower().endswith(".txt") else json.loads(text, strict=False)
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object")
    # A start and end here are the clip's place in the recording that it was cut from.
    return {name: value for name, value in known_fields(record).items() if name in _FIELDS}
