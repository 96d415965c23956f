"""What every stage declares. Its subclasses, in the modules beside this one, add how it is computed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple

import duckdb
import polars as pl

from mosscap_assets.engine.causes import Cause, CauseKind
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.store.store import DAMAGED, FAILED, INDEX_SCHEMA, Recipe
from mosscap_resources.store.tables import StoreTable, lost_parts

SHARED_LOCK = "tables"
FAILING_ROWS_SHOWN = 5

Charts = dict[str, dict[str, int]]
"""Bar charts by title, each with its bars' heights by label."""


@dataclass(frozen=True)
class Check:
    """What must hold after a stage has run. A failure stops that run, and every later one."""

    name: str
    description: str
    failing_rows: str
    """SQL for the rows that fail it. The table `recordings` has the ids being checked."""


@dataclass(frozen=True)
class Resource(Generic[P]):
    """A model or service that a stage works with, which Dagster shows with these tables of settings."""

    name: str
    description: str
    tables: Callable[[P], Sequence[str]]


WORKERS: Resource[Any] = Resource(
    "workers", "Where models run: in this process or on Ray.", lambda _: ("workers", "compute")
)


@dataclass(frozen=True)
class Output(Generic[P]):
    """Files that are written from a stage's rows, once its checks have passed."""

    name: str
    """Of its asset."""
    is_current: Callable[[Lineage[P]], bool]
    write: Callable[[Lineage[P]], dict[str, Any]]
    """Returns what Dagster shows of it."""
    prepare: Callable[[Lineage[P]], None] = lambda _: None
    """Refuses settings that cannot be written, before they are saved. The store's views exist."""
    tables: tuple[StoreTable, ...] = ()
    """Whole tables that it publishes about what it wrote."""


class WorkCounts(NamedTuple):
    """How many results running a stage made, and how many it found."""

    computed: int
    reused: int


