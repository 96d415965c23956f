"""Recordings inside a Parquet file, as Hugging Face stores them. No row group is ever held whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mosscap_resources.errors import BadRecording
from mosscap_resources.rejections import RejectionReason

_BATCH_BYTES = 4 << 20
_KEPT_BYTES = 32 << 20
_MAX_CURSORS = (os.cpu_count() or 1) + 2
_AUDIO_WORDS = ("audio", "wav", "flac", "mp3", "opus", "ogg", "speech", "sound", "voice")


@contextmanager
def _arrow_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        if getattr(error, "errno", None):  # Arrow's own OSErrors are about the content, and have no number.
            raise
        raise BadRecording(RejectionReason.DAMAGED, " ".join(str(error).split())) from error


def open_parquet(path: Path) -> pq.ParquetFile:
    """Raises BadRecording, as reading does, where the file is damaged."""
    with _arrow_errors():
        # Without these options, a row group's whole column is read before its first row is given.
        return pq.ParquetFile(pa.OSFile(os.fsencode(path)), buffer_size=1 << 20, pre_buffer=False)


def audio_column(file: pq.ParquetFile) -> str | None:
    """The dotted name of the column that holds the recordings' bytes."""
    binary = [
        column.path
        for at, column in enumerate(file.schema)
        if (column.physical_type, column.logical_type.type) == ("BYTE_ARRAY", "NONE") and _is_filled(file, at)
    ]
    for word in _AUDIO_WORDS:
        if names := [name for name in binary if word in name.lower()]:
            return str(min(names, key=len))
    return next((name for name in binary if name.endswith(".bytes") and "image" not in name.lower()), None)


def _is_filled(file: pq.ParquetFile, column: int) -> bool:
    """A data set of local files has the same column, with only their paths."""
    chunks = (file.metadata.row_group(group).column(column) for group in range(file.num_row_groups))
    return any(not chunk.statistics or chunk.statistics.null_count != chunk.num_values for chunk in chunks)


def group_rows(file: pq.ParquetFile, group: int, columns: list[str]) -> Iterator[dict[str, object]]:
    about = file.metadata.row_group(group)
    size = min(max(1, _BATCH_BYTES * about.num_rows // max(1, about.total_byte_size)), 1000)
    with _arrow_errors():
        batches = iter(file.iter_batches(size, row_groups=[group], columns=columns, use_threads=False))

    # Nothing is yielded inside `_damage`: a reader that is left open is closed after Arrow is gone.
    def next_rows() -> list[dict[str, object]] | None:
        with _arrow_errors():
            batch = next(batches, None)
            return None if batch is None else batch.to_pylist()

    for rows in iter(next_rows, None):
        yield from rows


def value_at(row: object, column: str) -> object:
    """What a row holds under a dotted name."""
    for name in (column,) if isinstance(row, dict) and column in row else column.split("."):
        row = row.get(name) if isinstance(row, dict) else None
    return row


class ParquetAudio:
    """Rows can only be reached from their group's start, so a read goes on from an earlier one."""

    def __init__(self, path: Path) -> None:
        self._file = open_parquet(path)
        self._column = audio_column(self._file) or ""
        self._lock = threading.Lock()
        self._recent: dict[int, bytes] = {}
        self._recent_bytes = 0
        self._cursors: dict[range, Iterator[dict[str, object]]] = {}
        """By the rows that each has still to give. Shards that are under way together each need one."""

    def read(self, row: int) -> bytes:
        with self._lock:
            if row not in self._recent:
                ahead, rows = self._cursor_before(row)
                for number, values in zip(range(ahead.start, row + 1), rows, strict=False):
                    data = value_at(values, self._column)
                    self._keep(number, data if isinstance(data, bytes) else b"")
                if rest := range(row + 1, ahead.stop):
                    self._cursors[rest] = rows
                if len(self._cursors) > _MAX_CURSORS:
                    del self._cursors[next(iter(self._cursors))]
            return self._recent.get(row, b"")

    def _cursor_before(self, row: int) -> tuple[range, Iterator[dict[str, object]]]:
        if nearest := min((ahead for ahead in self._cursors if row in ahead), key=len, default=None):
            return nearest, self._cursors.pop(nearest)
        rows = range(0)
        for group in range(self._file.num_row_groups):
            rows = range(rows.stop, rows.stop + self._file.metadata.row_group(group).num_rows)
            if row in rows:
                return rows, group_rows(self._file, group, [self._column])
        raise BadRecording(RejectionReason.NO_SAMPLES, f"the file has no row {row}")

    def _keep(self, row: int, data: bytes) -> None:
        """Threads ask slightly out of order."""
        self._recent_bytes += len(data) - len(self._recent.pop(row, b""))
        self._recent[row] = data
        while self._recent_bytes > _KEPT_BYTES and len(self._recent) > 2:
            self._recent_bytes -= len(self._recent.pop(next(iter(self._recent))))
