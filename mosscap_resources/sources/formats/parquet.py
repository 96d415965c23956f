"""Parquet: Hugging Face's files with the audio inside, or a manifest that names it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mosscap_resources.errors import BadRecording
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.columns import columns_of, field_of
from mosscap_resources.sources.formats.table import (
    ArchiveMember,
    FormatError,
    InputFile,
    ManifestTable,
    NoLabelsError,
    RawRow,
)
from mosscap_resources.system.hashing import KEY_LENGTH

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_NESTED_LABELS = ("json", "metadata", "meta")
"""A tar shard that was converted, as Emilia's are on the Hub, has each member's JSON in one column."""


def holds_audio(path: str) -> bool:
    """From the footer alone. A file without one is taken for a shard that was cut short."""
    from mosscap_resources.audio.reading.parquet import audio_column, open_parquet

    try:
        with open_parquet(Path(path)) as file:
            return audio_column(file) is not None
    except (BadRecording, OSError):
        return True


def read_parquet(file: InputFile) -> ManifestTable | None:
    if not file.name.endswith(".parquet"):
        return None
    from mosscap_resources.audio.reading.parquet import audio_column, open_parquet

    table = ManifestTable()
    try:
        with open_parquet(Path(file.path)) as parquet:
            if column := audio_column(parquet):
                table.rows.extend(_members(table, parquet, column))
            else:
                _require_paths(file, parquet)
                rows = enumerate(_records(table, parquet, []), 1)
                table.rows.extend(RawRow(number, table.extract_fields(record)) for number, record in rows)
    except BadRecording as error:
        table.damage = f"the file is cut short or damaged after {len(table.rows)} recordings: {error}"
    return table


def _require_paths(file: InputFile, parquet: "ParquetFile") -> None:
    if any(".array." in column.path for column in parquet.schema):
        cause = "its audio is stored as lists of samples. Save it again after cast_column('audio', Audio())."
        raise FormatError(file.path, None, cause)
    if "audio" not in columns_of(parquet.schema_arrow.names):
        raise NoLabelsError(file.path, None, "no column holds audio or is named audio.")


def _members(table: ManifestTable, parquet: "ParquetFile", column: str) -> Iterator[RawRow]:
    from mosscap_resources.audio.reading.parquet import value_at

    holder = column if column in parquet.schema_arrow.names else column.partition(".")[0]
    for number, record in enumerate(_records(table, parquet, [holder])):
        data, path = value_at(record, column), value_at(record.pop(holder), "path")
        fields = table.extract_fields(record)
        name = str(path or fields.pop("audio", "")).replace("\\", "/").rpartition("/")[2]
        data = data if isinstance(data, bytes) else b""
        content_id = hashlib.sha256(data).hexdigest()[:KEY_LENGTH]
        member = ArchiveMember(f"{number}/{name}".rstrip("/"), number, len(data), content_id)
        yield RawRow(
            number, fields, None if data else "the row holds no audio", RejectionReason.MISSING_AUDIO, member
        )


def _records(table: ManifestTable, parquet: "ParquetFile", wanted: list[str]) -> Iterator[dict[str, Any]]:
    """Unknown columns of lists or bytes may be huge, and are only named."""
    from mosscap_resources.audio.reading.parquet import group_rows

    for column in parquet.schema_arrow:
        if column.name in wanted:
            continue
        if (
            field_of(column.name)
            or column.name in _NESTED_LABELS
            or not (column.type.num_fields or "binary" in str(column.type))
        ):
            wanted = [*wanted, column.name]
        else:
            table.columns[column.name] = None
    classes = _class_names(parquet)
    for group in range(parquet.num_row_groups):
        for record in group_rows(parquet, group, wanted):
            yield _flattened(record) | {name: names.get(record.get(name)) for name, names in classes.items()}


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    for name in _NESTED_LABELS:
        with suppress(ValueError, RecursionError):
            nested = json.loads(record[name]) if isinstance(record.get(name), str) else record.get(name)
            if isinstance(nested, dict):
                record = nested | {key: value for key, value in record.items() if key != name}
    return record


def _class_names(parquet: "ParquetFile") -> dict[str, dict[object, str]]:
    """A ClassLabel column holds numbers, and the footer what they stand for."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(parquet.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        return {name: dict(enumerate(kind["names"])) for name, kind in features.items() if "names" in kind}
    return {}
