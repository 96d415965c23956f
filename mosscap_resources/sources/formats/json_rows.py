"""JSON: a manifest of one object a line, an array of objects or a single one; and Emilia's labels."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mosscap_resources.audio import limits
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
    """An array, or one object over several lines. Rows are numbered by their place in the array."""
    if not re.match(r"\[\s*\{|\{[^}\r\n]*[\r\n](?!\s*\{)", file.opening):
        return None
    small = Path(file.path).stat().st_size <= limits.MAX_TEXT_BYTES
    text = "".join(filter(None, file.lines())) if small else file.opening[:100_000]
    if not _has_audio_key(text):
        raise NoLabelsError(file.path, 1, 'expected objects with an "audio" field.')
    if not small:
        raise FormatError(file.path, 1, "a JSON array this large must be saved as one object a line.")
    try:
        records = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise FormatError(file.path, getattr(error, "lineno", 1), "not valid JSON.") from error
    table = ManifestTable()
    for number, record in enumerate(records if isinstance(records, list) else [records], 1):
        table.rows.append(_row(table, number, record))
    return table


def read_json_lines(file: InputFile) -> ManifestTable | None:
    if not file.opening.startswith("{") and not file.name.endswith(("json", "jsonl")):
        return None
    rows = list(_rows(ManifestTable(), file.head))
    if not any("audio" in row.fields for row in rows):
        if broken := next((row for row in rows if row.problem and _has_audio_key(file.opening)), None):
            raise FormatError(file.path, broken.line, f"{broken.problem}.")
        raise NoLabelsError(file.path, 1, 'expected one JSON object a line, with an "audio" field.')
    table = ManifestTable()
    table.rows.extend(_rows(table, file.lines()))
    return table


def is_emilia(path: str) -> bool:
    """Emilia's JSON looks like a manifest, but its times refer to the recording that a clip was cut from."""
    with suppress(OSError), Path(path).open("rb") as file:
        return b'"dnsmos"' in file.read(1 << 16)
    return False


def read_emilia(file: InputFile) -> ManifestTable:
    """An unpacked shard keeps its JSON files. What another program means by `text` is unknown."""
    with suppress(ValueError, RecursionError, FormatError):
        record = json.loads(read_whole_text(file.path))
        if isinstance(record, dict) and "text" in record and record.keys() & {"wav", "dnsmos"}:
            table = ManifestTable()
            table.rows.append(RawRow(1, table.extract_fields(record)))
            table.drop_fields(POSITION_FIELDS)
            return table
    raise NoLabelsError(
        file.path, None, 'JSON is read if it is Emilia\'s, or is an input and has an "audio" field'
    )


def _has_audio_key(text: str) -> bool:
    return "audio" in columns_of(set(re.findall(r'"(\w+)"\s*:', text)))


def _row(table: ManifestTable, number: int, record: object) -> RawRow:
    if isinstance(record, dict):
        return RawRow(number, table.extract_fields(record))
    return RawRow(number, {}, "expected a JSON object")


def _rows(table: ManifestTable, lines: Iterable[TextLine]) -> Iterator[RawRow]:
    for number, line in enumerate(lines, 1):
        if line is None:
            yield line_too_long(number)
        elif line.strip():
            try:
                # Files joined with cat carry a byte-order mark at each seam.
                yield _row(table, number, json.loads(line.lstrip("\ufeff"), strict=False))
            except (ValueError, RecursionError) as error:
                yield RawRow(number, {}, f"not valid JSON: {getattr(error, 'msg', 'too deep or too long')}")
