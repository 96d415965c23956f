"""The tables of mosscap.toml. Each is defined beside the code that reads it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, create_model, field_validator

from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.captioning.baselines.baseline import BaselineSettings
from mosscap_assets.captioning.clips.quality import QualitySettings
from mosscap_assets.captioning.gate import GateSettings
from mosscap_assets.captioning.labels.reader import LabelSettings
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.orchestration.settings import AutomationSettings
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_assets.training_prompts.render import AugmentSettings
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.config.section import PATH, Section
from mosscap_resources.config.settings_file import SettingsFile
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.base import Scorer
from mosscap_resources.scorers.registry import SCORERS, ScoringSettings
from mosscap_resources.sources.path_pattern import PathPattern
from mosscap_resources.text.languages import normalize_language
from mosscap_resources.workers.base import WorkerSettings


class InputSettings(Section):
    """The recordings to caption. `mosscap run INPUT...` writes this table."""

    paths: Annotated[list[str], PATH] = Field(
        default_factory=list,
        description="Folders, files, globs, manifests, tar shards and Parquet files. Relative paths start"
        " at the project folder.",
    )
    language: str = Field(
        "", description="The language of every input whose manifest names none. If empty, it is detected."
    )
    languages: Annotated[dict[str, str], PATH] = Field(
        default_factory=dict,
        description='Overrides `language` for single inputs, such as { "/data/more" = "de" }.',
    )
    pattern: str = Field(
        "",
        description="Reads speaker, emotion, intensity, caption, gender, age, language, domain, scene or "
        "persona from each path, such as `{emotion}/*` or `{speaker}_{emotion}_*`. A regular "
        "expression with named groups works too.",
    )
    copies: Literal["reject", "keep", "ignore"] = Field(
        "reject",
        description="What to do with duplicates in another format, level, bandwidth or margin of silence."
        " `reject` keeps only the best. `keep` exports them all, on one side of the "
        "validation split. `ignore` does not look for them.",
    )

    @field_validator("paths", mode="before")
    @classmethod
    def _accept_one_path(cls, paths: object) -> object:
        return [paths] if isinstance(paths, str) else paths

    @field_validator("pattern")
    @classmethod
    def _names_labels(cls, pattern: str) -> str:
        if pattern:
            PathPattern(pattern)
        return pattern

    @field_validator("language")
    @classmethod
    def _normalize(cls, language: str) -> str:
        try:
            return normalize_language(language) if language else ""
        except MosscapError as error:
            raise ValueError(str(error)) from error

    @field_validator("languages")
    @classmethod
    def _normalize_each(cls, languages: dict[str, str]) -> dict[str, str]:
        return {path: cls._normalize(language) for path, language in languages.items()}


class Settings(Section):
    """Each scorer adds a table under its own name."""

    inputs: InputSettings = InputSettings()
    asr: AsrSettings = AsrSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    speakers: SpeakerSettings = SpeakerSettings()
    scoring: ScoringSettings = ScoringSettings()
    baseline: BaselineSettings = BaselineSettings()
    gate: GateSettings = GateSettings()
    labels: LabelSettings = LabelSettings()
    quality: QualitySettings = QualitySettings()
    captions: CaptionSettings = CaptionSettings()
    augment: AugmentSettings = AugmentSettings()
    export: ExportSettings = ExportSettings()
    compute: ComputeSettings = ComputeSettings()
    workers: WorkerSettings = WorkerSettings()
    automation: AutomationSettings = AutomationSettings()

    @property
    def scorer(self) -> Scorer[Any]:
        return SCORERS[self.scoring.scorer]

    @property
    def scorer_settings(self) -> Section:
        return self.table(self.scoring.scorer)

    def table(self, name: str) -> Section:
        return getattr(self, name)


def settings_file() -> SettingsFile[Settings]:
    return _with_tables_of(tuple(SCORERS))


def load_settings(project: Path | None, overrides: Sequence[str] = ()) -> Settings:
    """A project's settings, or the defaults, with `table.key=value` overrides on top."""
    return settings_file().read(project, settings_file().parse(overrides))


@cache
def _with_tables_of(scorers: tuple[str, ...]) -> SettingsFile[Settings]:
    fields: dict[str, Any] = {name: (SCORERS[name].SETTINGS, SCORERS[name].SETTINGS()) for name in scorers}
    return SettingsFile(create_model("Settings", __base__=Settings, **fields))
