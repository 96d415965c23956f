"""A stage with one result for each group of recordings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.stage import PendingWork, Stage, WorkCounts
from mosscap_resources.store.store import EVERY_LANGUAGE, Recipe, Store
from mosscap_resources.system.hashing import digest

Scope = Literal["nothing", "one language", "all languages"]


@dataclass(frozen=True, kw_only=True, eq=False)
class SummaryStage(Stage[P]):
    """Later stages are keyed by a result's content, so one that comes out the same redoes nothing."""

    scope: Callable[[P], Scope]
    """Whose rows of the first stage that it reads go into a result."""
    group: Callable[[P], pl.Expr]
    """The name of each recording's group."""
    made_from: Callable[[Lineage[P], Sequence[str]], Recipe]
    """What its recipe holds of the rows of these languages."""
    work: Callable[[Lineage[P], Sequence[str]], pl.DataFrame]
    """The rows of all groups, from the rows of these languages."""
    result_keys: Callable[[Store], dict[str, str]]
    """A key of each published group's content."""
    needs: Callable[[P], object] = lambda _: None
    """Fetches and checks the files that the work reads."""
    divides_batches: bool = False
    """Whether the stages that read it get one of its groups at a time."""

    def partition(self, project: P, language: str) -> str:
        return language if self.scope(project) == "one language" else EVERY_LANGUAGE

    def spans_languages(self, project: P) -> bool:
        return self.scope(project) == "all languages"

    def sources(self, lineage: Lineage[P], language: str) -> list[str]:
        """The languages whose rows go into this language's results."""
        by_scope = {"one language": [language], "all languages": lineage.languages}
        return by_scope.get(self.scope(lineage.project), [])

    def members(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        """`recording_id`, the `key` of its rows and its `group`."""
        groups = lineage.recordings.select("recording_id", group=self.group(lineage.project))
        return self.reads[0].keys(lineage, language).join(groups, on="recording_id", maintain_order="left")

    def prepare(self, project: P, languages: Iterable[str]) -> None:
        self.needs(project)

    def with_lookup_columns(
        self, lineage: Lineage[P], language: str, recordings: pl.DataFrame
    ) -> pl.DataFrame:
        return recordings.with_columns(self.group(lineage.project).alias(self.name))

    def keys(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        known = lineage.once((self.name, "keys"), lambda: self.result_keys(lineage.store))
        return self.members(lineage, language).select("recording_id", key=look_up("group", known))

    def is_current(self, lineage: Lineage[P], language: str) -> bool:
        stored = lineage.store.recipe(self.name, self.partition(lineage.project, language))
        return stored == self._full_recipe(lineage, language)

    def keys_unknown(self, lineage: Lineage[P], language: str) -> bool:
        return not self.is_current(lineage, language)

    def due(self, lineage: Lineage[P], language: str) -> PendingWork | None:
        if not (changes := self.changes(lineage, language, self._full_recipe(lineage, language))):
            return None
        read = sum(self.members(lineage, each).height for each in self.sources(lineage, language))
        return PendingWork(read, changes)

    def data_version(self, lineage: Lineage[P], language: str) -> str:
        known, groups = self.result_keys(lineage.store), self.members(lineage, language)["group"]
        return digest([known.get(group) for group in groups.drop_nulls().unique().sort()])

    def materialize(self, lineage: Lineage[P], language: str) -> WorkCounts:
        project, store = lineage.project, lineage.store
        self.require_ready(lineage, language)
        if stale := not self.is_current(lineage, language):
            rows = self.tables[0].conform(self.work(lineage, self.sources(lineage, language)))
            store.publish(
                self.name, self.partition(project, language), rows, self._full_recipe(lineage, language)
            )
        wanted = {self.partition(project, each) for each in lineage.languages}
        for partition in set(store.partitions(self.name)) - wanted:
            store.withdraw(self.name, partition)
        return WorkCounts(int(stale), int(not stale))

    def _full_recipe(self, lineage: Lineage[P], language: str) -> Recipe:
        return lineage.once(
            (self.name, "recipe", self.partition(lineage.project, language)),
            lambda: lineage.recipes[self.name] | self.made_from(lineage, self.sources(lineage, language)),
        )


def look_up(column: str, values: dict[str, str]) -> pl.Expr:
    if not values:
        return pl.lit(None, pl.String)
    return pl.col(column).replace_strict(values, default=None, return_dtype=pl.String)
