"""The schedule and the watcher both list the inputs. Once they have, further runs do what is stale."""

import json
import time

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import plan, plan_runs
from mosscap_assets.orchestration.assets import STARTED_FROM
from mosscap_assets.orchestration.instance import GOING, latest_run
from mosscap_assets.orchestration.settings import AutomationSettings
from mosscap_assets.orchestration.staleness import has_work
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.hashing import digest

JOB = "refresh"
REFRESH_TAG = {STARTED_FROM: JOB}
FOLLOWS = "mosscap/follows_refresh"
NIGHTLY = "0 2 * * *"
TICK_S = 15
FIRST_RETRY_S, LONGEST_RETRY_S = 60, 3600
STOPPED = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
STILL_GOING = dg.SkipReason("The last refresh is still going.")


def define_automation(graph: StageGraph[P], project: P, automation: AutomationSettings) -> dg.Definitions:
    job = dg.define_asset_job(
        JOB,
        selection=graph.inputs.name,
        description="Lists the inputs; runs of whatever is stale follow.",
        run_tags=REFRESH_TAG,
    )

    def state(instance: dg.DagsterInstance) -> str | dg.SkipReason:
        """A key of the inputs and settings as they are now, or why this is no time to run."""
        if _any_run(instance, REFRESH_TAG, GOING):
            return STILL_GOING
        try:
            now = project.reopened()
            (fingerprint, newest_change), versions = graph.inputs.fingerprint(now), graph.code_versions(now)
        except MosscapError as error:
            return dg.SkipReason(str(error))
        if 0 <= time.time() - newest_change < automation.settle_s:
            return dg.SkipReason("An input changed just now, and may still be being copied.")
        return digest(fingerprint, versions)

    @dg.schedule(
        job=job,
        cron_schedule=automation.cron or NIGHTLY,
        default_status=dg.DefaultScheduleStatus["RUNNING" if automation.cron else "STOPPED"],
    )
    def scheduled_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Redoes whatever is missing or stale, in every language."""
        now = state(context.instance)
        return now if isinstance(now, dg.SkipReason) else dg.RunRequest()

    @dg.sensor(
        job=job,
        minimum_interval_seconds=TICK_S,
        default_status=dg.DefaultSensorStatus["RUNNING" if automation.watch else "STOPPED"],
    )
    def watch_inputs(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Picks up any change, once no file is still being copied, and tries again after a failure."""
        now = state(context.instance)
        if isinstance(now, dg.SkipReason):
            return now
        seen, _, count = (context.cursor or "").partition(" ")
        tries = int(count or 0) if now == seen else 0
        if now == seen and not has_work(context.instance):
            return dg.SensorResult(skip_reason="Nothing has changed.", cursor=now)
        if (wait_s := _retry_in_s(context.instance, tries)) > 0:
            return dg.SkipReason(f"The last refresh left work undone. Trying again in {wait_s:.0f} s.")
        return dg.SensorResult([dg.RunRequest()], cursor=f"{now} {tries + 1}")

    @dg.sensor(
        asset_selection=[*(stage.name for stage in graph.later), *graph.outputs],
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def runs_after_refresh(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """After each run of the refresh job, runs the stale assets and languages, one wave at a time."""
        instance = context.instance
        if _any_run(instance, REFRESH_TAG, GOING):
            return STILL_GOING
        refresh, left = json.loads(context.cursor or "[null, []]")
        done = dg.RunsFilter(job_name=JOB, statuses=[dg.DagsterRunStatus.SUCCESS])
        if (latest := instance.get_runs(done, limit=1)) and latest[0].run_id != refresh:
            now = project.reopened()
            refresh, left = latest[0].run_id, plan_runs(graph, now, plan(graph, now))
        elif not left or _any_run(instance, {FOLLOWS: refresh}, STOPPED):
            return dg.SkipReason("No new refresh.")
        requests = [
            dg.RunRequest(
                asset_selection=list(map(dg.AssetKey, assets)),
                partition_key=language,
                tags={**REFRESH_TAG, FOLLOWS: refresh},
            )
            for wave in left[:1]
            for assets, language in wave
        ]
        return dg.SensorResult(requests, cursor=json.dumps([refresh, left[1:]]))

    return dg.Definitions(
        jobs=[job], schedules=[scheduled_refresh], sensors=[watch_inputs, runs_after_refresh]
    )


def _retry_in_s(instance: dg.DagsterInstance, tries: int) -> float:
    """The wait doubles with each refresh that left work undone."""
    if not (tries and (last := latest_run(instance, REFRESH_TAG))):
        return 0
    return (last.end_time or 0) + min(FIRST_RETRY_S * 2 ** (tries - 1), LONGEST_RETRY_S) - time.time()


def _any_run(instance: dg.DagsterInstance, tags: dict[str, str], statuses: list[dg.DagsterRunStatus]) -> bool:
    return bool(instance.get_runs(dg.RunsFilter(tags=tags, statuses=statuses), limit=1))
