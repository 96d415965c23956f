"""A project folder: its settings, lexicon, corrections and store."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from mosscap_assets.captioning.baselines.baseline import Baseline
from mosscap_assets.captioning.captioner import Captioner
from mosscap_assets.captioning.labels.learnt import LEARNT_FILE, LearntLabels, read_learnt
from mosscap_assets.captioning.labels.reader import LabelReader
from mosscap_assets.captioning.lexicon import Lexicon, project_lexicon, write_lexicon
from mosscap_assets.corrections.entries import CORRECTIONS_FILE, Corrections, read_corrections
from mosscap_assets.corrections.replacements import follow_replacements
from mosscap_assets.settings import Settings, settings_file
from mosscap_assets.training_prompts.export.ledger import LEDGER
from mosscap_resources.config.settings_file import SETTINGS_FILE, Changes
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.base import Embeds
from mosscap_resources.store.store import STORE_FOLDER, Store
from mosscap_resources.store.tables import FORMAT_FILE
from mosscap_resources.workers.pool import Workers

DEFAULT_FOLDER = "project"
PROJECT_VARIABLE = "MOSSCAP_PROJECT"


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    store_copy: Store | None = None

    @classmethod
    def open(cls, folder: Path, changes: Changes | None = None) -> Self:
        """Read the settings, with `changes` on top. Nothing is written."""
        project = cls(folder.resolve(), settings_file().read(folder, changes or {}))
        project._refuse_clash()
        return project

    @classmethod
    def open_existing(cls, folder: Path, changes: Changes | None = None) -> Self:
        if not (folder / SETTINGS_FILE).exists():
            raise MosscapError(f"{folder} has no {SETTINGS_FILE}. Start with: mosscap run AUDIO -p {folder}")
        return cls.open(folder, changes)

    def reopened(self, changes: Changes | None = None) -> Self:
        return self.open(self.folder, changes)

    def with_tables(self, tables: Changes) -> Self:
        written = self.settings.model_dump(mode="json")
        settings = settings_file().validate(written, tables, self.folder, "In the Launchpad,")
        return self if settings == self.settings else replace(self, settings=settings)

    def with_store(self, store: Store) -> Self:
        return self if store == self.store else replace(self, store_copy=store)

    def remember(self, changes: Changes) -> None:
        settings_file().save(self.folder, changes)
        write_lexicon(self.folder)

    @property
    def store(self) -> Store:
        return self.store_copy or Store.of_project(self.folder)

    @property
    def workers(self) -> Workers:
        return Workers(self.settings.workers, self.settings.compute)

    @property
    def export_folder(self) -> Path:
        return self.folder / "export"

    @property
    def edited_folder(self) -> Path:
        """Where files of the export that were edited by hand are kept."""
        return self.folder / "edited-exports"

    @property
    def evaluations_folder(self) -> Path:
        return self.folder / "evaluations"

    @property
    def own_folders(self) -> list[Path]:
        """Never read as input, even when the project lies inside an input folder."""
        return [self.folder / STORE_FOLDER, self.export_folder, self.edited_folder, self.evaluations_folder]

    @cached_property
    def lexicon(self) -> Lexicon:
        return project_lexicon(self.folder)

    @cached_property
    def written_corrections(self) -> Corrections:
        return read_corrections(self.folder / CORRECTIONS_FILE)

    @property
    def corrections(self) -> Corrections:
        """Each on the recording that now holds its sound."""
        return follow_replacements(self.written_corrections, self.store)

    @cached_property
    def label_reader(self) -> LabelReader:
        return LabelReader(self.lexicon, self.settings.labels)

    @cached_property
    def learnt(self) -> LearntLabels | None:
        scorer = self.settings.scorer
        embedding = scorer.embedding_identity() if isinstance(scorer, Embeds) else None
        return read_learnt(self.folder / LEARNT_FILE, embedding)

    def _refuse_clash(self) -> None:
        """Before the first run, the folders that mosscap will write in may still be the user's."""
        if (self.store.folder / FORMAT_FILE).exists():
            return
        for own, signs in (
            (self.store.folder, ("hashes", "locks", "current")),
            (self.export_folder, (LEDGER,)),
        ):
            theirs = next((path for path in own.glob("*") if not path.name.startswith(".")), None)
            if theirs and not any((own / sign).exists() for sign in signs):
                raise MosscapError(
                    f"{own} holds your files ({theirs.name}), and mosscap would write there. "
                    "Choose another project folder with -p."
                )

    def captioner(self, baseline: Baseline) -> Captioner:
        return Captioner(baseline, self.lexicon, self.settings.gate, self.settings.captions)
