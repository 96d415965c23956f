"""The recordings that the inputs amount to: each once, with what every manifest says about it."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH114, PTH120

import os
from dataclasses import dataclass, field
from functools import cache

from mosscap_resources.errors import MosscapError
from mosscap_resources.files import shown
from mosscap_resources.sources.formats.fields import LABEL_FIELDS, WHOLE_FILE, Annotations, Excerpt
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.table import ManifestError, NotAManifest
from mosscap_resources.sources.manifest import Listed, read_manifest
from mosscap_resources.sources.sidecars import Sidecars
from mosscap_resources.sources.walk import Found, OwnFolders


@dataclass(frozen=True, slots=True)
class Refusal:
    """An input that was set aside before any decoding."""

    source: str
    reason: str
    detail: str


@dataclass(slots=True)
class Item:
    """One file, and the annotations of each part of it that is wanted."""

    file: Found
    excerpts: dict[Excerpt, Annotations]
    manifests: dict[Excerpt, str] = field(default_factory=dict)
    named: bool = False
    """The user pointed at this very file, so it counts as audio whatever it looks like."""


class Inventory:
    def __init__(self, own: OwnFolders, sidecars: Sidecars, gave_audio: set[str]) -> None:
        self._own, self._sidecars, self._gave_audio = own, sidecars, gave_audio
        self._real_folder = cache(os.path.realpath)
        self._manifests: dict[str, bool] = {}
        self.files: dict[str, Item] = {}
        self.refused: list[Refusal] = []

    def identity(self, path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        folder, _, name = path.rpartition(os.sep)
        return self._real_folder(folder or os.sep) + os.sep + name

    def add_file(self, found: Found) -> Item | None:
        """Call after all manifests: a file that one names is taken only through its rows."""
        if found.stat is None:
            self._dead_link(found)
        elif found.kind is FileType.OTHER_ARCHIVE:
            detail = "only .tar and .tar.gz archives are read in place; unpack this one"
            self.refused.append(Refusal(shown(found.path), "unsupported_archive", detail))
        elif found.kind in {FileType.AUDIO, FileType.SHARD, FileType.UNKNOWN}:
            item = self.files.setdefault(self.identity(found.path), Item(found, {WHOLE_FILE: {}}))
            item.named |= found.root is None
            return item
        return None

    def add_manifest(self, found: Found) -> bool:
        """Whether the file is a manifest that names existing audio."""
        named = found.root is None
        is_candidate = found.kind is FileType.TABLE or (named and found.path.lower().endswith(".txt"))
        if not is_candidate or found.stat is None or self._sidecars.is_one(found.path):
            return False
        identity = self.identity(found.path)
        if identity not in self._manifests:
            rows = self._rows(found, required=named and found.kind is FileType.TABLE)
            self._manifests[identity] = bool(rows)
            for row in rows:
                self._add_row(found, row)
        return self._manifests[identity]

    def settle(self) -> None:
        """Where one manifest cuts a file into spans, another's row for all of it only adds its labels."""
        for item in self.files.values():
            makers = list(item.manifests.values())
            if len(makers) > 1 and makers.count(item.manifests.get(WHOLE_FILE, "")) == 1:
                whole = item.excerpts.pop(WHOLE_FILE)
                labels = {name: value for name, value in whole.items() if name in LABEL_FIELDS}
                item.excerpts = {excerpt: labels | own for excerpt, own in item.excerpts.items()}

    def _rows(self, found: Found, required: bool) -> list[Listed]:
        name = shown(found.path)
        required |= found.path in self._gave_audio
        try:
            rows = read_manifest(found.path)
        except OSError as error:
            raise MosscapError(f"{name} cannot be read: {error.strerror}") from error
        except ManifestError as error:
            if required:
                raise
            if not isinstance(error, NotAManifest):
                self.refused.append(Refusal(name, "bad_manifest", str(error)))
            return []
        if any(row.stat for row in rows):
            self._gave_audio.add(found.path)
            return rows
        first = next((row for row in rows if row.path), rows[0] if rows else None)
        example = f" (line {first.line}, {shown(first.path)}: {first.problem})" if first else ""
        detail = f"{name} names no audio that exists{example}. Check its paths, or mount their drive."
        if required:
            raise MosscapError(detail)
        if first and file_type(first.path) is FileType.AUDIO:
            self.refused.append(Refusal(name, "bad_manifest", detail))
        return []

    def _add_row(self, manifest: Found, row: Listed) -> None:
        def refuse(reason: str, detail: str) -> None:
            place = f"{shown(manifest.path)}, line {row.line}"
            self.refused.append(Refusal(shown(row.path)[:1000] or place, reason, f"{place}: {detail}"))

        if row.problem:
            refuse(row.problem.reason, row.problem.detail)
        if row.stat is None:
            return
        identity = self.identity(row.path)
        if self._own.hold(identity.rpartition(os.sep)[0]):
            refuse("own_output", "the file is part of a mosscap export")
            return
        if identity not in self.files:
            file = Found(row.path, FileType.AUDIO, row.stat, manifest.root or os.path.dirname(manifest.path))
            self.files[identity] = Item(file, {}, named=True)
        if row.problem:
            return
        item = self.files[identity]
        earlier = item.excerpts.setdefault(row.excerpt, {})
        item.manifests.setdefault(row.excerpt, manifest.path)
        if clash := next(
            (name for name, value in row.annotations.items() if earlier.get(name, value) != value), None
        ):
            refuse("conflicting_row", f"an earlier row gives this audio another {clash}, and was kept")
        else:
            earlier |= row.annotations

    def _dead_link(self, found: Found) -> None:
        if found.path in self._gave_audio:
            raise MosscapError(
                f"The link {shown(found.path)} led to recordings and now leads nowhere. "
                "Mount its drive, or remove the link."
            )
        if found.kind in {FileType.AUDIO, FileType.SHARD}:
            self.refused.append(Refusal(shown(found.path), "missing_audio", "the link leads nowhere"))
