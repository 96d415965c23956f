"""The job `refresh`, and the schedule and the watcher that launch it."""

import time

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.orchestration.instance import GOING
from mosscap_assets.orchestration.settings import AutomationSettings
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.hashing import digest

JOB = "refresh"
NIGHTLY = "0 2 * * *"
TICK_S = 15
FIRST_RETRY_S, LONGEST_RETRY_S = 60, 3600


def define_automation(graph: StageGraph[P], project: P, automation: AutomationSettings) -> dg.Definitions:
    job = dg.define_asset_job(JOB, list(graph.outputs), description="Does all that `mosscap plan` lists.")
    settled = {"ops": {name: {"config": {"settle_s": automation.settle_s}} for name in graph.outputs}}

    def going(instance: dg.DagsterInstance) -> int:
        return len(instance.get_runs(dg.RunsFilter(job_name=JOB, statuses=GOING), limit=2))

    @dg.schedule(
        job=job,
        cron_schedule=automation.cron or NIGHTLY,
        default_status=dg.DefaultScheduleStatus["RUNNING" if automation.cron else "STOPPED"],
    )
    def scheduled_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Redoes whatever is missing or stale. Its run waits for an earlier one, and for files to settle."""
        if going(context.instance) > 1:
            return dg.SkipReason("A refresh is already waiting its turn, and will do this one's work.")
        return dg.RunRequest(run_config=settled)

    @dg.sensor(
        job=job,
        minimum_interval_seconds=TICK_S,
        default_status=dg.DefaultSensorStatus["RUNNING" if automation.watch else "STOPPED"],
    )
    def watch_inputs(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Picks up any change, once no file is still being copied, and tries again after a failure."""
        if going(context.instance):
            return dg.SkipReason("The last refresh is still running.")
        try:
            now = project.reopened()
            (fingerprint, newest_change), versions = graph.inputs.fingerprint(now), graph.code_versions(now)
        except MosscapError as error:
            return dg.SkipReason(error.in_ui or str(error))
        if 0 <= time.time() - newest_change < automation.settle_s:
            return dg.SkipReason("An input changed just now, and may still be being copied.")
        state, (seen, _, count) = digest(fingerprint, versions), (context.cursor or "").partition(" ")
        if tries := int(count or 0) if state == seen else 0:
            last = context.instance.get_run_records(dg.RunsFilter(job_name=JOB), limit=1)
            if not last or last[0].dagster_run.status != dg.DagsterRunStatus.FAILURE:
                return dg.SkipReason("Nothing has changed.")
            due_at = (last[0].end_time or 0) + min(FIRST_RETRY_S * 2 ** (tries - 1), LONGEST_RETRY_S)
            if (wait_s := due_at - time.time()) > 0:
                return dg.SkipReason(f"The last refresh failed. Trying again in {wait_s:.0f} s.")
        return dg.SensorResult([dg.RunRequest(run_config=settled)], cursor=f"{state} {tries + 1}")

    return dg.Definitions(jobs=[job], schedules=[scheduled_refresh], sensors=[watch_inputs])
