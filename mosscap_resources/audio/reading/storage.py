"""A recording's bytes, whether they are a file, a member of a plain or gzipped tar, or a Parquet row."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar, cast

from mosscap_resources.errors import BadRecording
from mosscap_resources.records import AudioRef
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.files import FileVersion, file_version, local_path

GZIP_MAGIC = b"\x1f\x8b"

_PIECE_BYTES = 4 << 20
_PIECES_KEPT = 8
_RETRY_WAITS_S = (0.02, 0.2)

_ARCHIVE_CACHE: ContextVar[Callable[..., object]] = ContextVar("kept archives")
_OPENING = threading.Lock()

T = TypeVar("T")
ReadAt = Callable[[int, int], bytes]
"""Reads a number of bytes at a position: `read(position, count)`."""


class RecordingBytes:
    """A read-only file for FFmpeg that shows one recording and nothing around it."""

    def __init__(self, read: ReadAt, start: int, size: int, suffix: str) -> None:
        self._read = read
        self._start = start
        self._position = 0
        self.size = size
        # Formats without a header are known by their extension. FFmpeg sees no more of the path.
        self.name = "recording" + (suffix if re.fullmatch(r"\.[A-Za-z0-9]+", suffix) else "")

    def resume(self, reopened: Self) -> None:
        """Go on reading through another opening of the same file."""
        self._read = reopened._read

    def read_at(self, position: int, count: int) -> bytes:
        count = min(count, self.size - position)
        return self._read(self._start + position, count) if count > 0 and position >= 0 else b""

    def read(self, count: int) -> bytes:
        data = self.read_at(self._position, count)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position


class _GzipArchive:
    """Random access through restart points, gathered as the archive is read and kept between members."""

    def __init__(self, path: Path) -> None:
        from indexed_gzip import IndexedGzipFile

        file = IndexedGzipFile(
            fileobj=path.open("rb"),  # Closes when the archive leaves the cache.
            spacing=_PIECE_BYTES // 2,
            readbuf_size=1 << 18,
            buffer_size=1 << 12,
        )

        # Neighbouring members share a piece, and two threads at different places each keep theirs.
        @lru_cache(maxsize=_PIECES_KEPT)
        def piece(number: int) -> bytes:
            file.seek(number * _PIECE_BYTES)
            return file.read(_PIECE_BYTES)

        self._piece, self._lock = piece, threading.Lock()

    def read(self, position: int, count: int) -> bytes:
        first, skipped = divmod(position, _PIECE_BYTES)
        with self._lock:
            data = self._piece(first)[skipped : skipped + count]
        return data + self.read(position + len(data), count - len(data)) if 0 < len(data) < count else data


def keep_own_archives() -> None:
    """Give the caller, and the threads that it starts, their own cache of open archives.

    A reopened archive is read from its start again, so work on other archives must not evict it.
    """
    _ARCHIVE_CACHE.set(lru_cache(maxsize=2)(_opened))


def _archive(kind: Callable[[Path], T], path: str) -> T:
    if not _ARCHIVE_CACHE.get(None):
        keep_own_archives()
    with _OPENING:
        return cast(T, _ARCHIVE_CACHE.get()(kind, file_version(path), os.getpid()))


@lru_cache(maxsize=2)
def _opened(kind: Callable[[Path], object], version: FileVersion, process_id: int) -> object:
    return kind(local_path(version[0]))


@contextmanager
def read_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadRecording(
            RejectionReason.UNREADABLE, f"the file cannot be read: {error.strerror or error}"
        ) from error


@contextmanager
def open_bytes(ref: AudioRef) -> Iterator[RecordingBytes]:
    """FFmpeg would take a failed read for damage or for the end, so it is raised over whatever followed."""
    failures: list[OSError] = []
    with read_errors(), ExitStack() as stack:
        read, start, size = _with_retries(lambda: _source(ref, stack))

        def guarded(position: int, count: int) -> bytes:
            try:
                return b"" if failures else _with_retries(lambda: read(position, count))
            except OSError as error:
                failures.append(error)
                return b""

        suffix = local_path(ref.path).suffix if ref.member_offset is None else ""
        try:
            yield RecordingBytes(guarded, start, size, suffix)
        finally:
            if failures:
                raise failures[0]


def _source(ref: AudioRef, stack: ExitStack) -> tuple[ReadAt, int, int]:
    """How to read, where the recording starts, and its size."""
    path = local_path(ref.path)
    if not path.is_file():
        raise BadRecording(RejectionReason.UNREADABLE, "there is no such file")
    if ref.member_offset is not None and path.suffix.lower() == ".parquet":
        from mosscap_resources.audio.reading.parquet import ParquetAudio

        data = _archive(ParquetAudio, ref.path).read(ref.member_offset)
        return lambda position, count: data[position : position + count], 0, len(data)
    file = stack.enter_context(path.open("rb", buffering=0))

    def read(position: int, count: int) -> bytes:
        file.seek(position)
        return file.read(count)

    if ref.member_offset is None:
        return read, 0, os.fstat(file.fileno()).st_size
    if read(0, 2) == GZIP_MAGIC:
        return _archive(_GzipArchive, ref.path).read, ref.member_offset, ref.member_size or 0
    return read, ref.member_offset, ref.member_size or 0


def _with_retries(attempt: Callable[[], T]) -> T:
    for wait_s in _RETRY_WAITS_S:
        try:
            return attempt()
        except OSError:
            time.sleep(wait_s)
    return attempt()
