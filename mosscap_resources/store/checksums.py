"""Parquet files that carry a checksum of their own bytes, in their metadata."""

import io
import os
import zlib
from contextlib import suppress
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import atomic_write

_LABEL, _DIGITS = b"mosscap CRC-32 ", 8
_PARQUET_END = b"PAR1"


def write_table(path: Path, table: pl.DataFrame, metadata: dict[str, str] | None = None) -> None:
    buffer = io.BytesIO()
    table.write_parquet(buffer, metadata={**(metadata or {}), "checksum": _LABEL.decode() + "0" * _DIGITS})
    data = buffer.getvalue()
    at = data.rfind(_LABEL) + len(_LABEL)
    with atomic_write(path) as partial, partial.open("wb") as file:
        file.write(data)
        file.seek(at)
        file.write(_checksum(data, at))


def is_intact(data: bytes, *, may_lack_checksum: bool = False) -> bool:
    """The files of older formats have none, so one of those is only known to have its end."""
    if (label := data.rfind(_LABEL)) < 0:
        return may_lack_checksum and data[len(_PARQUET_END) :].endswith(_PARQUET_END)
    at = label + len(_LABEL)
    return data[at : at + _DIGITS] == _checksum(data, at)


def read_checked(path: Path, *, may_lack_checksum: bool = False) -> bytes:
    """For damage that left the file's times alone. Renewing them has the next run look at it."""
    if is_intact(data := path.read_bytes(), may_lack_checksum=may_lack_checksum):
        return data
    with suppress(OSError):
        os.utime(path)
    raise MosscapError(f"{path.resolve()} is damaged. Run again to recompute its contents.")


def _checksum(data: bytes, at: int) -> bytes:
    view = memoryview(data)
    return b"%08x" % zlib.crc32(view[at + _DIGITS :], zlib.crc32(view[:at]))
