"""Which key each recording's result should have at each stage, given the inputs and settings."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from mosscap_assets.captioning.baseline import Baseline
from mosscap_assets.graph.recipes import ASSETS, CODE_VERSIONS, recipes
from mosscap_assets.graph.schemas import EVERY_LANGUAGE, TABLES
from mosscap_assets.project import Project
from mosscap_resources.asr.registry import asr_identity
from mosscap_resources.errors import MosscapError
from mosscap_resources.keys import digest
from mosscap_resources.store.keying import digest_rows, with_keys
from mosscap_resources.store.store import FAILED, Recipe

HEARD_WITH = ("language", "text", "words", "turns", "speaker")
CAPTIONED_WITH = ("gender", "age", "scene", "persona")
NO_DOMAIN = "(no domain)"


class Lineage:
    """A snapshot: make a new one after an asset has been materialised."""

    def __init__(self, project: Project, inputs: pl.DataFrame | None = None) -> None:
        self.project = project
        self.settings = project.settings
        self.store = project.store
        self.recipes = recipes(project)
        if inputs is None:
            inputs = self.store.published("raw_audio", EVERY_LANGUAGE)
        if inputs is None:
            inputs = pl.DataFrame(schema=TABLES["raw_audio"])
        self.recordings = inputs.filter(pl.col("rejected").is_null()).with_columns(
            baseline=self._baseline_name()
        )
        self.languages: list[str] = self.recordings["language"].unique().sort().to_list()
        self._wanted: dict[tuple[str, str], pl.DataFrame] = {}

    def wanted(self, stage: str, language: str) -> pl.DataFrame:
        """The language's rows of raw_audio, in reading order, with their `key` at this stage."""
        if (stage, language) not in self._wanted:
            self._wanted[stage, language] = self._keyed(stage, language)
        return self._wanted[stage, language]

    def is_current(self, asset: str, language: str) -> bool:
        if asset == "baseline_stats":
            stored = self.store.recipe(asset, self.baseline_partition(language))
            return stored == self.baseline_recipe(language)
        index, wanted = self.store.index(asset, language), self.wanted(asset, language)
        return (
            self.store.recipe(asset, language) not in (None, FAILED)
            and index["key"].sort().equals(wanted["key"].sort())
            and set(index["part"].drop_nulls().unique()) <= set(self.store.parts(asset))
        )

    def ready(self, asset: str, only: Sequence[str] = ()) -> list[str]:
        """The chosen languages whose earlier assets are all current. The others keep their last results."""
        earlier = ASSETS[1 : ASSETS.index(asset)]
        chosen = [language for language in self.languages if not only or language in only]
        blockers = {
            language: next((before for before in earlier if not self.is_current(before, language)), None)
            for language in chosen
        }
        if chosen and all(blockers.values()):
            raise MosscapError(
                f"{asset} needs {blockers[chosen[0]]}, which is out of date for {chosen[0]}. "
                "Materialise that first, or use `mosscap run`."
            )
        return [language for language in chosen if not blockers[language]]

    def baseline_partition(self, language: str) -> str:
        return language if self.settings.baseline.source == "language" else EVERY_LANGUAGE

    def baseline_languages(self, language: str) -> list[str]:
        """The languages whose sentences this language's baseline is computed from."""
        by_source = {"language": [language], "corpus": self.languages, "domain": self.languages}
        return by_source.get(self.settings.baseline.source, [])

    def baseline_recipe(self, language: str) -> Recipe:
        sentences = [
            digest_rows(self.scored(name).select("key", "baseline"))
            for name in self.baseline_languages(language)
        ]
        return {
            **self.recipes["baseline_stats"],
            "the scorer": digest(self.recipes["sentence_scores"]),
            "the set of sentences": digest(sentences),
        }

    def scored(self, language: str) -> pl.DataFrame:
        return self._survivors("sentence_scores", language)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        """The published baselines by name."""
        partitions = self.store.partitions("baseline_stats")
        tables = [self.store.published("baseline_stats", partition) for partition in partitions]
        return {
            name: Baseline.from_frame(rows, scorer)
            for table in tables
            if table is not None
            for (name, scorer), rows in table.group_by("baseline", "scorer")
        }

    def _keyed(self, stage: str, language: str) -> pl.DataFrame:
        settings, recipe = self.settings, self.recipes[stage]
        if stage == "alignments":
            # Only the model that hears this language counts, so a new Whisper leaves English alone.
            model = asr_identity(settings.asr, settings.compute, language)
            made_with = (settings.alignment, recipe["the speaker model"], model)
            rows = self.recordings.filter(language=language)
            return with_keys(rows, ("recording_id", *HEARD_WITH), made_with, CODE_VERSIONS[stage])
        if stage == "sentence_scores":
            return with_keys(self._survivors("alignments", language), ["key"], recipe)
        if stage == "gated_emotions":
            keys = {name: baseline.key for name, baseline in self.baselines.items()}
            rows = self.scored(language).with_columns(baseline_key=_lookup("baseline", keys))
            return with_keys(rows, ["key", "baseline_key"], recipe)
        if stage == "captions":
            rows = self.wanted("gated_emotions", language)
            rows = rows.with_columns(corrections=_lookup("recording_id", self._correction_keys))
            shared = {**recipe, "the corrections": None}
            return with_keys(rows, ("key", "corrections", *CAPTIONED_WITH), shared)
        return with_keys(self.wanted("captions", language), ["key"], settings.augment, CODE_VERSIONS[stage])

    def _survivors(self, stage: str, language: str) -> pl.DataFrame:
        crashed = self.store.crashed(stage, language)
        return self.wanted(stage, language).join(crashed, on="key", how="anti", maintain_order="left")

    @cached_property
    def _correction_keys(self) -> dict[str, str]:
        by_recording = defaultdict(list)
        for correction in self.project.corrections:
            by_recording[correction.recording_id].append(digest(correction))
        return {recording_id: digest(sorted(keys)) for recording_id, keys in by_recording.items()}

    def _baseline_name(self) -> pl.Expr:
        source = self.settings.baseline.source
        if source == "language":
            return pl.col("language")
        return pl.col("domain").fill_null(NO_DOMAIN) if source == "domain" else pl.lit(source)


def _lookup(column: str, values: dict[str, str]) -> pl.Expr:
    if not values:
        return pl.lit(None, pl.String)
    return pl.col(column).replace_strict(values, default=None, return_dtype=pl.String)
