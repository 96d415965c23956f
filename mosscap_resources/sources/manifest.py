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
from mosscap_resources.sources.formats.columns import columns_of, field_of, nearest_field
from mosscap_resources.sources.formats.delimited import read_delimited
from mosscap_resources.sources.formats.fields import (
    TIME_FIELDS,
    WHOLE_FILE,
    Annotations,
    AudioExcerpt,
    bad_row,
    channel_number,
    decimal_mark,
    read_annotations,
    read_excerpt,
    seconds,
)
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.json_rows import read_json
from mosscap_resources.sources.formats.kaldi import read_kaldi, read_librivox
from mosscap_resources.sources.formats.lhotse import read_lhotse
from mosscap_resources.sources.formats.parquet import read_parquet
from mosscap_resources.sources.formats.table import (
    FormatError,
    FormatReader,
    ManifestTable,
    RawRow,
    describe_unused_columns,
    location,
    read_table,
)
from mosscap_resources.sources.walk import is_url
from mosscap_resources.system.files import printable_path

MANIFEST_READERS: tuple[FormatReader, ...] = (
    read_parquet,
    read_kaldi,
    read_librivox,
    read_lhotse,
    read_json,
    read_delimited,
)
"""The readers of manifests, tried in order. The last takes any file, or says why it is not a manifest."""

AUDIO_FOLDERS = ("wavs", "wav", "clips", "audio")
_IMPLIED_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".WAV")
_SAMPLED_ROWS = 200
_LISTS = re.compile(r"(file)?lists?$|manifests?$|metadata$", re.IGNORECASE)
_MAY_BE_AUDIO = {FileType.AUDIO, FileType.UNKNOWN}


class ManifestRow(NamedTuple):
    """One row. It has a `stat` if its audio exists, and a `problem` if it cannot be used."""

    manifest: str
    file: str
    """The file that `line` counts in. It differs from the manifest in Kaldi's format of several files."""
    line: int
    path: str
    stat: os.stat_result | None
    excerpt: AudioExcerpt
    annotations: Annotations
    problem: BadRecording | None

    @property
    def location(self) -> str:
        return location(self.file, self.line)


class Manifest(NamedTuple):
    rows: list[ManifestRow]
    files: list[str]
    """The other files that were read as part of the manifest."""
    warnings: list[str]
    column_error: str | None
    """A problem with the columns that makes every row unreliable, and so stops the run."""


def read_manifest(path: str) -> Manifest:
    table = read_table(path, MANIFEST_READERS)
    if table.damage:
        raise FormatError(path, None, table.damage)
    column_error = _check_channels(table) or _check_time_columns(table)
    names = [_audio_name(row) for row in table.rows]
    base = _base_folder(os.path.dirname(path), [name for name in names if name])
    mark = decimal_mark((row.fields.get(name) for row in table.rows for name in TIME_FIELDS), table.delimiter)
    with_spans = {
        name
        for name, row in zip(names, table.rows, strict=True)
        if row.fields.get("start") or row.fields.get("start_ms")
    }
    is_invalidated = os.path.basename(path).lower().startswith("invalidated.")  # Common Voice's.
    rows, file = [], table.files[0] if table.files else path
    for name, row in zip(names, table.rows, strict=True):
        audio, status = _locate(base, name)
        excerpt, annotations, problem = WHOLE_FILE, {}, None
        try:
            _check(row, name, audio, status)
            if is_invalidated:
                raise BadRecording(RejectionReason.VOTED_DOWN)
            excerpt = read_excerpt(row.fields, mark, name in with_spans)
            annotations = read_annotations(row.fields, excerpt)
        except BadRecording as error:
            problem = error.with_traceback(None)
        rows.append(ManifestRow(path, file, row.line, audio, status, excerpt, annotations, problem))
    return Manifest(rows, table.files, table.warnings(), column_error)


def _check(row: RawRow, name: str, audio: str, status: os.stat_result | None) -> None:
    if row.problem:
        raise BadRecording(row.reason, row.problem)
    if not name:
        raise bad_row("the row names no audio")
    if is_url(name):
        raise BadRecording(RejectionReason.NOT_LOCAL)
    if status is None and file_type(audio) not in _MAY_BE_AUDIO:
        raise BadRecording(RejectionReason.NOT_AUDIO, "the row names a file that is not a recording")
    if status is None:
        raise BadRecording(RejectionReason.MISSING_AUDIO)


def _audio_name(row: RawRow) -> str:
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
    if not name or is_url(name):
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


def _check_time_columns(table: ManifestTable) -> str | None:
    """The error, if a time column seems misnamed. Ignoring it would put the labels on the wrong speech."""
    given = {field.removesuffix("_ms") for field in columns_of(table.used)}
    near = {
        field.removesuffix("_ms"): name
        for name, value in table.columns.items()
        if not field_of(name) and (field := nearest_field(name)) and _is_time(value)
    }
    lacking = [] if "start" in given else ["start"]
    if "end" not in given and not given >= {"start", "duration"}:
        lacking += ["end", "duration"] if "start" in given | near.keys() else ["end"]
    if not (misnamed := {field: near[field] for field in lacking if field in near}):
        return None
    renames = " and ".join(f"{printable_path(name)!r} to {field}" for field, name in misnamed.items())
    table.used.update(misnamed.values())
    others = describe_unused_columns(table)
    return (
        f"it seems to give times under unknown names. Rename {renames} (in seconds), "
        f"or remove any that is not a time in the recording.{others and f' Other {others}.'}"
    )


def _check_channels(table: ManifestTable) -> str | None:
    """Drops a `channel` column that names broadcasters. Returns the error if its numbers are ambiguous."""
    values = {str(value): value for row in table.rows if (value := row.fields.get("channel")) is not None}
    if 2 * sum(channel_number(value) is not None for value in values.values()) < len(values):
        table.drop_fields(["channel"])
        return None
    numbers = {channel_number(value) for text, value in values.items() if not text.isalpha()} - {None}
    if 2 in numbers and numbers <= {1, 2}:
        return "it seems to count channels from 1. Write 0 and 1, left and right, or A, B and C."
    return None


def _is_time(value: object) -> bool:
    try:
        return seconds("", value, ";") is not None
    except BadRecording:
        return False
