"""Lists each audio file and archive among the inputs once, with every manifest row that names it."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH114, PTH120

import os
from dataclasses import dataclass
from functools import cache

from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.json_rows import is_emilia
from mosscap_resources.sources.formats.layouts import first_microphone
from mosscap_resources.sources.formats.parquet import holds_audio
from mosscap_resources.sources.formats.table import FormatError, NoLabelsError
from mosscap_resources.sources.manifest import Manifest, ManifestRow, read_manifest
from mosscap_resources.sources.result import ScanResult
from mosscap_resources.sources.walk import FoundFile, OutputFolders
from mosscap_resources.system.files import printable_path


@dataclass(slots=True)
class AudioSource:
    file: FoundFile
    rows: list[ManifestRow] | None = None
    """The usable rows that name it; None if no row does, and so all of it is wanted."""
    named: bool = False
    """The user pointed at this very file, so it counts as audio whatever it looks like."""
    inputs: tuple[str, ...] = ()
    """The inputs through which it was reached."""


class Inventory:
    def __init__(self, outputs: OutputFolders, gave_audio: set[str], result: ScanResult) -> None:
        self._outputs, self._gave_audio, self._result = outputs, gave_audio, result
        self._real_folder = cache(os.path.realpath)
        self._manifests: dict[str, list[AudioSource]] = {}
        self._voted_down: set[str] = set()
        self.files: dict[str, AudioSource] = {}
        self.used: set[str] = set()
        """Files that were read as manifests, or refused by name."""
        self.skip_causes: dict[str, str] = {}
        """For every other file that was tried, why it is not a manifest."""

    def identity(self, path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        folder, _, name = path.rpartition(os.sep)
        return self._real_folder(folder or os.sep) + os.sep + name

    def add_file(self, found: FoundFile, given: str) -> AudioSource | None:
        """Call after all manifests: a file that one names is taken only through its rows."""
        if found.stat is None:
            self._dead_link(found)
        elif found.kind is FileType.OTHER_ARCHIVE:
            detail = "only .tar and .tar.gz archives are read in place; unpack this one"
            self._result.reject(found.path, RejectionReason.UNSUPPORTED_ARCHIVE, detail)
        elif found.kind in {FileType.AUDIO, FileType.SHARD, FileType.UNKNOWN}:
            identity = self.identity(found.path)
            if identity not in self._manifests:
                source = self.files.setdefault(identity, AudioSource(found))
                source.named |= found.root is None
                source.inputs += (given,)
                return source
        return None

    def add_manifest(self, found: FoundFile, given: str, is_sidecar: bool) -> bool:
        """Whether the file is a manifest that names existing audio."""
        if found.stat is None or not may_be_manifest(found, is_sidecar):
            return False
        identity = self.identity(found.path)
        if identity not in self._manifests:
            rows = self._rows(found, is_certain=found.kind is not FileType.SIDECAR and not is_sidecar)
            self._manifests[identity] = [source for row in rows if (source := self._add_row(found, row))]
        for source in self._manifests[identity]:
            if given not in source.inputs:
                source.inputs += (given,)
        if self._manifests[identity]:
            self.used.add(found.path)
        return bool(self._manifests[identity])

    def drop_second_microphones(self) -> None:
        for source in self.files.values():
            if (first := first_microphone(source.file.path)) and self.identity(first) in self.files:
                source.rows = []
                detail = f"the same take as {printable_path(first)}"
                self._result.reject(source.file.path, RejectionReason.DUPLICATE, detail)

    def _rows(self, found: FoundFile, is_certain: bool) -> list[ManifestRow]:
        """`is_certain` is false for a text file or a sidecar, which may never have been a manifest."""
        required = (is_certain and found.root is None) or found.path in self._gave_audio
        try:
            manifest = read_manifest(found.path)
            if not any(row.stat for row in manifest.rows):
                raise _names_no_audio(found.path, manifest)
        except OSError as error:
            raise MosscapError(f"{printable_path(found.path)} cannot be read: {error.strerror}") from error
        except FormatError as error:
            if required:
                raise
            if is_certain and not isinstance(error, NoLabelsError):
                self._result.reject(found.path, RejectionReason.BAD_MANIFEST, str(error))
                self.used.add(found.path)
            elif is_certain or not isinstance(error, NoLabelsError) or error.line is None:
                self.skip_causes[found.path] = error.cause
            return []
        if manifest.column_error:
            raise MosscapError(f"{printable_path(found.path)}: {manifest.column_error}")
        if is_certain or len(manifest.rows) > 1:
            self._gave_audio.add(found.path)
        self.used.update(manifest.files)
        self._result.add_unused(found.path, *manifest.warnings)
        return manifest.rows

    def _add_row(self, manifest: FoundFile, row: ManifestRow) -> AudioSource | None:
        if row.problem:
            self._reject_row(row, row.problem.reason, row.problem.detail)
        if row.stat is None:
            return None
        identity = self.identity(row.path)
        if self._outputs.contains(identity.rpartition(os.sep)[0]):
            self._reject_row(row, RejectionReason.OWN_OUTPUT, "the file is part of a mosscap export")
            return None
        if identity not in self.files:
            root = manifest.root or os.path.dirname(manifest.path)
            file = FoundFile(row.path, FileType.AUDIO, row.stat, root)
            self.files[identity] = AudioSource(file, [], named=True)
        source = self.files[identity]
        if row.problem and row.problem.reason == RejectionReason.VOTED_DOWN:
            self._voted_down.add(identity)
            source.rows = []
        if not row.problem and source.rows is not None and identity not in self._voted_down:
            source.rows.append(row)
        return source

    def _reject_row(self, row: ManifestRow, reason: RejectionReason, detail: str) -> None:
        self._result.reject(printable_path(row.path or row.file)[:1000], reason, f"{row.location}: {detail}")

    def _dead_link(self, found: FoundFile) -> None:
        if found.path in self._gave_audio:
            raise MosscapError(
                f"The link {printable_path(found.path)} led to recordings and now leads nowhere. "
                "Mount its drive, or remove the link."
            )
        if found.kind in {FileType.AUDIO, FileType.SHARD}:
            self._result.reject(found.path, RejectionReason.MISSING_AUDIO, "the link leads nowhere")


def may_be_manifest(found: FoundFile, is_sidecar: bool) -> bool:
    suffix = found.path.rpartition(".")[2].lower()
    if suffix == "parquet":
        return not holds_audio(found.path)
    if is_sidecar:
        return suffix == "json" and not is_emilia(found.path)
    return found.kind is FileType.TABLE or suffix == "txt"


def _names_no_audio(path: str, manifest: Manifest) -> FormatError:
    first = next((row for row in manifest.rows if row.path), manifest.rows[0] if manifest.rows else None)
    if first is None or first.problem is None:
        return NoLabelsError(path, None, "it has no rows.")
    if first.problem.reason != RejectionReason.MISSING_AUDIO:
        is_unrelated = first.problem.reason in {RejectionReason.NOT_AUDIO, RejectionReason.BAD_ROW}
        kind = NoLabelsError if is_unrelated else FormatError
        return kind(path, None, f"no row can be used ({first.location}: {first.problem}).")
    cause = (
        f"it names no audio that exists (line {first.line}, {printable_path(first.path)}: {first.problem}). "
        "Check its paths, or mount their drive."
    )
    return (FormatError if file_type(first.path) is FileType.AUDIO else NoLabelsError)(path, None, cause)
