"""A manifest's rows as the files they name, with their excerpts and annotations."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH111, PTH112, PTH116, PTH118, PTH119, PTH120

import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from mosscap_resources.errors import BadRecording
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.fields import (
    TIME_FIELDS,
    WHOLE_FILE,
    Annotations,
    AudioExcerpt,
    bad_row,
    decimal_mark,
    read_annotations,
    read_excerpt,
)
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.registry import MANIFESTS
from mosscap_resources.sources.formats.table import FormatError, Row, place, read_table
from mosscap_resources.sources.unused import Unused, misnamed_times, settle_channels, unused_in
from mosscap_resources.sources.walk import is_address

AUDIO_FOLDERS = ("wavs", "wav", "clips", "audio")
_IMPLIED_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".WAV")
_SAMPLED_ROWS = 200
_LISTS = re.compile(r"(file)?lists?$|manifests?$|metadata$", re.IGNORECASE)
_MAY_BE_AUDIO = {FileType.AUDIO, FileType.UNKNOWN}


class Listed(NamedTuple):
    """One row. It has a `stat` if its audio exists, and a `problem` if it cannot be used."""

    manifest: str
    file: str
    """The one that has its line: the manifest, unless that is made of several."""
    line: int
    path: str
    stat: os.stat_result | None
    excerpt: AudioExcerpt
    annotations: Annotations
    problem: BadRecording | None

    @property
    def place(self) -> str:
        return place(self.file, self.line)


class Manifest(NamedTuple):
    rows: list[Listed]
    files: list[str]
    """Any others that were read with it."""
    unused: list[Unused]
    fault: str | None
    """What must be put right before any row can be trusted."""


def read_manifest(path: str) -> Manifest:
    table = read_table(path, MANIFESTS)
    if table.damage:
        raise FormatError(path, None, table.damage)
    fault = settle_channels(table) or misnamed_times(table)
    names = [_audio_name(row) for row in table.rows]
    base = _base_folder(os.path.dirname(path), [name for name in names if name])
    mark = decimal_mark((row.fields.get(name) for row in table.rows for name in TIME_FIELDS), table.delimiter)
    with_spans = {
        name
        for name, row in zip(names, table.rows, strict=True)
        if row.fields.get("start") or row.fields.get("start_ms")
    }
    listed, file = [], table.files[0] if table.files else path
    for name, row in zip(names, table.rows, strict=True):
        audio, status = _locate(base, name)
        excerpt, annotations, problem = WHOLE_FILE, {}, None
        try:
            _check(row, name, audio, status)
            excerpt = read_excerpt(row.fields, mark, name in with_spans)
            annotations = read_annotations(row.fields, excerpt)
        except BadRecording as error:
            problem = error.with_traceback(None)
        listed.append(Listed(path, file, row.line, audio, status, excerpt, annotations, problem))
    return Manifest(listed, table.files, unused_in(path, table), fault)


def _check(row: Row, name: str, audio: str, status: os.stat_result | None) -> None:
    if row.problem:
        raise BadRecording(row.reason, row.problem)
    if not name:
        raise bad_row("the row names no audio")
    if is_address(name):
        raise BadRecording(RejectionReason.NOT_LOCAL)
    if status is None and file_type(audio) not in _MAY_BE_AUDIO:
        raise BadRecording(RejectionReason.NOT_AUDIO, "the row names a file that is not a recording")
    if status is None:
        raise BadRecording(RejectionReason.MISSING_AUDIO)


def _audio_name(row: Row) -> str:
    value = row.fields.get("audio")
    if isinstance(value, dict):  # Hugging Face's Audio feature.
        value = value.get("path")
    return str(value).strip() if isinstance(value, str | int) else ""


def _base_folder(folder: str, names: list[str]) -> str:
    """One base for all rows, so that a missing file is never replaced by a namesake elsewhere."""
    sample = names[:: len(names) // _SAMPLED_ROWS + 1]
    bases = [os.path.join(folder, name) for name in ("", *AUDIO_FOLDERS)]
    # Paths often start where the user stood: data/train/wav.scp names audio/a.wav, beside data.
    if all("/" in name.replace("\\", "/").removeprefix("./") for name in sample):
        bases += [os.path.normpath(os.path.join(folder, *[os.pardir] * depth)) for depth in (1, 2, 3)]
    bases += [
        os.path.join(os.path.dirname(folder), name)
        for name in AUDIO_FOLDERS
        if _LISTS.match(os.path.basename(folder))
    ]
    existing = [base for base in bases if os.path.isdir(base)]
    return max(existing, key=lambda base: sum(_locate(base, name)[1] is not None for name in sample))


def _locate(base: str, name: str) -> tuple[str, os.stat_result | None]:
    if not name or is_address(name):
        return name, None
    for spelling in _spellings(name):
        path = os.path.normpath(os.path.join(base, spelling))
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode) and file_type(path) in _MAY_BE_AUDIO:
            return path, status
    return os.path.normpath(os.path.join(base, name)), None


def _spellings(name: str) -> Iterator[str]:
    yield name
    name = name.replace("\\", "/")
    if name.startswith("~/"):
        name = os.path.expanduser(name)
    # macOS stores accents apart from their letters.
    for form in dict.fromkeys((name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))):
        yield form
        if file_type(form) is FileType.UNKNOWN:
            yield from (form + suffix for suffix in _IMPLIED_SUFFIXES)
