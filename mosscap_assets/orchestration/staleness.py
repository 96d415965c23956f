"""The check `up_to_date` of every asset, and the sensor that keeps it and the sources current.

Dagster's graph never calls a partitioned asset Unsynced, so that check is what shows its work.
"""

import json
import math
import time
from collections.abc import Iterator
from typing import Any

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.stage import SHARED_LOCK
from mosscap_assets.orchestration.driver import ASSUMED_LANGUAGE
from mosscap_assets.orchestration.history import latest_event
from mosscap_assets.orchestration.instance import GOING, PLANNED, fail_runs, latest_run
from mosscap_assets.orchestration.sources import ProjectState, define_sources, job_name
from mosscap_assets.orchestration.specs import INPUTS, LANGUAGE, PLAN, Specs
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import RUN_LOCK, hold_lock, is_busy, is_held
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.progress import also_logging

CHECK = "up_to_date"
TICK_S = 3
REST_PER_SECOND_OF_PLANNING = 10


def define_staleness(graph: StageGraph[P], project: P, specs: Specs) -> dg.Definitions:
    store = project.store.folder

    def current_state() -> ProjectState[P]:
        with also_logging(lambda _: None):
            graph.repair(now := project.reopened())
            state = ProjectState(graph, now, scanned := graph.scan_inputs(now))
            _ = state.steps
            if not is_busy(store):
                graph.inputs.refresh_timestamps(now.store, scanned)
            return state

    def between_steps() -> ProjectState[P]:
        with hold_lock(store, SHARED_LOCK):
            return current_state()

    def evaluate() -> tuple[ProjectState[P] | None, dict[str, dict[str, Any]]]:
        """Each asset's check. An output waits for everything, and an error fails them all."""
        state, due = None, dict[str, list[str]]()
        try:
            state = current_state()
            for step in state.steps:
                due.setdefault(step.asset, []).append(f"{step.language}: " * bool(step.language) + step.why)
            due |= {name: list(map(str, state.steps)) for name in graph.outputs}
        except MosscapError as error:
            due = {name: [error.in_ui or str(error)] for name in specs}
        return state, {
            name: {
                "asset_key": dg.AssetKey(name),
                "check_name": CHECK,
                "passed": not due.get(name),
                "severity": dg.AssetCheckSeverity["WARN" if state else "ERROR"],
                "description": "; ".join(due.get(name, ())) or "Nothing to do.",
                "metadata": {},
            }
            for name in specs
        }

    @dg.multi_asset_check(
        name=CHECK,
        specs=[
            dg.AssetCheckSpec(CHECK, asset=name, description="Warns while `mosscap plan` has work for it.")
            for name in specs
        ],
        can_subset=True,
    )
    def up_to_date(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with hold_lock(store, SHARED_LOCK):
            _, checks = evaluate()
        for key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(**checks[key.asset_key.to_user_string()])

    sources = define_sources(between_steps)

    @dg.sensor(
        jobs=list(sources.jobs or ()),
        minimum_interval_seconds=TICK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def mark_what_is_due(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Evaluates the `up_to_date` checks, and has the sources observed when they change."""
        instance, cursor = context.instance, json.loads(context.cursor or '{"shown": {}}')
        if not is_held(store, RUN_LOCK):
            fail_runs(instance, PLANNED)
        run = latest_run(instance)
        news = digest(run and (run.dagster_run.run_id, run.dagster_run.status.name))
        prompt = digest(news, graph.settings_key(project))
        if prompt == cursor.get("prompt") and time.time() < cursor["rest_until"]:
            return dg.SkipReason("Waiting between checks, since planning this project takes a while.")
        started, (state, checks) = time.monotonic(), evaluate()
        rest_until = time.time() + (time.monotonic() - started) * REST_PER_SECOND_OF_PLANNING
        # A run leaves its assets' checks unevaluated, so they are reported again after each.
        shown = {name: digest(check["description"], news) for name, check in checks.items()}
        changed = [
            name for name in checks if shown[name] != cursor["shown"].get(name) or _is_wiped(instance, name)
        ]
        if times := [each.timestamp for name in changed if (each := latest_event(instance, name))]:
            # Dagster dates a check to the whole second, and hides one that seems older than the asset.
            time.sleep(min(max(math.ceil(max(times)) - time.time(), 0), 1))
        is_idle = state and not (is_busy(store) or instance.get_runs(dg.RunsFilter(statuses=GOING), limit=1))
        if state and is_idle:
            _update_partitions(instance, state)
        return dg.SensorResult(
            [
                dg.RunRequest(job_name=job_name(source))
                for source in (INPUTS, PLAN)
                if state and is_idle and not state.is_observed(source, instance)
            ],
            asset_events=[dg.AssetCheckEvaluation(**checks[name]) for name in changed],
            cursor=json.dumps({"shown": shown, "prompt": prompt, "rest_until": rest_until}),
        )

    return dg.Definitions.merge(
        sources, dg.Definitions(asset_checks=[up_to_date], sensors=[mark_what_is_due])
    )


def _is_wiped(instance: dg.DagsterInstance, name: str) -> bool:
    return not instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey(name), CHECK))


def _update_partitions(instance: dg.DagsterInstance, state: ProjectState[P]) -> None:
    """Dagster starts no backfill without one. An empty one goes only when nothing is left to do."""
    known = set(instance.get_dynamic_partitions(LANGUAGE))
    wanted = set(state.input_versions) or known or {ASSUMED_LANGUAGE}
    instance.add_dynamic_partitions(LANGUAGE, sorted(wanted - known))
    if known - wanted and not state.steps:
        backfills = instance.get_backfills(limit=10)
        if all(each.backfill_end_timestamp for each in backfills):
            for language in known - wanted:
                instance.delete_dynamic_partition(LANGUAGE, language)
