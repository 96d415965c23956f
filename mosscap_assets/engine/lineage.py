"""What the engine needs of a project, and a snapshot of one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

import duckdb
import polars as pl

from mosscap_resources.config.section import Section
from mosscap_resources.config.settings_file import Changes
from mosscap_resources.store import database
from mosscap_resources.store.store import Recipe, Store
from mosscap_resources.workers.pool import Workers

Value = TypeVar("Value")


class ProjectLike(Protocol):
    @property
    def folder(self) -> Path: ...

    @property
    def settings(self) -> Section: ...

    @property
    def store(self) -> Store: ...

    @property
    def workers(self) -> Workers: ...

    def reopened(self, changes: Changes | None = None) -> Self:
        """The project as its files are now, with `changes` on top."""

    def with_tables(self, tables: Changes) -> Self:
        """The project as it was read, with the values that were typed in the Launchpad."""

    def with_store(self, store: Store) -> Self:
        """The project with its results read from there."""

    def remember(self, changes: Changes) -> None:
        """Save `changes`, and write those of the user's files that are missing."""


P = TypeVar("P", bound=ProjectLike)


@dataclass(frozen=True)
class Lineage(Generic[P]):
    """The inputs and recipes that every key follows from. Take a new one after a stage has run."""

    project: P
    recordings: pl.DataFrame
    """The inputs that were not rejected, in reading order."""
    recipes: dict[str, Recipe]
    views: str
    _known: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def store(self) -> Store:
        return self.project.store

    @property
    def languages(self) -> list[str]:
        return self.once("languages", lambda: self.recordings["language"].unique().sort().to_list())

    def once(self, name: Hashable, compute: Callable[[], Value]) -> Value:
        if name not in self._known:
            self._known[name] = compute()
        return self._known[name]

    def connect(self) -> duckdb.DuckDBPyConnection:
        return database.shared_cursor(self.store, self.views)
