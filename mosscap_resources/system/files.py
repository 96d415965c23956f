"""Files: their names as text, reading users' text, and writing so that a crash leaves the old file."""

import os
import re
import tomllib
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from mosscap_resources.errors import MosscapError

PARTIAL_SUFFIX = ".mosscap-partial"

FileVersion = tuple[str, int, int, int, int]


def printable_path(path: str) -> str:
    """A name that can be printed and stored, whatever bytes it holds."""
    if path.isascii():
        return path
    raw_bytes_shown = re.sub("[\udc80-\udcff]", lambda match: f"\\x{ord(match[0]) - 0xDC00:x}", path)
    return raw_bytes_shown.encode(errors="backslashreplace").decode()


def storable_path(path: str) -> str:
    """The path, or its file: URI if it is not valid UTF-8 and so could not be stored as text."""
    return path if is_valid_text(path) else Path(path).as_uri()


def local_path(stored: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(stored[7:])) if stored.startswith("file:///") else stored)


def is_valid_text(text: str) -> bool:
    """False if it holds bytes that were not UTF-8, which Python keeps as lone surrogates."""
    return text.isascii() or re.search("[\ud800-\udfff]", text) is None


def opens_like_text(text: str) -> bool:
    """NUL is valid UTF-8, and a stray one is harmless, but no text has one in or after its first word."""
    return re.match(r"[^ \n]*[ \n]?\0", text.lstrip()) is None


def file_version(path: str) -> FileVersion:
    """A key that changes when the file does."""
    stat = local_path(path).stat()
    return path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and rename it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise MosscapError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise MosscapError(f"{path} cannot be read: {error.strerror}") from error


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise MosscapError(f"{path} is not valid TOML: {error}{_lookalike(text, str(error))}") from error


def _lookalike(text: str, problem: str) -> str:
    """Word processors and web pages put in spaces, quotes and dashes that only look like the plain ones."""
    if place := re.search(r"line (\d+), column (\d+)", problem):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            name = unicodedata.name(found, "character").lower()
            return f". The {name} there (U+{ord(found):04X}) must be typed as a plain one, or taken out."
    return ""
