"""A Dagster asset from a stage's declaration."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from mosscap_assets.engine.graph import Graph
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.stage import Stage
from mosscap_assets.engine.wiring.metadata import describe
from mosscap_assets.engine.wiring.resources import STORE, as_configured, used_by
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import holding
from mosscap_resources.store.store import INDEX_SCHEMA

LANGUAGE = "language"
LANGUAGES = dg.DynamicPartitionsDefinition(name=LANGUAGE)
MODEL_POOL = "models"
OFFENDERS_SHOWN = 5
LANGUAGE_CHOICE = {
    "only": dg.Field(
        [str], default_value=[], description="Language codes to bring up to date. Empty: all that are ready."
    )
}

Events = Iterator[dg.MaterializeResult | dg.AssetCheckResult]


def define_assets(graph: Graph[P], project: P) -> list[dg.AssetsDefinition]:
    """Their code versions come from the project's settings, which is how the UI sees an edit."""
    versions = graph.code_versions(project)
    return [_define(graph, project, stage, versions[stage.name]) for stage in graph.stages]


def _define(graph: Graph[P], project: P, stage: Stage[P], version: str) -> dg.AssetsDefinition:
    @dg.asset(
        name=stage.name,
        description=stage.description,
        deps=[read.name for read in stage.reads],
        code_version=version,
        partitions_def=LANGUAGES if stage.per_language else None,
        pool=MODEL_POOL if stage.on_workers else None,
        config_schema=None if stage.on_workers else LANGUAGE_CHOICE,
        required_resource_keys={STORE, *(resource.name for resource in used_by(stage))},
        check_specs=[
            dg.AssetCheckSpec(check.name, asset=stage.name, description=check.description, blocking=True)
            for check in stage.checks
        ],
        group_name="mosscap",
        kinds={"duckdb"},
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        language = context.partition_key if stage.per_language else None
        only = [language] if language else (context.op_execution_context.op_config or {}).get("only", [])
        try:
            configured = as_configured(project, context.resources, used_by(stage))
            with holding(project.store.folder, stage.lock(language)):
                lineage = graph.lineage(configured)
                outcome = stage.materialize(lineage, only)
                metadata: dict[str, Any] = {"computed": outcome.computed, "reused": outcome.reused}
                if stage is graph.inputs:
                    _set_partitions(context.instance, outcome.languages)
                    metadata["languages"] = ", ".join(outcome.languages)
                checked = yield from _checked(stage, lineage, outcome.languages)
                for name, value in (stage.output.write(lineage) if stage.output else {}).items():
                    metadata[name] = dg.MetadataValue.path(value) if isinstance(value, Path) else value
                yield dg.MaterializeResult(
                    data_version=dg.DataVersion(outcome.version),
                    metadata=metadata | describe(stage, lineage, language),
                    check_results=checked,
                )
        except MosscapError as error:
            # A user's error is a plain failure, and trying again would not help.
            raise dg.Failure(str(error), allow_retries=False) from error

    return asset


def _checked(
    stage: Stage[P], lineage: Lineage[P], languages: Sequence[str]
) -> Generator[dg.AssetCheckResult, None, list[dg.AssetCheckResult]]:
    """Return the checks' results if all pass. One that fails is reported at once, and stops the run."""
    passed = []
    for check in stage.checks:
        indexes = (lineage.store.index(stage.name, language) for language in languages)
        with lineage.connect() as connection:
            connection.register(
                "recordings", pl.concat([INDEX_SCHEMA.to_frame(), *indexes])[["recording_id"]]
            )
            offenders = connection.sql(check.offenders).limit(OFFENDERS_SHOWN).pl().to_dicts()
        result = dg.AssetCheckResult(
            check_name=check.name, passed=not offenders, metadata={"first offenders": offenders}
        )
        if offenders:
            for language in languages:
                lineage.store.mark_failed(stage.name, language)
            yield result
            raise MosscapError(
                f"The check {check.name} failed on {stage.name}: {offenders[0]}. {check.description}"
            )
        passed.append(result)
    return passed


def _set_partitions(instance: dg.DagsterInstance, languages: Sequence[str]) -> None:
    instance.add_dynamic_partitions(LANGUAGE, languages)
    for gone in set(instance.get_dynamic_partitions(LANGUAGE)) - set(languages):
        instance.delete_dynamic_partition(LANGUAGE, gone)
