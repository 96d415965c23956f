"""A project folder: its settings, lexicon, corrections and store."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mosscap_assets.captioning.corrections import CORRECTIONS_FILE, Correction, read_corrections
from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, Lexicon, load_lexicon
from mosscap_assets.graph.schemas import PARTS, TABLES
from mosscap_assets.settings.load import SETTINGS_FILE, Changes, settings_with
from mosscap_assets.settings.model import Settings
from mosscap_assets.settings.save import save_changes
from mosscap_resources.errors import MosscapError
from mosscap_resources.files import read_text, write_text
from mosscap_resources.store.store import Store
from mosscap_resources.store.views import STORE_FOLDER, write_database

LEXICON_FILE = "lexicon.toml"
DEFAULT_FOLDER = "project"
PROJECT_VARIABLE = "MOSSCAP_PROJECT"


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path, changes: Changes | None = None) -> "Project":
        """Read the settings, with `changes` on top. Nothing is written."""
        project = cls(folder.resolve(), settings_with(folder, changes or {}))
        project.store.check_format()
        return project

    @classmethod
    def open_existing(cls, folder: Path, changes: Changes | None = None) -> "Project":
        if not (folder / SETTINGS_FILE).exists():
            raise MosscapError(f"{folder} has no {SETTINGS_FILE}. Start with: mosscap run AUDIO -p {folder}")
        return cls.open(folder, changes)

    def set_up(self) -> None:
        """Write whatever the folder still lacks."""
        save_changes(self.folder, {})
        if not (self.folder / LEXICON_FILE).exists():
            write_text(self.folder / LEXICON_FILE, read_text(DEFAULT_LEXICON))
        self.store.create(PARTS, TABLES)
        write_database(self.folder)

    @property
    def store(self) -> Store:
        return Store(self.folder / STORE_FOLDER)

    @property
    def export_folder(self) -> Path:
        return self.folder / "export"

    @property
    def own_folders(self) -> list[Path]:
        """Never read as input, even when the project lies inside an input folder."""
        return [self.store.folder, self.export_folder]

    @cached_property
    def lexicon(self) -> Lexicon:
        path = self.folder / LEXICON_FILE
        return load_lexicon(path if path.exists() else DEFAULT_LEXICON)

    @cached_property
    def corrections(self) -> list[Correction]:
        return read_corrections(self.folder / CORRECTIONS_FILE)
