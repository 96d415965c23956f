"""A project folder: its settings, lexicon, corrections and store."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from mosscap_assets.captioning.baseline import Baseline
from mosscap_assets.captioning.captioner import Captioner
from mosscap_assets.captioning.corrections import CORRECTIONS_FILE, Correction, read_corrections
from mosscap_assets.captioning.lexicon import (
    Lexicon,
    project_lexicon,
    write_lexicon,
)
from mosscap_assets.settings import Settings, settings_file
from mosscap_resources.errors import MosscapError
from mosscap_resources.settings_file import SETTINGS_FILE, Changes
from mosscap_resources.store.store import Store
from mosscap_resources.workers.pool import Workers

DEFAULT_FOLDER = "project"
PROJECT_VARIABLE = "MOSSCAP_PROJECT"


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path, changes: Changes | None = None) -> Self:
        """Read the settings, with `changes` on top. Nothing is written."""
        return cls(folder.resolve(), settings_file().read(folder, changes or {}))

    @classmethod
    def open_existing(cls, folder: Path, changes: Changes | None = None) -> Self:
        if not (folder / SETTINGS_FILE).exists():
            raise MosscapError(f"{folder} has no {SETTINGS_FILE}. Start with: mosscap run AUDIO -p {folder}")
        return cls.open(folder, changes)

    def reopened(self, changes: Changes | None = None) -> Self:
        return self.open(self.folder, changes)

    def with_tables(self, tables: Changes) -> Self:
        settings = settings_file().validate(self.settings.model_dump(mode="json"), tables, self.folder)
        return self if settings == self.settings else replace(self, settings=settings)

    def remember(self, changes: Changes) -> None:
        settings_file().save(self.folder, changes)
        write_lexicon(self.folder)

    @property
    def store(self) -> Store:
        return Store.of_project(self.folder)

    @property
    def workers(self) -> Workers:
        return Workers(self.settings.workers, self.settings.compute)

    @property
    def export_folder(self) -> Path:
        return self.folder / "export"

    @property
    def own_folders(self) -> list[Path]:
        """Never read as input, even when the project lies inside an input folder."""
        return [self.store.folder, self.export_folder]

    @cached_property
    def lexicon(self) -> Lexicon:
        return project_lexicon(self.folder)

    @cached_property
    def corrections(self) -> list[Correction]:
        return read_corrections(self.folder / CORRECTIONS_FILE)

    def captioner(self, baseline: Baseline) -> Captioner:
        return Captioner(baseline, self.lexicon, self.settings.gate, self.settings.captions)
