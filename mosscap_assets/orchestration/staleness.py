"""Makes the UI say what `mosscap plan` says.

Dagster's graph never calls a partitioned asset unsynced, and passes staleness one step down only. So every
asset has a check that fails while the plan has work for it, and two sources mark the unpartitioned ones.
"""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import Lineage, P, ProjectLike
from mosscap_assets.engine.plan import Step, plan, unexamined
from mosscap_assets.engine.stage import SHARED_LOCK
from mosscap_assets.orchestration.assets import BACKFILL
from mosscap_assets.orchestration.execution import output_report, step_label, stored_report
from mosscap_assets.orchestration.history import DATA_VERSION, NOTHING_DUE, History, tags_of
from mosscap_assets.orchestration.instance import GOING, fail_abandoned_runs, latest_run
from mosscap_assets.orchestration.specs import GROUP, INPUTS, LANGUAGE, PLAN, SOURCES, Specs
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import hold_lock, is_busy
from mosscap_resources.store.store import EVERY_LANGUAGE
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.progress import also_logging

CHECK = "up_to_date"
TICK_S = 3
REST_PER_SECOND_OF_PLANNING = 10
BACKFILL_GAP_S = 120
FOUND = "The store holds it, up to date."


@dataclass(frozen=True)
class PlanSnapshot(Generic[P]):
    """The plan at one moment, or why none can be made."""

    graph: StageGraph[P]
    steps: list[Step]
    error: str = ""
    lineage: Lineage[P] | None = None
    partitions: frozenset[str] = frozenset()

    def due(self, name: str) -> list[str]:
        """Why an asset or source is marked. An output waits for everything."""
        if self.error:
            return [self.error]
        if name == PLAN or name in self.graph.outputs:
            return [f"{step_label(step.asset, step.language)}: {step.why}" for step in self.steps]
        asset = self.graph.inputs.name if name == INPUTS else name
        own = (step for step in self.steps if step.asset == asset)
        return [f"{step.language}: {step.why}" if step.language else step.why for step in own]

    def check(self, asset: str) -> dict[str, Any]:
        return {
            "asset_key": dg.AssetKey(asset),
            "check_name": CHECK,
            "passed": not self.due(asset),
            "severity": dg.AssetCheckSeverity["ERROR" if self.error else "WARN"],
            "description": "; ".join(self.due(asset)) or "Nothing to do.",
            "metadata": {},
        }

    def version(self, source: str) -> str:
        return digest(due) if (due := self.due(source)) else NOTHING_DUE

    def metadata(self, source: str) -> dict[str, Any]:
        rows = [dg.TableRecord({"due": line}) for line in self.due(source)]
        return {"to do": dg.MetadataValue.table(rows) if rows else "nothing"}


def take_snapshot(graph: StageGraph[P], project: P) -> PlanSnapshot[P]:
    try:
        with also_logging(lambda _: None):
            graph.repair(now := project.reopened())
            inputs = graph.scan_inputs(now)
            steps, lineage = plan(graph, now, inputs), graph.lineage(now, inputs)
            if not is_busy(now.store.folder):
                graph.inputs.refresh_timestamps(now.store, inputs)
    except MosscapError as error:
        return PlanSnapshot(graph, [], str(error))
    # Dagster launches nothing without a partition, so one stands for the languages still to be detected.
    new = (language or EVERY_LANGUAGE for language in unexamined(inputs))
    partitions = frozenset({*lineage.languages, *graph.lineage(now).languages, *new})
    return PlanSnapshot(graph, steps, "", lineage, partitions)


def has_work(instance: dg.DagsterInstance) -> bool:
    """As last seen."""
    records = instance.fetch_observations(dg.AssetKey(PLAN), limit=1).records
    return not records or tags_of(records[0]).get(DATA_VERSION) != NOTHING_DUE


