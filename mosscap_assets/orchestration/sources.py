"""The observed sources, whose data versions make Dagster call an asset Unsynced when it has work.

`inputs` has a version for each language's recordings, and `plan` one for the work before the outputs.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import dagster as dg
import polars as pl

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import UNEXAMINED
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import Step, plan
from mosscap_assets.orchestration.history import data_version, latest_event
from mosscap_assets.orchestration.instance import QUIET
from mosscap_assets.orchestration.specs import GROUP, INPUTS, LANGUAGE, LANGUAGES, PLAN
from mosscap_resources.store.store import digest_rows
from mosscap_resources.system.hashing import digest


@dataclass(frozen=True)
class ProjectState(Generic[P]):
    graph: StageGraph[P]
    project: P
    scanned: pl.DataFrame | None = None
    """The inputs as they are now. None if they were listed a moment ago."""

    @cached_property
    def steps(self) -> list[Step]:
        return plan(self.graph, self.project, self.scanned)

    @cached_property
    def input_versions(self) -> dict[str, str]:
        """Of both the listed recordings and those found now, so that listing them counts as a change."""
        listed = self.graph.inputs.published(self.project.store)
        ids = [
            table.filter(pl.col("rejected").fill_null(UNEXAMINED) == UNEXAMINED)["language", "recording_id"]
            for table in (listed, listed if self.scanned is None else self.scanned)
            if table is not None
        ]
        languages = {language for table in ids for language in table["language"].drop_nulls().unique()}
        return {each: digest([digest_rows(rows.filter(language=each)) for rows in ids]) for each in languages}

    @cached_property
    def plan_version(self) -> str:
        return digest([str(step) for step in self.steps if step.asset not in self.graph.outputs])

    def is_observed(self, source: str, instance: dg.DagsterInstance) -> bool:
        versions = {None: self.plan_version} if source == PLAN else self.input_versions
        return all(
            data_version(latest_event(instance, source, key)) == each for key, each in versions.items()
        )

    def observe(self, source: str, instance: dg.DagsterInstance) -> None:
        """In a run of its own, before the assets that must be made from this version."""
        if not self.is_observed(source, instance):
            jobs = define_sources(lambda: self)
            jobs.resolve_job_def(job_name(source)).execute_in_process({"loggers": QUIET}, instance)


def job_name(source: str) -> str:
    return f"observe_{source}"


def define_sources(state: Callable[[], ProjectState[P]]) -> dg.Definitions:
    def observe_inputs(context: dg.OpExecutionContext) -> dg.DataVersionsByPartition:
        """Each language's recordings, among the files under [inputs]."""
        known = context.instance.get_dynamic_partitions(LANGUAGE)
        versions = state().input_versions
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            return dg.DataVersionsByPartition({key: versions[key] for key in known if key in versions})

    def observe_plan() -> dg.ObserveResult:
        """What `mosscap plan` finds to do in the inputs, settings, lexicon, corrections and results."""
        now = state()
        rows = [dg.TableRecord({"due": str(step)}) for step in now.steps]
        metadata = {"to do": dg.MetadataValue.table(rows) if rows else "nothing"}
        return dg.ObserveResult(data_version=dg.DataVersion(now.plan_version), metadata=metadata)

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):  # observable sources are in beta
        sources = [
            dg.observable_source_asset(name=INPUTS, group_name=GROUP, partitions_def=LANGUAGES)(
                observe_inputs
            ),
            dg.observable_source_asset(name=PLAN, group_name=GROUP)(observe_plan),
        ]
    return dg.Definitions(
        sources,
        jobs=[
            dg.define_asset_job(job_name(name), name, config={"loggers": QUIET}) for name in (INPUTS, PLAN)
        ],
    )
