"""A manifest's rows as the files they name, with their excerpts and annotations."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH111, PTH112, PTH116, PTH118, PTH120, PTH206

import os
import stat
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from mosscap_resources.errors import BadRecording
from mosscap_resources.sources.formats.delimited import read_delimited
from mosscap_resources.sources.formats.fields import (
    TIME_FIELDS,
    WHOLE_FILE,
    Annotations,
    Excerpt,
    bad_row,
    decimal_mark,
    read_annotations,
    read_excerpt,
    read_words,
)
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.json_rows import read_json_array, read_json_lines
from mosscap_resources.sources.formats.ljspeech import read_ljspeech
from mosscap_resources.sources.formats.table import Reader, Row, open_text
from mosscap_resources.sources.walk import is_address

# The first to take a file reads it. The last takes any, or says why it is no manifest.
_READERS: tuple[Reader, ...] = (read_json_array, read_json_lines, read_ljspeech, read_delimited)

_AUDIO_FOLDERS = ("", "wavs", "wav", "clips", "audio")
_IMPLIED_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".WAV")
_SAMPLED_ROWS = 200
_NOT_AUDIO = {FileType.SHARD, FileType.OTHER_ARCHIVE, FileType.TABLE, FileType.SIDECAR, FileType.UNRELATED}


@dataclass(frozen=True, slots=True)
class Listed:
    """One row. It has a `stat` if its audio exists, and a `problem` if it cannot be used."""

    line: int
    path: str
    stat: os.stat_result | None
    excerpt: Excerpt
    annotations: Annotations
    problem: BadRecording | None


def read_manifest(path: str) -> list[Listed]:
    with open_text(path) as file:
        table = next(table for read in _READERS if (table := read(file)))
    names = [_audio_name(row) for row in table.rows]
    base = _base_folder(os.path.dirname(path), [name for name in names if name])
    mark = decimal_mark((row.fields.get(name) for row in table.rows for name in TIME_FIELDS), table.delimiter)
    with_spans = {
        name
        for name, row in zip(names, table.rows, strict=True)
        if row.fields.get("start") or row.fields.get("start_ms")
    }
    listed = []
    for name, row in zip(names, table.rows, strict=True):
        audio, status = _locate(base, name)
        try:
            _check(row, name, audio, status)
            excerpt = read_excerpt(row.fields, mark, name in with_spans)
            annotations = read_annotations(row.fields)
            if words := read_words(row.fields.get("words"), excerpt):
                annotations["words"] = words
            listed.append(Listed(row.line, audio, status, excerpt, annotations, None))
        except BadRecording as problem:
            listed.append(Listed(row.line, audio, status, WHOLE_FILE, {}, problem.with_traceback(None)))
    return listed


def _check(row: Row, name: str, audio: str, status: os.stat_result | None) -> None:
    if row.problem or not name:
        raise bad_row(row.problem or "the row names no audio")
    if is_address(name):
        raise BadRecording("not_local", "the audio is an address; download it and give its path")
    if status is None and file_type(audio) in _NOT_AUDIO:
        raise BadRecording("not_audio", "the row names a file that is not a recording")
    if status is None:
        raise BadRecording("missing_audio", "there is no such file")


def _audio_name(row: Row) -> str:
    value = row.fields.get("audio")
    if isinstance(value, dict):  # Hugging Face's Audio feature.
        value = value.get("path")
    return str(value).strip() if isinstance(value, str | int) else ""


def _base_folder(folder: str, names: list[str]) -> str:
    """One base for all rows, so that a missing file is never replaced by a namesake elsewhere."""
    sample = names[:: len(names) // _SAMPLED_ROWS + 1]
    bases = [os.path.join(folder, name) for name in _AUDIO_FOLDERS]
    # NeMo's paths often start where the user stood: data/manifest.json names data/wavs/a.wav.
    bases += [
        folder.removesuffix(tail)
        for depth in (1, 2, 3)
        if (tail := os.sep.join(folder.split(os.sep)[-depth:]))
        and all(n.startswith(tail + "/") for n in sample)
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
        if stat.S_ISREG(status.st_mode) and file_type(path) not in _NOT_AUDIO:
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
