"""The files that the inputs name, found with directory listings and stat calls alone."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112, PTH113, PTH116, PTH118, PTH119, PTH120

import os
import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from mosscap_resources.errors import MosscapError
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.system.files import printable_path

MISSING_ADVICE = "Check the path, mount its drive, or take it out of inputs.paths."

_SYSTEM_FOLDERS = {"lost+found", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"}
_PROJECT_FOLDERS = {"export", "store"}
_ANY_DEPTH = "**"
_WILDCARD = re.compile(r"[*?]|\[.+\]")


@dataclass(frozen=True, slots=True)
class FoundFile:
    path: str
    kind: FileType
    stat: os.stat_result | None
    """None for a link that leads nowhere."""
    root: str | None
    """The input folder it lies in; None if the user named the file itself."""


class OutputFolders:
    """Folders that mosscap wrote. Reading them back would feed an export into itself."""

    def __init__(self, exclude: Sequence[Path]) -> None:
        self._known = dict.fromkeys((os.path.realpath(folder) for folder in exclude), True)

    def contains(self, real_folder: str) -> bool:
        if real_folder not in self._known:
            parent, name = os.path.split(real_folder)
            is_own = name in _PROJECT_FOLDERS and os.path.exists(os.path.join(parent, "mosscap.toml"))
            self._known[real_folder] = is_own or (parent != real_folder and self.contains(parent))
        return self._known[real_folder]


def is_url(name: str) -> bool:
    return "://" in name and re.match(r"[A-Za-z][\w+.-]+://", name) is not None


def find_files(given: str, outputs: OutputFolders) -> list[FoundFile]:
    """The files of one input, sorted. A name that exists is never read as a glob."""
    if not given.strip():
        raise MosscapError("An input is an empty string. Give a folder, a file or a glob.")
    if is_url(given):
        raise MosscapError(f"The input {given} is a URL. Download it, and give the local folder.")
    root, pattern = os.path.abspath(os.path.expanduser(given)), list[str]()
    while not os.path.lexists(root) and os.path.basename(root):
        root, name = os.path.split(root)
        pattern.insert(0, name)
    if not os.path.exists(root) or (pattern and not _WILDCARD.search(pattern[0])):
        raise MosscapError(f"The input {printable_path(given)} does not exist. {MISSING_ADVICE}")
    is_file = not pattern and not os.path.isdir(root)
    if outputs.contains(os.path.realpath(os.path.dirname(root) if is_file else root)):
        raise MosscapError(
            f"The input {printable_path(given)} is mosscap's own output. Give the original recordings."
        )
    if not is_file:
        return sorted(_walk(root, [*pattern, _ANY_DEPTH], outputs), key=lambda found: found.path)
    if not os.path.isfile(root):
        raise MosscapError(
            f"The input {printable_path(given)} is a pipe or a device. Save it to a file first."
        )
    return [FoundFile(root, file_type(os.path.basename(root)), os.stat(root), None)]


def _walk(root: str, pattern: list[str], outputs: OutputFolders) -> Iterator[FoundFile]:
    """One walk serves folders and globs. The standard glob follows link loops and hides read errors."""
    real_root = os.path.realpath(root)
    pending = deque([(root, real_root, _with_skips(pattern, {0}))])
    visited = set()
    while pending:
        folder, real, positions = pending.pop()
        if (real, positions) in visited or outputs.contains(real):
            continue
        visited.add((real, positions))
        for item in _list(folder):
            if len(pattern) > 1:
                after = _advance(pattern, positions, item.name)
            else:  # A plain folder needs no matching, which would be slow.
                after = frozenset() if item.name.startswith(".") else positions
            if not after or item.name in _SYSTEM_FOLDERS:
                continue
            status = _stat(item)
            if status is None or stat.S_ISREG(status.st_mode):
                kind = file_type(item.name)
                if len(pattern) - 1 in after and kind is not FileType.UNRELATED:
                    yield FoundFile(item.path, kind, status, root)
            elif stat.S_ISDIR(status.st_mode) and not item.is_symlink():
                pending.append((item.path, os.path.join(real, item.name), after))
            elif stat.S_ISDIR(status.st_mode):
                target = os.path.realpath(item.path)
                # Links go last, so that files keep their own names. One that points upwards is a loop.
                if not Path(real).is_relative_to(target) and not Path(real_root).is_relative_to(target):
                    pending.appendleft((item.path, target, after))


def _advance(pattern: list[str], positions: frozenset[int], name: str) -> frozenset[int]:
    """The positions in the pattern that are reached after one more path component."""
    hidden = name.startswith(".")
    reached = set()
    for position in positions:
        part = pattern[position]
        if hidden and not part.startswith("."):
            continue
        if part == _ANY_DEPTH:
            reached.add(position)
        elif name == part or fnmatchcase(name, part):
            reached.add(position + 1)
    return _with_skips(pattern, reached)


def _with_skips(pattern: list[str], positions: set[int]) -> frozenset[int]:
    for position, part in enumerate(pattern[:-1]):
        if position in positions and part == _ANY_DEPTH:
            positions.add(position + 1)
    return frozenset(positions)


def _list(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as items:
            return sorted(items, key=lambda item: item.name, reverse=True)
    except OSError as error:
        raise _unreadable(folder, error) from error


def _stat(item: os.DirEntry[str]) -> os.stat_result | None:
    try:
        return item.stat()
    except OSError as error:
        if item.is_symlink() or isinstance(error, FileNotFoundError):
            return None
        raise _unreadable(os.path.dirname(item.path), error) from error


def _unreadable(folder: str, error: OSError) -> MosscapError:
    return MosscapError(
        f"The folder {printable_path(folder)} cannot be read: {error.strerror}. "
        "Going on would drop its recordings from the export."
    )