def define_staleness(graph: StageGraph[P], project: P, specs: Specs) -> dg.Definitions:
    def snapshot_between_runs() -> PlanSnapshot[P]:
        with hold_lock(project.store.folder, SHARED_LOCK):
            return take_snapshot(graph, project)

    @dg.multi_observable_source_asset(
        specs=[dg.AssetSpec(name, description=text, group_name=GROUP) for name, text in SOURCES.items()],
        can_subset=True,
    )
    def observe(context: dg.AssetExecutionContext) -> Iterator[dg.ObserveResult]:
        snapshot = snapshot_between_runs()
        for key in context.selected_asset_keys:
            name = key.to_user_string()
            yield dg.ObserveResult(
                asset_key=key,
                data_version=dg.DataVersion(snapshot.version(name)),
                metadata=snapshot.metadata(name),
            )

    @dg.multi_asset_check(
        name=CHECK,
        specs=[
            dg.AssetCheckSpec(
                CHECK, asset=name, description="Warns while `mosscap plan` has work for this asset."
            )
            for name in specs
        ],
        can_subset=True,
    )
    def up_to_date(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        snapshot = snapshot_between_runs()
        for key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(**snapshot.check(key.asset_key.to_user_string()))

    @dg.sensor(minimum_interval_seconds=TICK_S, default_status=dg.DefaultSensorStatus.RUNNING)
    def mark_what_is_due(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Keeps the checks, sources and partitions in step with `mosscap plan`. Launches nothing."""
        instance, cursor = context.instance, json.loads(context.cursor or '{"shown": {}}')
        fail_abandoned_runs(instance, project)
        events, busy = _events(instance, project)
        prompt = digest(
            events, busy, graph.settings_key(project), [spec.code_version for spec in specs.values()]
        )
        if prompt == cursor.get("prompt") and time.time() < cursor["rest_until"]:
            return dg.SkipReason("Resting: a look at this project takes a while.")
        if not instance.get_dynamic_partitions(LANGUAGE) and graph.inputs.published(project.store) is None:
            instance.add_dynamic_partitions(LANGUAGE, [EVERY_LANGUAGE])  # the first look may take hours
        started, snapshot = time.monotonic(), take_snapshot(graph, project)
        rest_s = (time.monotonic() - started) * REST_PER_SECOND_OF_PLANNING
        settled = not busy and _events(instance, project) == (events, busy)
        shown = _show(instance, specs, snapshot, cursor["shown"], digest(events, settled), settled=settled)
        context.update_cursor(
            json.dumps({"shown": shown, "prompt": prompt, "rest_until": time.time() + rest_s})
        )
        return dg.SkipReason("; ".join(snapshot.due(PLAN)[:1]) or "Everything is up to date.")

    return dg.Definitions([observe], asset_checks=[up_to_date], sensors=[mark_what_is_due])


def _events(instance: dg.DagsterInstance, project: ProjectLike) -> tuple[str, bool]:
    """A key of the latest news of any run, and whether one is at work."""
    run = latest_run(instance)
    news = run and (run.dagster_run.run_id, run.dagster_run.status.name)
    return digest(news), is_busy(project.store.folder)


def _show(
    instance: dg.DagsterInstance,
    specs: Specs,
    snapshot: PlanSnapshot[P],
    shown: dict[str, str],
    events: str,
    *,
    settled: bool,
) -> dict[str, str]:
    """Report what differs from `shown`, and return what is shown now."""
    history = History(instance, specs)

    def state(name: str) -> str:
        # A materialisation or a failed run leaves the asset's checks unevaluated.
        latest = history.latest(name)
        version = specs[name].code_version if name in specs else None
        return digest(snapshot.due(name), events, version, latest and latest.storage_id)

    names = [*SOURCES, *specs]
    if snapshot.lineage:
        _set_partitions(instance, snapshot)
        if settled and any(state(name) != shown.get(name) for name in names):
            _report_current(history, snapshot, snapshot.lineage)
    for name in (each for each in names if state(each) != shown.get(each)):
        if latest := history.latest(name):
            # Dagster dates a check to the whole second, and hides one that seems older than the asset.
            time.sleep(min(max(math.ceil(latest.timestamp) - time.time(), 0), 1))
        instance.report_runless_asset_event(
            dg.AssetObservation(
                name, metadata=snapshot.metadata(name), tags={DATA_VERSION: snapshot.version(name)}
            )
            if name in SOURCES
            else dg.AssetCheckEvaluation(**snapshot.check(name))
        )
    return {name: state(name) for name in names}


def _set_partitions(instance: dg.DagsterInstance, snapshot: PlanSnapshot[P]) -> None:
    known = set(instance.get_dynamic_partitions(LANGUAGE))
    instance.add_dynamic_partitions(LANGUAGE, sorted(snapshot.partitions - known))
    run = latest_run(instance)
    # A backfill fails if it loses a partition, even between two of its runs or just after the last.
    backfilling = (
        run
        and BACKFILL in run.dagster_run.tags
        and (snapshot.steps or time.time() < (run.end_time or 0) + BACKFILL_GAP_S)
    )
    if not (backfilling or instance.get_runs(dg.RunsFilter(statuses=GOING), limit=1)):
        for gone in known - snapshot.partitions:
            instance.delete_dynamic_partition(LANGUAGE, gone)


def _report_current(history: History, snapshot: PlanSnapshot[P], lineage: Lineage[P]) -> None:
    """Clears stale marks that the plan does not bear out, as after an edit that changed no result."""
    graph, due = snapshot.graph, {(step.asset, step.language) for step in snapshot.steps}
    if (graph.inputs.name, None) in due:
        return  # the checks read the published inputs
    pairs = [(graph.inputs, None), *((stage, each) for stage in graph.later for each in lineage.languages)]
    for stage, language in pairs:
        if (stage.name, language) not in due and not history.reads_as_current(stage.name, language):
            history.record(stage.name, language, stored_report(stage, lineage, language), FOUND)
    for name, stage in graph.outputs.items():
        if not due and not history.reads_as_current(name, None):
            history.record(name, None, output_report(stage, lineage), FOUND)
