"""A list of declarations, and what follows from them together: the store's tables, views and versions."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Generic

import duckdb
import polars as pl

from mosscap_assets.engine.causes import describe_causes
from mosscap_assets.engine.input_stage import USABLE, InputStage
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.recording_stage import ModelStage
from mosscap_assets.engine.stage import Stage, rejections_query
from mosscap_resources.errors import MosscapError
from mosscap_resources.store import database
from mosscap_resources.store.store import EVERY_LANGUAGE, Store
from mosscap_resources.store.tables import FORMAT, StoreTable, clear_damaged, create_tables, stored_format
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.progress import print_message, progress_bar
from mosscap_resources.text.formatting import format_hours
from mosscap_resources.upgrades.store import is_older, readable_store, upgrade_store


class StageGraph(Generic[P]):
    def __init__(
        self,
        inputs: InputStage[P],
        *later: Stage[P],
        joined_views: str = "",
        other_tables: Sequence[StoreTable] = (),
    ) -> None:
        """Each stage comes after those that it reads. `joined_views` is SQL for views over several."""
        self.inputs, self.later, self._joined_views = inputs, later, joined_views
        self.stages = (inputs, *later)
        self.outputs = {stage.output.name: stage for stage in later if stage.output}
        self.tables = [table for stage in self.stages for table in stage.tables]
        self.tables += [table for stage in later if stage.output for table in stage.output.tables]
        self.tables += other_tables

    def set_up(self, project: P, confirm: Callable[[], None] = lambda: None) -> None:
        """Write whatever the project's folder still lacks."""
        self.repair(project, confirm)
        project.remember({})
        self.create_store(project)

    def repair(self, project: P, confirm: Callable[[], None] = lambda: None) -> None:
        """Before writing: upgrade an older store unless `confirm` raises, and discard damaged files."""
        store = project.store
        if notice := self.upgrade_notice(project):
            print_message(notice)
            confirm()
            with progress_bar("Upgrading"):
                upgrade_store(store, self.tables)
            database.write_file(store, self.views)
        clear_damaged(store, self.tables)

    def readable(self, project: P) -> P:
        """For commands that only read: as it would be after `repair`, though nothing in it is changed."""
        return project.with_store(readable_store(project.store, self.tables))

    def upgrade_notice(self, project: P) -> str:
        """What an upgrade and the run after it would cost. Empty if the store needs none."""
        if not is_older(store := project.store):
            return ""
        lineage, redone, size = self.lineage(self.readable(project)), [], 0.0
        for stage in (each for each in self.later if isinstance(each, ModelStage)):
            if seconds := sum(_seconds(stage.missing(lineage, each)) for each in lineage.languages):
                redone.append(f"{stage.label.lower()} {format_hours(seconds)} of audio")
                size += store.size(stage.name) * seconds / _seconds(lineage.recordings)
        cost = (
            f"The run then repeats {' and '.join(redone)}, which takes about as long as it first did. "
            f"The store grows by about {size / 1e6:,.1f} MB, until `mosscap clean`."
        )
        return (
            f"{store.folder} has format {stored_format(store)}. A run upgrades it to format {FORMAT}, which "
            f"earlier releases cannot open. {cost if redone else 'No model work is redone.'}"
        )

    def create_store(self, project: P) -> None:
        create_tables(project.store, self.tables)
        database.write_file(project.store, self.views)

    def lineage(self, project: P, inputs: pl.DataFrame | None = None) -> Lineage[P]:
        """For a scan of the `inputs`, or else for the published ones."""
        if inputs is None:
            inputs = self.inputs.published(project.store)
        if inputs is None:
            inputs = pl.DataFrame(schema=self.inputs.columns)
        recipes = {stage.name: stage.recipe(project) for stage in self.stages}
        return Lineage(project, inputs.filter(USABLE), recipes, self.views)

    def scan_inputs(self, project: P, removed: Sequence[str] = ()) -> pl.DataFrame:
        return self.inputs.scan_inputs(project, removed)

    def connect(self, folder: Path) -> duckdb.DuckDBPyConnection:
        """The views of the project in `folder`, whatever state its settings are in."""
        store = Store.of_project(folder.resolve())
        if stored_format(store) is None:
            raise MosscapError(f"{folder} holds no results yet. Start with: mosscap run AUDIO -p {folder}")
        return database.connect(readable_store(store, self.tables), self.views)

    def code_versions(self, project: P) -> dict[str, str]:
        """Each version covers the recipes before it too, since Dagster only marks direct dependents stale.

        That of the inputs is left out of the rest: what they pass on is covered by their data version.
        """
        recipes = {stage: stage.recipe(project) for stage in self.stages}
        return {
            stage.name: digest([recipes[each] for each in (*stage.ancestors, stage)][1:] or recipes[stage])
            for stage in self.stages
        }

    def settings_key(self, project: P) -> str | None:
        """A key of the current settings and the files that they name. None while one is invalid."""
        try:
            now = project.reopened()
            return digest(now.settings, self.code_versions(now))
        except MosscapError:
            return None

    def refuse_damage(self, lineage: Lineage[P]) -> None:
        """Before work that would take a lost file's results for unwanted ones."""
        for language in lineage.languages or [EVERY_LANGUAGE]:
            for stage in self.stages:
                if damage := stage.damage(lineage, language):
                    raise MosscapError(
                        f"{describe_causes(damage)}. Redo it first, with a run of all languages."
                    )

    @cached_property
    def views(self) -> str:
        """SQL for each stage's two views and for `rejections`, with the views that join them after."""
        # A view of `*` keeps the columns that it was made with, so a new format must make it anew.
        script = [f"-- format {FORMAT}", database.shipped_sql("macros")]
        for stage in self.stages:
            rows = "current_rows" if stage.in_parts else "current_files"
            script += [
                f"CREATE OR REPLACE VIEW stored_{stage.name} AS FROM {rows}('{stage.name}');",
                f"-- {stage.description}",
                f"CREATE OR REPLACE VIEW {stage.name} AS {stage.view_query(f'stored_{stage.name}')};",
            ]
        script.append("-- One row is a rejected sentence, or a rejected input if `sentence_id` is null.")
        script.append(f"CREATE OR REPLACE VIEW rejections AS {rejections_query(self.stages)};")
        return "\n".join([*script, self._joined_views])


def _seconds(recordings: pl.DataFrame) -> float:
    return float(recordings["duration_s"].sum())
