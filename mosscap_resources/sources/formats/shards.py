"""The index of a tar shard, built in one pass without unpacking. Member names are never used as paths."""

import gzip
import hashlib
import json
import tarfile
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any, cast

from mosscap_resources.audio import limits
from mosscap_resources.audio.reading.storage import GZIP_MAGIC
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.file_types import (
    HEAD_BYTES,
    LABEL_TYPES,
    FileType,
    file_type,
    starts_like_media,
    stem_of,
)
from mosscap_resources.sources.formats.table import (
    ArchiveMember,
    FormatError,
    InputFile,
    ManifestTable,
    RawRow,
    decode_text,
)
from mosscap_resources.system.files import printable_path
from mosscap_resources.system.hashing import KEY_LENGTH

_CHUNK = 1 << 20
_MAX_NOTES = 3
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError)


class _GuardedTarStream:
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


def read_tar(file: InputFile) -> ManifestTable:
    table = ManifestTable()
    labels: dict[str, dict[str, Any]] = {}
    problems: dict[str, str] = {}
    with Path(file.path).open("rb") as raw:
        try:
            for info, data in _files(gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == GZIP_MAGIC else raw):
                key, _, suffix = info.name.rpartition(".")
                if suffix.lower() in {"json", "txt", "lab"} and data:
                    try:
                        labels[key] = labels.get(key, {}) | table.extract_fields(_record(info, data))
                    except (ValueError, RecursionError, FormatError) as error:
                        problems[key] = f"its .{suffix} cannot be read: {getattr(error, 'cause', error)}"
                elif row := _audio(info, data):
                    table.rows.append(row)
                elif file_type(info.name) in LABEL_TYPES and len(table.notes) < _MAX_NOTES:
                    table.notes.append(
                        f"{printable_path(info.name)} is not read inside an archive; unpack it"
                    )
        except _DAMAGE as error:
            table.damage = f"the archive is cut short or damaged after {len(table.rows)} recordings: {error}"
    for at, row in enumerate(table.rows):
        name = row.member.name if row.member else ""
        row.fields.update(labels.get(stem_of(name)) or labels.get(name, {}))
        if not row.problem and stem_of(name) in problems:
            table.rows[at] = row._replace(problem=problems[stem_of(name)], reason=RejectionReason.BAD_SIDECAR)
    names = {key for row in table.rows if row.member for key in (row.member.name, stem_of(row.member.name))}
    if stray := [key for key in labels if key not in names]:
        table.notes.append(
            f"{len(stray):,} texts have no recording of their name, such as {printable_path(stray[0])}"
        )
    return table


def _files(file: BufferedIOBase) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Each visible member, with its data if that is stored in one piece."""
    guarded = _GuardedTarStream(file)
    with tarfile.TarFile(fileobj=cast(IO[bytes], guarded)) as archive:
        for info in archive:
            if not info.isdir() and not info.name.rpartition("/")[2].startswith("."):
                yield info, archive.extractfile(info) if info.isreg() and not info.issparse() else None
    if not guarded.saw_end:
        raise tarfile.ReadError("its end marker is missing")
    while isinstance(file, gzip.GzipFile) and file.read(_CHUNK):
        pass  # The checksum comes last.


def _audio(info: tarfile.TarInfo, data: IO[bytes] | None) -> RawRow | None:
    kind = file_type(info.name)
    head = data.read(HEAD_BYTES) if data and kind in {FileType.AUDIO, FileType.UNKNOWN} else b""
    if kind is not FileType.AUDIO and not starts_like_media(head):
        return None
    content, problem, reason = hashlib.sha256(head), None, RejectionReason.NOT_AUDIO
    if data is None:
        problem = "the member is a link, a device or a sparse file"
    elif info.size > limits.MAX_MEMBER_BYTES:
        problem = f"the member is larger than the limit of {limits.MAX_MEMBER_BYTES >> 30} GB"
        reason = RejectionReason.TOO_LARGE
    else:
        while chunk := data.read(_CHUNK):
            content.update(chunk)
    member = ArchiveMember(info.name, info.offset_data, info.size, content.hexdigest()[:KEY_LENGTH])
    return RawRow(0, {}, problem, reason, member)


def _record(info: tarfile.TarInfo, data: IO[bytes]) -> dict[str, Any]:
    text = decode_text(info.name, data, info.size)
    record = json.loads(text, strict=False) if info.name.lower().endswith(".json") else {"text": text}
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object")
    return record
