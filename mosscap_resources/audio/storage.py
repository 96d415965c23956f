"""A recording's bytes, whether they are a file or a member of a plain or gzipped tar."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from mosscap_resources.errors import BadRecording
from mosscap_resources.files import FileVersion, file_version, local_path
from mosscap_resources.records import AudioRef

GZIP_MAGIC = b"\x1f\x8b"

_PIECE_BYTES = 4 << 20
_PIECES_KEPT = 8


class RecordingBytes:
    """A read-only file for FFmpeg that shows one recording and nothing around it."""

    def __init__(self, read: Callable[[int, int], bytes], start: int, size: int, suffix: str) -> None:
        self._read = read
        self._start = start
        self._position = 0
        self.size = size
        # Formats without a header are known by their extension. FFmpeg sees no more of the path.
        self.name = "recording" + (suffix if re.fullmatch(r"\.[A-Za-z0-9]+", suffix) else "")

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

    def __init__(self, path: str) -> None:
        from indexed_gzip import IndexedGzipFile

        self._file = IndexedGzipFile(
            fileobj=local_path(path).open("rb"),  # Closes when the archive leaves the cache.
            spacing=_PIECE_BYTES // 2,
            readbuf_size=1 << 18,
            buffer_size=1 << 12,
        )
        self._lock = threading.Lock()
        # Neighbouring members share a piece, and two threads at different places each keep theirs.
        self._pieces: dict[int, bytes] = {}

    def read(self, position: int, count: int) -> bytes:
        first, skipped = divmod(position, _PIECE_BYTES)
        with self._lock:
            data = self._piece(first)[skipped : skipped + count]
        return data + self.read(position + len(data), count - len(data)) if 0 < len(data) < count else data

    def _piece(self, number: int) -> bytes:
        piece = self._pieces.pop(number, None)
        if piece is None:
            self._file.seek(number * _PIECE_BYTES)
            piece = self._file.read(_PIECE_BYTES)
        self._pieces[number] = piece
        if len(self._pieces) > _PIECES_KEPT:
            del self._pieces[next(iter(self._pieces))]
        return piece


@lru_cache(maxsize=2)
def _gzip_archive(version: FileVersion, process_id: int) -> _GzipArchive:
    return _GzipArchive(version[0])


@contextmanager
def read_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadRecording("unreadable", f"the file cannot be read: {error.strerror or error}") from error


@contextmanager
def open_bytes(ref: AudioRef) -> Iterator[RecordingBytes]:
    path = local_path(ref.path)
    with read_errors():
        if not path.is_file():
            raise BadRecording("unreadable", "there is no such file")
        with path.open("rb", buffering=0) as file:

            def read(position: int, count: int) -> bytes:
                file.seek(position)
                return file.read(count)

            if ref.member_offset is None:
                yield RecordingBytes(read, 0, os.fstat(file.fileno()).st_size, path.suffix)
            elif read(0, 2) == GZIP_MAGIC:
                archive = _gzip_archive(file_version(ref.path), os.getpid())
                yield RecordingBytes(archive.read, ref.member_offset, ref.member_size or 0, "")
            else:
                yield RecordingBytes(read, ref.member_offset, ref.member_size or 0, "")
