"""Delimited manifests, as programs and spreadsheets save them.

LJSpeech's table and the pipe lists of Coqui, Piper, VITS and GPT-SoVITS have no header. There the first
column names the audio, and the others are told apart by what they hold.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from statistics import median, mode
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from mosscap_resources.audio import limits
from mosscap_resources.errors import MosscapError
from mosscap_resources.sources.formats.columns import columns_of, repeated_column
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.table import (
    DELIMITERS,
    FormatError,
    InputFile,
    ManifestTable,
    NoLabelsError,
    RawRow,
    TextLine,
    is_blank,
    line_too_long,
)
from mosscap_resources.text.languages import folder_language, normalize_language

_NAME = re.compile(r"(\S{1,70}\s+){0,2}\S{0,70}(?<![.,!?;。，！？])")


class _HeaderLine(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    is_certain: bool


def _find_header(file: InputFile) -> _HeaderLine:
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
    return _HeaderLine(index + 1, delimiter, _cells(lines[index], delimiter), is_certain)


def read_delimited(file: InputFile) -> ManifestTable:
    line, delimiter, names, is_certain = _find_header(file)
    if not is_certain and (layout := _infer_layout(file)):
        delimiter, names = layout
        return ManifestTable(list(_headerless_rows(list(file.lines()), delimiter, names)), delimiter)

    columns = columns_of(names)
    if "audio" not in columns:
        cause = "no column is named audio. Add a header line such as audio,text."
        raise file.format_error(line, cause) if "text" in columns else NoLabelsError(file.path, line, cause)
    if repeated := repeated_column(names):
        raise FormatError(file.path, line, f"two columns are named {repeated!r}. Rename or remove one.")

    table = ManifestTable(delimiter=delimiter)
    for number, cells in _records(list(file.lines()), line, delimiter, len(names)):
        if isinstance(cells, RawRow):
            table.rows.append(cells)
        elif any(cell.strip() for cell in cells) and cells != names:
            fields = table.extract_fields(dict(zip(names, map(str.strip, cells), strict=False)))
            problem = None
            if any(cell.strip() for cell in cells[len(names) :]):
                problem = (
                    f"{len(cells)} cells under {len(names)} columns; "
                    f"put quotes around values that hold {delimiter!r}"
                )
            table.rows.append(RawRow(number, fields, problem))
    return table


def _records(
    lines: Sequence[TextLine], position: int, delimiter: str, width: int, ignore_quotes: bool = False
) -> Iterator[tuple[int, list[str] | RawRow]]:
    """Records with their line numbers. A stray quote never swallows the rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_TEXT_BYTES))
    while position < len(lines):
        line, start = lines[position], position
        position += 1
        if line is None:
            yield position, line_too_long(position)
            continue
        if ignore_quotes:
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
                yield position, RawRow(position, {}, problem)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _infer_layout(file: InputFile) -> tuple[str, list[str]] | None:
    """The delimiter, and each column's field."""
    lines = [line for line in file.head if line and not is_blank(line)]
    for delimiter in "|\t;,":
        sample = [
            _without_trailing_blanks(cells)
            for _, cells in _records(lines, 0, delimiter, 2)
            if isinstance(cells, list)
        ]
        sample = [cells for cells in sample if len(cells) > 1]
        if not sample or 2 * len(sample) < len(lines):
            continue
        width = mode(map(len, sample))
        names = _infer_fields([[cell.strip() for cell in cells] for cells in sample if len(cells) == width])
        if delimiter == "|":
            # A text file may as well list moods or voices.
            last = tuple(cells[-1].strip() for cells in sample)
            lists_labels = width == 2 and 2 * len({*last}) <= len(last) and _are_names(last)
            if names is None or (lists_labels and file.name.endswith(".txt")):
                cause = "it is unclear what the columns hold. Add a header line such as audio|speaker|text."
                raise file.format_error(1, cause)
            return delimiter, names
        # Without pipes, it may as well be labels, or descriptions under a header that we do not know.
        has_sentences = median(len(cells[-1].split()) for cells in sample) >= 3
        starts_with_data = width == 3 or file_type(sample[0][0]) is FileType.AUDIO
        if names and {*names} <= {"audio", "text", "normalized_text"} and has_sentences and starts_with_data:
            return delimiter, names
    return None


def _infer_fields(sample: list[list[str]]) -> list[str] | None:
    columns = dict(enumerate(zip(*sample, strict=True)))
    del columns[0]
    if len(columns) > 4:
        return None
    alike = next(
        (pair for pair in combinations(columns, 2) if _same_text(*map(columns.__getitem__, pair))), None
    )
    # Labels are short and come again.
    text = max(reversed(columns), key=lambda at: (not _are_names(columns[at]), len("".join({*columns[at]}))))
    names = {0: "audio"} | ({alike[0]: "text", alike[1]: "normalized_text"} if alike else {text: "text"})
    labels = [at for at in columns if at not in names]
    # A lone label column needs the stricter test: "Ben" is a name as well as Bengali's code.
    is_language = _is_language if len(labels) > 1 else folder_language
    if languages := [at for at in labels if 2 * sum(map(bool, map(is_language, columns[at]))) > len(sample)]:
        names[languages[-1]] = "language"
        labels.remove(languages[-1])
    if len(labels) > 1 or not all(_are_names(columns[at]) for at in labels):
        return None
    return [names.get(at, "speaker") for at in range(len(columns) + 1)]


def _same_text(written: tuple[str, ...], spoken: tuple[str, ...]) -> bool:
    """Whether the second column is the first with its numbers spelled out. The first may have blanks."""
    pairs = [(one.lower(), other.lower()) for one, other in zip(written, spoken, strict=True) if one]
    grew = [len(other) > len(one) and re.search(r"\d", one) is not None for one, other in pairs]
    if _are_names(written):  # "Chapter 4" looks like a name, as the speaker "p225" does.
        alike = sum(ratio(*pair) > (60 if has else 80) for pair, has in zip(pairs, grew, strict=True))
        return 2 * alike >= len(pairs)
    return 4 * sum(has or ratio(*pair) > 60 for pair, has in zip(pairs, grew, strict=True)) >= len(pairs)


def _are_names(values: tuple[str, ...]) -> bool:
    return 4 * sum(_NAME.fullmatch(value) is not None for value in values) >= 3 * len(values)


def _is_language(value: str) -> bool:
    try:
        return bool(normalize_language(value))
    except MosscapError:
        return False


def _headerless_rows(lines: list[TextLine], delimiter: str, names: list[str]) -> Iterator[RawRow]:
    # LJSpeech's quotes belong to the speech, unless a spreadsheet has put them around the ids too.
    ignore_quotes = delimiter == "|" and not any(line and line.startswith('"') for line in lines)
    # With a cell missing, a label could be taken for the text.
    least = len(names) if {"speaker", "language"} & {*names} else 0
    started = False
    for number, cells in _records(lines, 0, delimiter, len(names), ignore_quotes):
        if isinstance(cells, RawRow):
            yield cells
            continue
        count = len(cells)
        if len(_without_trailing_blanks(cells)) > (0 if started else 1):  # Titles have one cell.
            started = True
            fits = least <= count and len(cells) <= len(names)
            problem = None if fits else f"{count} cells where other rows have {len(names)}"
            yield RawRow(number, dict(zip(names, cells, strict=False)), problem)
