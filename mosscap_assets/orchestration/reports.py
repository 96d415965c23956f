"""An asset that only shows results from outside the graph. It is observed, so no run or backfill makes it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dagster as dg

from mosscap_assets.engine.lineage import ProjectLike
from mosscap_assets.orchestration import instance as instances
from mosscap_assets.orchestration.sources import job_name
from mosscap_assets.orchestration.specs import GROUP

Summary = Callable[[], dict[str, Any]]
"""Metadata, in which a list of rows is shown as a table."""


def define_report(name: str, after: Sequence[str], summary: Summary) -> dg.Definitions:
    spec = dg.AssetSpec(
        name, deps=after, group_name=GROUP, description="The results of `mosscap evaluate run`."
    )

    def observe() -> Iterator[dg.ObserveResult]:
        metadata = {
            key: dg.MetadataValue.table(list(map(dg.TableRecord, value)))
            if isinstance(value, list)
            else value
            for key, value in summary().items()
        }
        yield dg.ObserveResult(asset_key=spec.key, metadata=metadata)

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        asset = dg.multi_observable_source_asset(name=name, specs=[spec])(observe)
    return dg.Definitions([asset], jobs=[dg.define_asset_job(job_name(name), name)])


def observe_report(project: ProjectLike, name: str, summary: Summary) -> None:
    with instances.open_instance(project) as instance:
        job = define_report(name, (), summary).resolve_job_def(job_name(name))
        job.execute_in_process({"loggers": instances.QUIET}, instance)
