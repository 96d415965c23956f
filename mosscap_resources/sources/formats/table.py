"""What a manifest's reader is given, and what it gives back."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TextIO

from mosscap_resources.audio import limits
from mosscap_resources.errors import MosscapError
from mosscap_resources.files import opens_like_text, shown

Line = str | None
"""None stands for a line past the limit, which is skipped without being held."""

DELIMITERS = ",;\t|"
_HEAD_LINES = 30
_AUDIO_NAME = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a)\b", re.IGNORECASE)


class ManifestError(MosscapError):
    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(f"{shown(path)}, line {line}: {cause}")


class NotAManifest(ManifestError):
    """The file shows no sign of being about recordings."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    fields: dict[str, object] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    rows: list[Row]
    delimiter: str | None = None


class TextFile:
    """An open file that may be a manifest. Its head is for telling the format."""

    def __init__(self, path: str, lines: Iterator[Line]) -> None:
        self.path = path
        self.head = _head(lines)
        self.opening = "".join(line or "" for line in self.head).lstrip()
        self._rest = lines

    def lines(self) -> Iterator[Line]:
        """From the first line. There is only one pass."""
        return chain(self.head, self._rest)

    def unusable(self, line: int, cause: str) -> ManifestError:
        """A table that mentions recordings was meant as a manifest, so its owner should hear why not."""
        meant = self.path.endswith("metadata.csv") or _AUDIO_NAME.search(self.opening)
        return (ManifestError if meant else NotAManifest)(self.path, line, cause)


Reader = Callable[[TextFile], Table | None]
"""Gives None for a file in another format, having looked only at its head."""


@contextmanager
def open_text(path: str) -> Iterator[TextFile]:
    # Bytes that are not UTF-8 are kept, so that they cost their own row and no other.
    with Path(path).open(encoding="utf-8-sig", errors="surrogateescape", newline="") as stream:
        file = TextFile(path, _lines(stream))
        if not opens_like_text(file.opening):
            cause = "this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, CSV UTF-8)."
            raise ManifestError(path, 1, cause)
        yield file


def is_blank(line: str) -> bool:
    return not line.strip(DELIMITERS + " \r\n")


def too_long(number: int) -> Row:
    return Row(number, problem=f"the line is longer than the limit of {limits.MAX_TEXT_BYTES >> 20} MB")


def _lines(file: TextIO) -> Iterator[Line]:
    while line := file.readline(limits.MAX_TEXT_BYTES + 1):
        if len(line) <= limits.MAX_TEXT_BYTES:
            yield line
            continue
        while line and not line.endswith(("\n", "\r")):
            line = file.readline(1 << 20)
        yield None


def _head(lines: Iterator[Line]) -> list[Line]:
    head, filled = [], 0
    for line in lines:
        head.append(line)
        filled += line is None or not is_blank(line)
        if filled == _HEAD_LINES:
            break
    return head
