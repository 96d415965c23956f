"""A Dagster asset from each stage's declaration, and one for each output."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import ANYWHERE
from mosscap_assets.engine.last_run import record_run_state
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import PlannedRun
from mosscap_assets.engine.stage import SHARED_LOCK, Stage
from mosscap_assets.orchestration.driver import carry_out, prepared
from mosscap_assets.orchestration.history import BACKFILL, NEW_LANGUAGES, languages_found_by, unsynced
from mosscap_assets.orchestration.instance import PLANNED, QUIET, fail_runs, is_planned
from mosscap_assets.orchestration.metadata import describe, describe_output
from mosscap_assets.orchestration.resources import STORE, as_configured, define_resources, used_by
from mosscap_assets.orchestration.sources import ProjectState, define_sources
from mosscap_assets.orchestration.specs import INPUTS, LANGUAGE, PLAN, Specs, asset_specs
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import RUN_LOCK, hold_lock
from mosscap_resources.store.store import EVERY_LANGUAGE
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.interrupts import keeping_interrupts
from mosscap_resources.system.progress import also_logging, print_message, progress_bar
from mosscap_resources.text.languages import normalize_language

MODEL_POOL = "models"
STARTED_FROM = "mosscap/started_from"
FORGET = {
    "forget_missing": dg.Field(bool, False, description="Confirms that vanished folders are gone for good.")
}
REFRESH = FORGET | {
    "only": dg.Field([str], [], description="Language codes. The others keep their last rows."),
    "settle_s": dg.Field(float, 0.0, description="First wait until no input has changed for this long."),
}


def define_assets(
    graph: StageGraph[P], project: P, specs: Specs, refusal: str = ""
) -> list[dg.AssetsDefinition]:
    """Given a `refusal`, every run fails with it."""

    @contextmanager
    def working(context: dg.OpExecutionContext, *stages: Stage[P]) -> Iterator[P]:
        planned = is_planned(context.run)
        warnings.simplefilter("ignore", dg.BetaWarning)  # of data versions, which the user cannot act on
        try:
            if refusal:
                raise MosscapError(refusal)
            with (
                nullcontext() if planned else record_run_state(project.store),
                also_logging(context.log.info),
            ):
                if not planned:
                    graph.repair(project)
                yield as_configured(project, context.resources, used_by(*stages))
        except MosscapError as error:
            # A user's error is a plain failure, and trying again would not help.
            raise dg.Failure(error.in_ui or str(error), allow_retries=False) from error

    def define_stage(stage: Stage[P]) -> dg.AssetsDefinition:
        @dg.multi_asset(
            name=stage.name,
            specs=[specs[stage.name]],
            pool=MODEL_POOL if stage.on_workers else None,
            config_schema=FORGET if stage is graph.inputs else None,
            required_resource_keys={STORE, *(resource.name for resource in used_by(stage))},
            check_specs=[
                dg.AssetCheckSpec(check.name, asset=stage.name, description=check.description, blocking=True)
                for check in stage.checks
            ],
        )
        def asset(context: dg.OpExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
            with working(context, stage) as configured:
                yield from _materialize(context, graph, configured, stage)

        return asset

    def define_output(name: str, stage: Stage[P]) -> dg.AssetsDefinition:
        """In two steps, since Dagster notes the versions that a step is made from when it starts."""
        reads = {dep.asset_key.to_user_string(): dep.asset_key for dep in specs[name].deps}
        op = partial(
            dg.op,
            out=dg.Out(dg.Nothing),
            config_schema=REFRESH,
            required_resource_keys={STORE, *(resource.name for resource in used_by(*graph.stages))},
        )

        @op(ins=dict.fromkeys(reads, dg.In(dg.Nothing)))
        def catch_up(context: dg.OpExecutionContext) -> None:
            with working(context, *graph.stages) as configured:
                _catch_up(context, graph, configured)

        @op(ins={"start": dg.In(dg.Nothing)})
        def write(context: dg.OpExecutionContext) -> dg.Output[None]:
            with working(context, *graph.stages) as configured:
                # A run that is re-executed from its failure has only this step.
                return _write(graph, _catch_up(context, graph, configured), stage)

        @dg.graph(
            name=name,
            ins=dict.fromkeys(reads, dg.GraphIn()),
            config=dg.ConfigMapping(
                lambda own: {step: {"config": own} for step in ("catch_up", "write")}, REFRESH
            ),
        )
        def steps(**upstream: Any) -> Any:
            return write(catch_up(**upstream))

        return dg.AssetsDefinition.from_graph(
            steps,
            keys_by_input_name=reads,
            keys_by_output_name={"result": specs[name].key},
            group_name=specs[name].group_name,
            descriptions_by_output_name={"result": str(specs[name].description)},
            code_versions_by_output_name={"result": specs[name].code_version},
        )

    return [*map(define_stage, graph.stages), *(define_output(*each) for each in graph.outputs.items())]


def launcher(
    graph: StageGraph[P], project: P, instance: dg.DagsterInstance, started_from: str, forget_missing: bool
) -> Callable[[PlannedRun], None]:
    """Runs assets in this process. The caller holds RUN_LOCK."""
    assets = define_assets(graph, project, asset_specs(graph, project, graph.code_versions(project)))
    sources = define_sources(partial(ProjectState, graph, project)).assets or ()
    definitions = dg.Definitions([*assets, *sources], resources=define_resources(graph, project))
    job = definitions.resolve_implicit_global_asset_job_def()
    fail_runs(instance, PLANNED)

    def launch(run: PlannedRun) -> None:
        if run.language:  # listing the inputs adds them, but the history may have been deleted since
            instance.add_dynamic_partitions(LANGUAGE, [run.language])
        listing = {graph.inputs.name} & {*run.assets}
        ops = {name: {"config": {"forget_missing": forget_missing}} for name in listing}
        try:
            with keeping_interrupts():  # Dagster drops one that comes after a run's last step
                job.execute_in_process(
                    {"loggers": QUIET, "ops": ops},
                    instance,
                    run.language,
                    asset_selection=list(map(dg.AssetKey, run.assets)),
                    tags={**PLANNED, STARTED_FROM: started_from},
                )
        except dg.Failure as failure:
            raise failure.__cause__ or failure from None
        except dg.DagsterExecutionInterruptedError as interruption:
            raise KeyboardInterrupt from interruption

    return launch


def _materialize(
    context: dg.OpExecutionContext, graph: StageGraph[P], project: P, stage: Stage[P]
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    language, resource = None if stage is graph.inputs else context.partition_key, context.resources.store
    partition = language or EVERY_LANGUAGE
    if language and not is_planned(context.run):
        resource.once("scan", partial(graph.scan_inputs, project))  # refuses inputs that are out of reach
    if stage.on_workers and project.workers.on_this_host:
        resource.take_models()
    label = f"{stage.name} ({language})" if language else stage.name
    with hold_lock(project.store.folder, stage.lock(partition)), progress_bar(label):
        lineage, metadata = graph.lineage(project), dict[str, Any]()
        if not language:
            metadata = _list_inputs(context, graph, project)
        elif graph.inputs.published(project.store) is None:
            raise MosscapError(f"{stage.name} needs {graph.inputs.name}. Materialise that first.")
        elif language in lineage.languages:
            metadata = stage.materialize(lineage, language)._asdict()
        else:
            yield from (dg.AssetCheckResult(check_name=check.name, passed=True) for check in stage.checks)
            yield dg.MaterializeResult(data_version=dg.DataVersion(digest()), metadata={"recordings": 0})
            return
        failing = {check.name: stage.failing_rows(check, lineage, [partition]) for check in stage.checks}
        checks = [
            dg.AssetCheckResult(check_name=name, passed=not rows, metadata={"first failing rows": rows})
            for name, rows in failing.items()
        ]
        if any(failing.values()):
            project.store.mark_failed(stage.name, partition)
            yield from checks
            _raise_failed_checks(stage, failing)
        version, metadata = (
            stage.data_version(lineage, partition),
            metadata | describe(stage, lineage, language),
        )
    yield dg.MaterializeResult(data_version=dg.DataVersion(version), metadata=metadata, check_results=checks)


def _list_inputs(context: dg.OpExecutionContext, graph: StageGraph[P], project: P) -> dict[str, Any]:
    instance, removed = context.instance, ANYWHERE if context.op_config["forget_missing"] else ()
    counts = graph.inputs.materialize(graph.lineage(project), EVERY_LANGUAGE, removed)
    new = sorted(set(graph.lineage(project).languages) - set(instance.get_dynamic_partitions(LANGUAGE)))
    instance.add_dynamic_partitions(LANGUAGE, new)
    ProjectState(graph, project).observe(INPUTS, instance)
    return counts._asdict() | ({NEW_LANGUAGES: ", ".join(new)} if new else {})


def _catch_up(context: dg.OpExecutionContext, graph: StageGraph[P], project: P) -> P:
    """Runs what is due before the outputs, once a run. Returns the project as it was then."""
    instance, config, run = context.instance, context.op_config, context.run

    def refresh(project: P, only: Sequence[str]) -> None:
        def marked() -> Any:
            languages = [each for each in graph.lineage(project).languages if not only or each in only]
            return unsynced(instance, asset_specs(graph, project, graph.code_versions(project)), languages)

        with prepared(graph, project, only, ANYWHERE if config["forget_missing"] else ()) as steps:
            launch = launcher(graph, project, instance, f"run {run.run_id}", config["forget_missing"])
            carry_out(graph, project, steps, only, launch, marked)

    def work() -> P:
        now, scanned = project, None
        if context.has_partition_key or BACKFILL in run.tags:
            found = languages_found_by(instance, run, graph.inputs.name)
            if found or not any(project.store.partitions(stage.name) for stage in graph.outputs.values()):
                with hold_lock(project.store.folder, RUN_LOCK):
                    refresh(now, found)
            scanned = graph.scan_inputs(now)
        elif not is_planned(run):
            with hold_lock(project.store.folder, RUN_LOCK):
                _wait_until_settled(graph, project, config["settle_s"])
                now = as_configured(project.reopened(), context.resources, used_by(*graph.stages))
                refresh(now, list(map(normalize_language, config["only"])))
        state = ProjectState(graph, now, scanned)
        state.observe(PLAN, instance)
        for language, step in sorted(
            {each.language: each for each in state.steps[::-1] if each.language}.items()
        ):
            print_message(f"{language} is not up to date, and keeps its last rows. It needs {step}.")
        return now

    return context.resources.store.once("catch up", work)


def _wait_until_settled(graph: StageGraph[P], project: P, settle_s: float) -> None:
    while settle_s and (left_s := graph.inputs.fingerprint(project)[1] + settle_s - time.time()) > 0:
        print_message(f"An input changed just now, and may still be being copied. Waiting {left_s:.0f} s.")
        time.sleep(left_s)


def _write(graph: StageGraph[P], project: P, stage: Stage[P]) -> dg.Output[None]:
    """From the rows that each language has now."""
    assert stage.output
    with hold_lock(project.store.folder, SHARED_LOCK), progress_bar(f"Writing the {stage.output.name}"):
        graph.refuse_damage(lineage := graph.lineage(project))
        _raise_failed_checks(
            stage, {each.name: stage.failing_rows(each, lineage, lineage.languages) for each in stage.checks}
        )
        for index in lineage.store.all_published(stage.name):
            lineage.store.check_parts(stage.name, index)
        metadata = describe_output(stage.output.write(lineage), lineage)
        versions = [stage.data_version(lineage, language) for language in lineage.languages]
    version = dg.DataVersion(digest(lineage.recipes[stage.name], versions))
    return dg.Output(None, metadata=metadata, data_version=version)


def _raise_failed_checks(stage: Stage[P], failing_rows: dict[str, list[dict]]) -> None:
    for check in stage.checks:
        if rows := failing_rows[check.name]:
            raise MosscapError(
                f"The check {check.name} failed on {stage.name}: {rows[0]}. {check.description}"
            )
