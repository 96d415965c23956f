"""The Dagster instance inside a project folder, shared by the command line and the UI."""

from contextlib import suppress
from pathlib import Path

import dagster as dg
from platformdirs import user_cache_path

from mosscap_assets.engine.lineage import ProjectLike
from mosscap_resources.system.files import write_text
from mosscap_resources.system.hashing import digest

PLANNED = {"mosscap/planned": "true"}
"""The tag of the runs that the driver launches, while it holds RUN_LOCK."""
GOING = [dg.DagsterRunStatus[name] for name in ("QUEUED", "STARTING", "STARTED")]
QUIET = {"console": {"config": {"log_level": "CRITICAL"}}}
NO_COMPUTE_LOGS = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}
DAGSTER_YAML = """\
# Dagster's settings for this project. mosscap writes this file once; it is yours to edit.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  pools:
    # One run at a time uses the models, so that languages do not pile onto one GPU.
    granularity: run
    default_limit: 1
"""


def dagster_home(project: ProjectLike) -> Path:
    home = project.folder / "dagster"
    if not (home / "dagster.yaml").exists():
        write_text(home / "dagster.yaml", DAGSTER_YAML)
    if not set(str(home)) & set("*?[%"):
        return home
    # Dagster reads its own path as a glob and a URL. It would miss dagster.yaml and so turn telemetry on.
    link = user_cache_path("mosscap") / "dagster" / digest(str(home))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(home)
    return link


def open_instance(project: ProjectLike) -> dg.DagsterInstance:
    """Without capturing output: the helper processes for that would each print a traceback on Ctrl-C."""
    return dg.DagsterInstance.local_temp(str(dagster_home(project)), {"compute_logs": NO_COMPUTE_LOGS})


def latest_run(instance: dg.DagsterInstance, tags: dict[str, str] | None = None) -> dg.RunRecord | None:
    """The one whose status changed last."""
    records = instance.get_run_records(dg.RunsFilter(tags=tags), limit=1, order_by="update_timestamp")
    return records[0] if records else None


def is_planned(run: dg.DagsterRun) -> bool:
    """A run that the user re-executes inherits the tag, but has no driver behind it."""
    return PLANNED.items() <= run.tags.items() and not run.parent_run_id


def fail_runs(instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    """A killed run stays "started" and would hold the model pool for ever. Call only when none is alive."""
    going = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]
    for run in instance.get_runs(dg.RunsFilter(statuses=going, tags=tags)):
        if not tags or is_planned(run):
            instance.report_run_failed(run, "Its process was killed. Finished work was kept.")
