"""The one interface of all formats: a reader is given a file, and gives back a table of rows."""

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from mosscap_resources.audio import limits
from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.columns import columns_of, field_of, nearest_field
from mosscap_resources.system.files import is_valid_text, opens_like_text, printable_path

TextLine = str | None
"""None stands for a line past the limit, which is skipped without being held."""

DELIMITERS = ",;\t|"
_HEAD_LINES = 30
_MAX_COLUMNS = 30
_AUDIO_NAME = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a)\b", re.IGNORECASE)


def location(path: str, line: int | None) -> str:
    return printable_path(path) + (f", line {line}" if line else "")


class FormatError(MosscapError):
    """The whole file cannot be used."""

    def __init__(self, path: str, line: int | None, cause: str) -> None:
        super().__init__(f"{location(path, line)}: {cause}")
        self.line, self.cause = line, cause


class NoLabelsError(FormatError):
    """The file shows no sign of describing speech."""


class ArchiveMember(NamedTuple):
    """A recording inside the file that lists it."""

    name: str
    offset: int
    size: int
    content_id: str


class RawRow(NamedTuple):
    line: int
    fields: dict[str, Any]
    """By the names in columns.py, with `cues` and `turns` for timed labels."""
    problem: str | None = None
    reason: RejectionReason = RejectionReason.BAD_ROW
    member: ArchiveMember | None = None


@dataclass(slots=True)
class ManifestTable:
    rows: list[RawRow] = field(default_factory=list)
    delimiter: str | None = None
    files: list[str] = field(default_factory=list)
    """For a format of several files: all that were read, first the one whose lines the rows count."""
    notes: list[str] = field(default_factory=list)
    """Messages about content that the reader skipped."""
    damage: str | None = None
    """Why the rows stop early."""
    columns: dict[str, Any] = field(default_factory=dict)
    """Every column that holds anything, with its first value."""
    used: set[str] = field(default_factory=set)

    def extract_fields(self, record: Mapping[str, object]) -> dict[str, Any]:
        """The fields among a record's columns. Those that no row gives a field from are reported."""
        given = {name: value for name, value in record.items() if value is not None and value != ""}
        if not self.columns.keys() >= given.keys():
            self.columns |= {name: value for name, value in given.items() if name not in self.columns}
        names = columns_of(given)
        self.used.update(names.values())
        return {field: given[name] for field, name in names.items()}

    def drop_fields(self, fields: Iterable[str]) -> None:
        """Remove fields whose columns have a known name but mean something else in this file."""
        for name in fields:
            if columns := {column for column in self.used if field_of(column) == name}:
                self.used -= columns
                for row in self.rows:
                    row.fields.pop(name, None)

    def warnings(self) -> list[str]:
        """What the file holds that was not used: the reader's notes, then the columns."""
        return [warning for warning in (*self.notes, describe_unused_columns(self)) if warning]


class InputFile:
    """A file of labels. It is opened as text only if a reader asks for that."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        self.path, self.name = path, path.rpartition(os.sep)[2].lower().removesuffix(".gz")
        self._stack = stack

    @cached_property
    def _rest(self) -> Iterator[TextLine]:
        # Bytes that are not UTF-8 are kept, so that they cost their own row and no other.
        opener: Callable[..., Any] = gzip.open if self.path.lower().endswith(".gz") else open
        stream = opener(self.path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="")
        return _lines(self._stack.enter_context(stream))

    @cached_property
    def head(self) -> list[TextLine]:
        """The first lines, for telling the format."""
        head = _head(self._rest)
        if not opens_like_text("".join(filter(None, head))):
            cause = "this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, CSV UTF-8)."
            raise FormatError(self.path, 1, cause)
        return head

    @cached_property
    def opening(self) -> str:
        return "".join(filter(None, self.head)).lstrip()

    def lines(self) -> Iterator[TextLine]:
        """From the first line. There is only one pass."""
        return chain(self.head, self._rest)

    @cached_property
    def whole_text(self) -> str | None:
        """In place of `lines`. None if it is past the limit."""
        lines, size = [], 0
        for line in self.lines():
            if line is None or (size := size + len(line)) > limits.MAX_TEXT_BYTES:
                return None
            lines.append(line)
        return "".join(lines)

    def companion(self, path: str) -> "InputFile":
        return InputFile(path, self._stack)

    def format_error(self, line: int, cause: str) -> FormatError:
        """A table that mentions recordings was meant as a manifest, so its owner should hear why not."""
        meant = self.name == "metadata.csv" or _AUDIO_NAME.search(self.opening)
        return (FormatError if meant else NoLabelsError)(self.path, line, cause)


FormatReader = Callable[[InputFile], ManifestTable | None]
"""Gives None for a file in another format, having looked only at its name and head."""


def read_table(path: str, readers: Iterable[FormatReader]) -> ManifestTable:
    """Read with the first reader that accepts the file. Raises FormatError or OSError."""
    with ExitStack() as stack:
        file = InputFile(path, stack)
        try:
            for read in readers:
                if table := read(file):
                    return table
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise FormatError(path, None, f"it cannot be unpacked: {error}.") from error
    raise NoLabelsError(path, None, "it is in no format that mosscap reads")


def read_whole_text(path: str) -> str:
    with Path(path).open("rb") as data:
        return decode_text(path, data, os.fstat(data.fileno()).st_size)


def require_small(name: str, size: int) -> None:
    if size > limits.MAX_TEXT_BYTES:
        raise FormatError(name, None, f"it is larger than the limit of {limits.MAX_TEXT_BYTES >> 20} MB.")


def decode_text(name: str, data: IO[bytes], size: int) -> str:
    """For a file that cannot be used in part, so any invalid byte is an error. Lines end in a line feed."""
    require_small(name, size)
    text = data.read(size).decode("utf-8-sig", errors="surrogateescape")
    if not (is_valid_text(text) and opens_like_text(text)):
        raise FormatError(name, None, "this is not UTF-8 text. Save it as UTF-8.")
    return re.sub(r"\r+\n|\r", "\n", text)


def is_blank(line: str) -> bool:
    return not line.strip(DELIMITERS + " \r\n")


def line_too_long(number: int) -> RawRow:
    return RawRow(number, {}, f"the line is longer than the limit of {limits.MAX_TEXT_BYTES >> 20} MB")


def _lines(file: TextIO) -> Iterator[TextLine]:
    while line := file.readline(limits.MAX_TEXT_BYTES + 1):
        if len(line) <= limits.MAX_TEXT_BYTES:
            yield line
            continue
        while line and not line.endswith(("\n", "\r")):
            line = file.readline(1 << 20)
        yield None


def _head(lines: Iterator[TextLine]) -> list[TextLine]:
    head, filled = [], 0
    for line in lines:
        head.append(line)
        filled += line is None or not is_blank(line)
        if filled == _HEAD_LINES:
            break
    return head


def describe_unused_columns(table: ManifestTable) -> str:
    names = [name for name in table.columns if name not in table.used and name.strip()]
    described = ", ".join(printable_path(name[:60]) + _hint(name, table) for name in names[:_MAX_COLUMNS])
    more = f" and {len(names) - _MAX_COLUMNS} more" if len(names) > _MAX_COLUMNS else ""
    return described and f"columns not used: {described}{more}"


def _hint(name: str, table: ManifestTable) -> str:
    given = columns_of(sorted(table.used))
    if (known := field_of(name)) in given:
        return f" ({printable_path(given[known])} comes first)"
    if known:
        return " (not a place in this audio)"
    nearest = nearest_field(name)
    return f" (did you mean {nearest}?)" if nearest and nearest not in given else ""
