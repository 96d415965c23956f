"""Manifests in JSON: one object a line, or one array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mosscap_resources.audio import limits
from mosscap_resources.sources.formats.fields import columns_of, known_fields
from mosscap_resources.sources.formats.table import (
    Line,
    ManifestError,
    NotAManifest,
    Row,
    Table,
    TextFile,
    too_long,
)


def read_json_array(file: TextFile) -> Table | None:
    """Rows are numbered by their place in the array."""
    if not re.match(r"\[\s*\{", file.opening):
        return None
    if "audio" not in columns_of(re.findall(r'"(\w+)"\s*:', file.opening[:100_000])):
        raise NotAManifest(file.path, 1, 'expected objects with an "audio" field.')
    if Path(file.path).stat().st_size > limits.MAX_TEXT_BYTES:
        raise ManifestError(file.path, 1, "a JSON array this large must be saved as one object a line.")
    try:
        records = json.loads("".join(line or "" for line in file.lines()), strict=False)
    except (ValueError, RecursionError) as error:
        raise ManifestError(file.path, getattr(error, "lineno", 1), "not valid JSON.") from error
    return Table([_row(number, record) for number, record in enumerate(records, 1)])


def read_json_lines(file: TextFile) -> Table | None:
    if not file.opening.startswith("{") and not file.path.lower().endswith(("json", "jsonl")):
        return None
    if not any("audio" in row.fields for row in _rows(file.head)):
        raise NotAManifest(file.path, 1, 'expected one JSON object a line, with an "audio" field.')
    return Table(list(_rows(file.lines())))


def _row(number: int, record: object) -> Row:
    if isinstance(record, dict):
        return Row(number, known_fields(record))
    return Row(number, problem="expected a JSON object")


def _rows(lines: Iterable[Line]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line is None:
            yield too_long(number)
        elif line.strip():
            try:
                # Files joined with cat carry a byte-order mark at each seam.
                yield _row(number, json.loads(line.lstrip("\ufeff"), strict=False))
            except (ValueError, RecursionError) as error:
                yield Row(number, problem=f"not valid JSON: {getattr(error, 'msg', 'too deep or too long')}")
