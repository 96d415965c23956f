"""A Dagster asset from each stage's declaration, and one for each output."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import ANYWHERE
from mosscap_assets.engine.last_run import record_run_state
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.stage import Stage
from mosscap_assets.orchestration.execution import StepRunner, raise_failed_checks
from mosscap_assets.orchestration.history import AssetReport, failing_rows_metadata
from mosscap_assets.orchestration.resources import STORE, as_configured, used_by
from mosscap_assets.orchestration.specs import Specs
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import EVERY_LANGUAGE
from mosscap_resources.system.progress import also_logging
from mosscap_resources.text.languages import normalize_language

MODEL_POOL = "models"
STARTED_FROM, COMMAND_LINE = "mosscap/started_from", "command line"
"""A tag on the runs that mosscap plans itself. They come in the plan's order, and end with the outputs."""
BACKFILL = "dagster/backfill"
ONLY = dg.Field(
    [str], default_value=[], description="Language codes, for a run that has no language of its own."
)
FORGET = dg.Field(bool, default_value=False, description="Confirms that vanished folders are gone for good.")

Events = Iterator[dg.MaterializeResult | dg.AssetCheckResult]


def define_assets(
    graph: StageGraph[P], project: P, specs: Specs, refusal: str = ""
) -> list[dg.AssetsDefinition]:
    """Given a `refusal`, every run fails with it."""

    def define(
        name: str, stage: Stage[P], events: Callable[[StepRunner[P], Stage[P]], Events]
    ) -> dg.AssetsDefinition:
        is_output = name != stage.name
        resources = used_by(*graph.stages) if is_output else used_by(stage)

        @dg.multi_asset(
            name=name,
            specs=[specs[name]],
            pool=MODEL_POOL if stage.on_workers else None,
            config_schema={"forget_missing": FORGET} if stage is graph.inputs else {"only": ONLY},
            required_resource_keys={STORE, *(resource.name for resource in resources)},
            check_specs=[
                dg.AssetCheckSpec(check.name, asset=name, description=check.description, blocking=True)
                for check in (() if is_output else stage.checks)
            ],
        )
        def asset(context: dg.AssetExecutionContext) -> Events:
            is_noted = context.run.tags.get(STARTED_FROM) == COMMAND_LINE  # as a whole, by `mosscap run`
            try:
                if refusal:
                    raise MosscapError(refusal)
                configured = as_configured(project, context.resources, resources)
                work = StepRunner(graph, configured, specs, getattr(context.resources, STORE), context)
                with (
                    nullcontext() if is_noted else record_run_state(project.store),
                    also_logging(context.log.info),
                ):
                    graph.repair(project)
                    yield from events(work, stage)
            except MosscapError as error:
                # A user's error is a plain failure, and trying again would not help.
                raise dg.Failure(str(error), allow_retries=False) from error

        return asset

    return [
        define(graph.inputs.name, graph.inputs, _list_inputs),
        *(define(stage.name, stage, _make_languages) for stage in graph.later),
        *(define(name, stage, _write_output) for name, stage in graph.outputs.items()),
    ]


def _list_inputs(work: StepRunner[P], stage: Stage[P]) -> Events:
    removed = ANYWHERE if _config(work, "forget_missing") else ()
    yield from _results(work, stage, None, work.make(stage, None, removed))


def _make_languages(work: StepRunner[P], stage: Stage[P]) -> Events:
    context, only = work.context, _only(work)
    if (own := context.partition_key) != EVERY_LANGUAGE:
        if only and own not in only:
            raise MosscapError(f"This run is for the partition {own}, which `only` leaves out.")
        report = work.make(stage, own)
    else:
        languages = work.graph.lineage(work.project).languages
        report = _make_each(work, stage, [each for each in languages if not only or each in only])
    yield from _results(work, stage, own, report)
    if not stage.output or STARTED_FROM in context.run.tags:
        return
    if dg.AssetKey(stage.output.name) not in (context.run.asset_selection or ()):
        work.record(stage.output.name, None, work.write(stage))
        work.name_what_is_left()


def _make_each(work: StepRunner[P], stage: Stage[P], languages: Sequence[str]) -> AssetReport:
    for language in languages:
        report = work.make(stage, language)
        if any(report.failing_rows.values()):
            return report
        # The step reports the checks; results from outside it would hide its own.
        work.record(stage.name, language, report._replace(failing_rows={}))
    return AssetReport(
        EVERY_LANGUAGE, {"languages": ", ".join(languages)}, {check.name: [] for check in stage.checks}
    )


def _write_output(work: StepRunner[P], stage: Stage[P]) -> Events:
    assert stage.output
    context = work.context
    if not (context.has_partition_key or {BACKFILL, STARTED_FROM} & set(context.run.tags)):
        work.catch_up(_only(work))
    report = work.write(stage)
    if STARTED_FROM not in context.run.tags:
        work.name_what_is_left()
    yield _materialized(work, stage.output.name, None, report)


def _results(work: StepRunner[P], stage: Stage[P], language: str | None, report: AssetReport) -> Events:
    """A check that fails is reported at once, and stops the run."""
    checks = [
        dg.AssetCheckResult(check_name=name, passed=not rows, metadata=failing_rows_metadata(rows))
        for name, rows in report.failing_rows.items()
    ]
    if not all(check.passed for check in checks):
        yield from checks
        raise_failed_checks(stage, report.failing_rows)
    yield _materialized(work, stage.name, language, report, checks)


def _materialized(
    work: StepRunner[P],
    asset: str,
    language: str | None,
    report: AssetReport,
    checks: Sequence[dg.AssetCheckResult] = (),
) -> dg.MaterializeResult:
    return dg.MaterializeResult(
        data_version=dg.DataVersion(report.version),
        metadata=report.metadata,
        check_results=checks,
        tags=work.history.provenance(asset, language),
    )


def _config(work: StepRunner[P], key: str) -> Any:
    return work.context.op_execution_context.op_config[key]


def _only(work: StepRunner[P]) -> list[str]:
    return list(map(normalize_language, _config(work, "only")))
