"""Manifests with a header line, as programs and spreadsheets save them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mosscap_resources.audio import limits
from mosscap_resources.sources.formats.columns import columns_of, repeated_column
from mosscap_resources.sources.formats.table import (
    DELIMITERS,
    FormatError,
    InputFile,
    Line,
    ManifestTable,
    NotLabels,
    Row,
    too_long,
)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    is_certain: bool


def find_header(file: InputFile) -> Header:
    """The line, and the delimiter, that show the most known columns. Titles stand above it.

    csv.Sniffer goes by regular counts instead, which titles, decimal commas and transcripts upset.
    """
    usual = "\t" if file.name.endswith(".tsv") else ","
    lines = [line or "" for line in file.head] or [""]
    options = (
        (index, delimiter, columns_of(_cells(line, delimiter)))
        for index, line in enumerate(lines)
        for delimiter in usual + DELIMITERS
    )
    index, delimiter, columns = max(options, key=lambda option: ("audio" in option[2], len(option[2])))
    # A transcript between pipes may hold ", file," and so look like a header with commas.
    is_certain = len(columns) > 1 or ("audio" in columns and (delimiter == "|" or "|" not in lines[index]))
    return Header(index + 1, delimiter, _cells(lines[index], delimiter), is_certain)


def read_delimited(file: InputFile) -> ManifestTable:
    line, delimiter, names, _ = find_header(file)
    columns = columns_of(names)
    if "audio" not in columns:
        cause = "no column is named audio. Add a header line such as audio,text."
        raise file.unusable(line, cause) if "text" in columns else NotLabels(file.path, line, cause)
    if repeated := repeated_column(names):
        raise FormatError(file.path, line, f"two columns are named {repeated!r}. Rename or remove one.")

    table = ManifestTable(delimiter=delimiter)
    for number, cells in records(list(file.lines()), line, delimiter, len(names)):
        if isinstance(cells, Row):
            table.rows.append(cells)
        elif any(cell.strip() for cell in cells) and cells != names:
            fields = table.known(dict(zip(names, map(str.strip, cells), strict=False)))
            problem = None
            if any(cell.strip() for cell in cells[len(names) :]):
                problem = (
                    f"{len(cells)} cells under {len(names)} columns; "
                    f"put quotes around values that hold {delimiter!r}"
                )
            table.rows.append(Row(number, fields, problem))
    return table


def records(
    lines: list[Line], position: int, delimiter: str, width: int, bare: bool = False
) -> Iterator[tuple[int, list[str] | Row]]:
    """Records with their line numbers. A stray quote never swallows the rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_TEXT_BYTES))
    while position < len(lines):
        line, start = lines[position], position
        position += 1
        if line is None:
            yield position, too_long(position)
            continue
        if bare:
            yield position, line.rstrip("\r\n").split(delimiter)
            continue
        following = (lines[at] or "" for at in range(start, len(lines)))
        reader = csv.reader(
            islice(following, 10_000), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader, [])
            continued = lines[position : start + reader.line_num]
            # Exports with tabs or pipes, such as Common Voice's, use quotes as plain text.
            if delimiter in "\t|" and any(more and more.count(delimiter) >= width - 1 for more in continued):
                raise csv.Error
            position = start + reader.line_num
            yield start + 1, cells
        except csv.Error:
            if delimiter in "\t|":
                yield position, line.rstrip("\r\n").split(delimiter)
            else:
                problem = 'a quoted value is not closed properly; write a quote inside one as ""'
                yield position, Row(position, {}, problem)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []
