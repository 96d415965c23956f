"""The store, and each declared resource, as Dagster shows and configures them."""

import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field, PrivateAttr, create_model

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P, Value
from mosscap_assets.engine.stage import WORKERS, Resource, Stage
from mosscap_resources.config.section import Section
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import MODELS_LOCK, hold_lock
from mosscap_resources.store.store import Store

STORE = "store"


class StoreResource(dg.ConfigurableResource):
    """The project's results: immutable Parquet parts, under DuckDB views."""

    folder: str = Field(description="The folder `store` in the project.")
    _held: ExitStack = PrivateAttr(default_factory=ExitStack)
    _done: dict[str, Any] = PrivateAttr(default_factory=dict)

    def open(self) -> Store:
        return Store(Path(self.folder))

    def take_models(self) -> None:
        """Wait until no other run has models loaded. The turn lasts to the end of the run, as they do."""
        self._held.enter_context(hold_lock(Path(self.folder), MODELS_LOCK))

    def once(self, name: str, work: Callable[[], Value]) -> Value:
        """Once for all the steps of a run."""
        if name not in self._done:
            self._done[name] = work()
        return self._done[name]

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._held.close()
        self._done.clear()


def used_by(*stages: Stage[P]) -> list[Resource[P]]:
    """A stage's keys follow the models of the stages before it, so it needs their settings too."""
    models = [
        resource for stage in stages for each in (*stage.ancestors, stage) for resource in each.resources
    ]
    return list(dict.fromkeys([*models, WORKERS]))


def define_resources(graph: StageGraph[P], project: P) -> dict[str, dg.ConfigurableResource]:
    resources: dict[str, dg.ConfigurableResource] = {STORE: StoreResource(folder=str(project.store.folder))}
    for each in used_by(*graph.stages):
        tables: dict[str, Any] = {
            table: _overrides(table, getattr(project.settings, table)) for table in each.tables(project)
        }
        name = f"{each.name.title()}Resource"
        kind = create_model(name, __base__=dg.ConfigurableResource, __doc__=each.description, **tables)
        resources[each.name] = kind()
    return resources


def as_configured(project: P, provided: Any, used: Iterable[Resource[P]]) -> P:
    """The project under a run's own configuration, which like `mosscap plan --set` is not saved."""
    if getattr(provided, STORE).open() != project.store:
        raise MosscapError(
            f"These assets belong to {project.folder}. Start `mosscap ui` in the other project."
        )
    tables = {
        name: table for each in used for name, table in getattr(provided, each.name).model_dump().items()
    }
    return project.with_tables(tables)


def _overrides(table: str, section: Section) -> tuple[type, Any]:
    """Empty by default. Dagster stores a run's defaults, and Re-execute would bring old values back."""
    values = ", ".join(
        f"{key} = {json.dumps(value)}" for key, value in section.model_dump(mode="json").items()
    )
    return dict[str, Any], Field(
        {}, description=f"For one run, in place of [{table}] in mosscap.toml: {values}"
    )
