"""What every stage declares. The kinds of stage, in the modules beside this one, add how it is worked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple

import duckdb
import polars as pl

from mosscap_assets.engine.lineage import Lineage, P
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.migration import Migration, Table
from mosscap_resources.store.store import FAILED, Recipe

SHARED_LOCK = "tables"

Charts = dict[str, dict[str, int]]
"""Bar charts by title, each with its bars' heights by label."""


@dataclass(frozen=True)
class Check:
    """What must hold after a stage has run. A failure stops that run, and every later one."""

    name: str
    description: str
    offenders: str
    """SQL for the rows that break it. The table `recordings` has the ids being checked."""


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
    is_current: Callable[[Lineage[P]], bool]
    write: Callable[[Lineage[P]], dict[str, Any]]
    """Returns what Dagster shows of it."""
    prepare: Callable[[Lineage[P]], None] = lambda _: None
    """Refuses settings that cannot be written, before they are saved. The store's views exist."""
    tables: tuple[Table, ...] = ()
    """Whole tables that it publishes about what it wrote."""


@dataclass(frozen=True)
class Outcome:
    """What running a stage did."""

    version: str
    """Dagster's data version: it changes exactly when a result's key does."""
    computed: int
    reused: int
    languages: Sequence[str]


class Due(NamedTuple):
    """Work that a stage has in one language. An empty `why` leaves it to the stage before."""

    recordings: int
    why: str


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
    migrations: tuple[Migration, ...] = ()
    """One for each change of `columns` since the first release."""
    checks: tuple[Check, ...] = ()
    output: Output[P] | None = None
    shown: str = "*"
    joined: str = ""
    kept: str = "true"
    """With the two above: the stage's view, in SQL. `stored_<name>` has all columns and rows."""
    rejections: str = ""
    """SQL for what it dropped: source, sentence_id, reason, detail, recording_id, duration_s."""
    charts: Callable[[duckdb.DuckDBPyRelation], dict[str, Charts]] = lambda _: {}

    per_language: ClassVar[bool] = False
    """Whether each language is a partition and a run of its own."""
    on_workers: ClassVar[bool] = False

    @cached_property
    def ancestors(self) -> list["Stage[P]"]:
        """All that it is built on, earliest first."""
        return list(dict.fromkeys(each for read in self.reads for each in (*read.ancestors, read)))

    @property
    def covered(self) -> set["Stage[P]"]:
        """The stages whose keys are part of its own."""
        return set()

    @property
    def tables(self) -> list[Table]:
        return [Table(self.name, self.columns, in_parts=False, migrations=self.migrations)]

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

    def lock(self, language: str | None) -> str:
        return f"language-{language}" if self.per_language else SHARED_LOCK

    def partition(self, project: P, language: str) -> str:
        """Where the store keeps a language's results."""
        return language

    def changes(self, lineage: Lineage[P], language: str, recipe: Recipe | None = None) -> list[str]:
        """How the stored results' recipe differs from today's."""
        stored = lineage.store.recipe(self.name, self.partition(lineage.project, language))
        if stored is None or stored == FAILED:
            return [f"{self.name} is not made yet" if stored is None else f"a check of {self.name} failed"]
        return [
            f"{name} changed from {stored.get(name)!r} to {value!r}" if "." in name else f"{name} changed"
            for name, value in (recipe or lineage.recipes[self.name]).items()
            if stored.get(name) != value
        ]

    def ready(self, lineage: Lineage[P], only: Sequence[str]) -> list[str]:
        """The chosen languages whose earlier stages are all current. The others keep their last results."""
        blockers = {
            language: next((each for each in self.ancestors if not each.is_current(lineage, language)), None)
            for language in lineage.languages
            if not only or language in only
        }
        blocked = {language: blocker.name for language, blocker in blockers.items() if blocker}
        if blocked and len(blocked) == len(blockers):
            language, name = min(blocked.items())
            raise MosscapError(
                f"{self.name} needs {name}, which is out of date for {language}. "
                "Materialise that first, or use `mosscap run`."
            )
        return [language for language in blockers if language not in blocked]

    def unsettled(self, lineage: Lineage[P], language: str) -> bool:
        """Whether the keys that it passes on cannot be known until it has run."""
        return False

    def offered(self, lineage: Lineage[P], language: str, recordings: pl.DataFrame) -> pl.DataFrame:
        """`recordings` with the columns by which a stage that reads this one finds its rows."""
        return recordings

    @abstractmethod
    def prepare(self, project: P, languages: Iterable[str]) -> None:
        """Fetch and check what the work needs, so that a run stops before any work if it cannot be had.

        `languages` are those in which it has recordings to compute.
        """

    @abstractmethod
    def keys(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        """`recording_id` and the `key` that it passes on, for each recording that later stages get."""

    @abstractmethod
    def is_current(self, lineage: Lineage[P], language: str) -> bool: ...

    @abstractmethod
    def due(self, lineage: Lineage[P], language: str) -> Due | None: ...

    @abstractmethod
    def materialize(self, lineage: Lineage[P], only: Sequence[str]) -> Outcome:
        """Bring the chosen languages up to date, or all that are ready."""
