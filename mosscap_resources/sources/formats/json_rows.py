"""JSON: a manifest of one object a line, an array of objects or a single one; and JSON sidecars."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mosscap_resources.sources.formats.alignments import timed_table, whisperx_cues
from mosscap_resources.sources.formats.columns import columns_of
from mosscap_resources.sources.formats.fields import POSITION_FIELDS
from mosscap_resources.sources.formats.table import (
    FormatError,
    InputFile,
    ManifestTable,
    NoLabelsError,
    RawRow,
    TextLine,
    line_too_long,
    read_whole_text,
)


def read_json(file: InputFile) -> ManifestTable | None:
    if _is_one_document(file):
        if "audio" not in columns_of(json_keys(file.whole_text or file.opening[:100_000])):
            raise NoLabelsError(file.path, 1, 'expected objects with an "audio" field.')
    elif file.opening.startswith("{") or file.name.endswith(("json", "jsonl")):
        rows = [_row(ManifestTable(), *numbered) for numbered in _lines(file.head)]
        if not any("audio" in row.fields for row in rows):
            broken = next((row for row in rows if row.problem), None)
            if broken and "audio" in columns_of(json_keys(file.opening)):
                raise FormatError(file.path, broken.line, f"{broken.problem}.")
            raise NoLabelsError(file.path, 1, 'expected one JSON object a line, with an "audio" field.')
    else:
        return None
    table = ManifestTable()
    table.rows.extend(_row(table, *numbered) for numbered in json_records(file))
    return table


def json_records(file: InputFile) -> Iterator[tuple[int, Any]]:
    """Each record by its line, or by its place in the array. A line that cannot be read is a RawRow."""
    if not _is_one_document(file):
        return _lines(file.lines())
    if file.whole_text is None:
        raise FormatError(file.path, 1, "a JSON array this large must be saved as one object a line.")
    try:
        records = json.loads(file.whole_text, strict=False)
    except (ValueError, RecursionError) as error:
        raise FormatError(file.path, getattr(error, "lineno", 1), "not valid JSON.") from error
    return enumerate(records if isinstance(records, list) else [records], 1)


def json_keys(text: str) -> set[str]:
    """At any depth, and in a text that may break off."""
    return set(re.findall(r'"(\w+)"\s*:', text))


def is_emilia(path: str) -> bool:
    """Emilia's JSON looks like a manifest, but its times refer to the recording that a clip was cut from."""
    with suppress(OSError), Path(path).open("rb") as file:
        return b'"dnsmos"' in file.read(1 << 16)
    return False


def read_json_sidecar(file: InputFile) -> ManifestTable:
    """What a program other than these means by `text` is unknown."""
    with suppress(ValueError, RecursionError, FormatError):
        record = json.loads(read_whole_text(file.path))
        if isinstance(record, dict) and "text" in record and record.keys() & {"wav", "dnsmos"}:
            table = ManifestTable()
            table.rows.append(RawRow(1, table.extract_fields(record)))
            table.drop_fields(POSITION_FIELDS)
            return table
        if cues := whisperx_cues(record):
            return timed_table(cues)
    cause = "JSON is read if it is WhisperX's or Emilia's, or is an input and has an \"audio\" field"
    raise NoLabelsError(file.path, None, cause)


def _is_one_document(file: InputFile) -> bool:
    """An array, or one object over several lines."""
    return re.match(r"\[\s*\{|\{[^}\r\n]*[\r\n](?!\s*\{)", file.opening) is not None


def _row(table: ManifestTable, number: int, record: object) -> RawRow:
    if isinstance(record, dict):
        return RawRow(number, table.extract_fields(record))
    return record if isinstance(record, RawRow) else RawRow(number, {}, "expected a JSON object")


def _lines(lines: Iterable[TextLine]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line is None:
            yield number, line_too_long(number)
        elif line.strip():
            try:
                # Files joined with cat carry a byte-order mark at each seam.
                yield number, json.loads(line.lstrip("\ufeff"), strict=False)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too deep or too long")
                yield number, RawRow(number, {}, f"not valid JSON: {cause}")