class PendingWork(NamedTuple):
    """A stage's work in one language. It has no causes if it only follows from an earlier stage's."""

    recordings: int
    causes: list[Cause]


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage(ABC, Generic[P]):
    name: str
    description: str
    version: int
    """Raise it when the code gives other results for the same input."""
    reads: tuple["Stage[P]", ...] = ()
    settings: tuple[str, ...] = ()
    """The tables, or single `table.key`s, that its results depend on."""
    files: Callable[[P], Recipe] = lambda _: {}
    """A key for each model and file that they depend on, under the name that `mosscap plan` prints."""
    resources: tuple[Resource[P], ...] = ()
    columns: pl.Schema
    checks: tuple[Check, ...] = ()
    output: Output[P] | None = None
    view_select: str = "*"
    view_join: str = ""
    view_where: str = "true"
    """The three `view_` clauses make the stage's view. `stored_<name>` has all columns and rows."""
    rejections: str = ""
    """SQL for what it dropped: source, sentence_id, reason, detail, recording_id, duration_s."""
    charts: Callable[[duckdb.DuckDBPyRelation], dict[str, Charts]] = lambda _: {}

    on_workers: ClassVar[bool] = False
    in_parts: ClassVar[bool] = False

    @cached_property
    def ancestors(self) -> list["Stage[P]"]:
        """All that it is built on, earliest first."""
        return list(dict.fromkeys(each for read in self.reads for each in (*read.ancestors, read)))

    @property
    def covered(self) -> set["Stage[P]"]:
        """The stages whose keys are part of its own."""
        return set()

    @property
    def tables(self) -> list[StoreTable]:
        return [StoreTable(self.name, self.columns, self.in_parts)]

    def view_query(self, rows: str) -> str:
        return f"SELECT {self.view_select} FROM {rows} {self.view_join} WHERE {self.view_where}"

    def recipe(self, project: P) -> Recipe:
        chosen = {name.partition(".")[0] for name in self.settings}
        return {
            **{
                f"{table}.{key}": value
                for table, values in project.settings.model_dump(mode="json", include=chosen).items()
                for key, value in values.items()
                if table in self.settings or f"{table}.{key}" in self.settings
            },
            **self.files(project),
            "mosscap's code": self.version,
        }

    def lock(self, language: str) -> str:
        return SHARED_LOCK

    def spans_languages(self, project: P) -> bool:
        """Whether one language's results wait for the earlier stages of all."""
        return False

    def partition(self, project: P, language: str) -> str:
        """Where the store keeps a language's results."""
        return language

    def changes(self, lineage: Lineage[P], language: str, recipe: Recipe | None = None) -> list[Cause]:
        """How the stored results' recipe differs from the current one."""
        stored = lineage.store.recipe(self.name, self.partition(lineage.project, language))
        if damage := self.damage(lineage, language):
            return damage
        if stored is None or stored == FAILED:
            return [Cause(CauseKind.NEVER_RUN if stored is None else CauseKind.CHECK_FAILED, self.name)]
        return [
            Cause(CauseKind.SETTING_CHANGED, name, stored.get(name), value)
            if "." in name
            else Cause(CauseKind.DEPENDENCY_CHANGED, name)
            for name, value in (recipe or lineage.recipes[self.name]).items()
            if stored.get(name) != value
        ]

    def damage(self, lineage: Lineage[P], language: str) -> list[Cause]:
        """The language's files that were lost, if any."""
        store, partition, causes = lineage.store, self.partition(lineage.project, language), []
        for table in self.tables:
            if store.recipe(table.name, partition) == DAMAGED:
                index = store.current_file(table.name, partition).relative_to(store.folder.parent)
                causes.append(Cause(CauseKind.INDEX_DAMAGED, str(index)))
            elif lost := lost_parts(store, table, partition):
                more = f" and {len(lost) - 1} more" if lost[1:] else ""
                causes.append(
                    Cause(CauseKind.PARTS_LOST, f"{lost[0].relative_to(store.folder.parent)}{more}")
                )
        return causes

    def require_ready(self, lineage: Lineage[P], language: str) -> None:
        for each in self.ancestors:
            if not each.is_current(lineage, language):
                raise MosscapError(
                    f"{self.name} needs {each.name}, which is out of date for {language}. "
                    "Materialise that first."
                )

    def failing_rows(
        self, check: Check, lineage: Lineage[P], languages: Sequence[str]
    ) -> list[dict[str, Any]]:
        """The first few rows that fail a check."""
        indexes = (lineage.store.index(self.name, language) for language in languages)
        with lineage.connect() as connection:
            connection.register(
                "recordings", pl.concat([INDEX_SCHEMA.to_frame(), *indexes])[["recording_id"]]
            )
            return connection.sql(check.failing_rows).limit(FAILING_ROWS_SHOWN).pl().to_dicts()

    def keys_unknown(self, lineage: Lineage[P], language: str) -> bool:
        """Whether the keys that it passes on cannot be known until it has run."""
        return False

    def with_lookup_columns(
        self, lineage: Lineage[P], language: str, recordings: pl.DataFrame
    ) -> pl.DataFrame:
        """`recordings` with the columns by which a stage that reads this one finds its rows."""
        return recordings

    def prepare(self, project: P, languages: Iterable[str]) -> None:
        """Fetch and check what the work needs, so that a run stops before any work if it cannot be had.

        `languages` are those in which it has recordings to compute.
        """
        return

    @abstractmethod
    def keys(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        """`recording_id` and the `key` that it passes on, for each recording that later stages get."""

    @abstractmethod
    def is_current(self, lineage: Lineage[P], language: str) -> bool: ...

    @abstractmethod
    def due(self, lineage: Lineage[P], language: str) -> PendingWork | None: ...

    @abstractmethod
    def data_version(self, lineage: Lineage[P], language: str) -> str:
        """Changes exactly when a key of the language's stored results does."""

    @abstractmethod
    def materialize(self, lineage: Lineage[P], language: str) -> WorkCounts:
        """Bring one language up to date. The others keep their last results."""


def rejections_query(stages: Sequence[Stage[P]]) -> str:
    """SQL for all that these stages rejected. Empty if none of them ever does."""
    queries, crashed = [], RejectionReason.CRASHED_WORKER
    for stage in stages:
        if stage.rejections:
            queries.append(f"SELECT '{stage.name}', * FROM ({stage.rejections})")
        if stage.on_workers and stage.reads:
            queries.append(
                f"SELECT '{stage.name}', source, NULL, '{crashed}', '{crashed.description}', "
                f"recording_id, duration_s FROM current_files('{stage.name}') "
                f"JOIN {stage.ancestors[0].name} USING (recording_id) WHERE part IS NULL"
            )
    columns = "stage, source, sentence_id, reason, detail, recording_id, duration_s"
    return f"FROM ({' UNION ALL '.join(queries)}) rejected({columns})" if queries else ""
