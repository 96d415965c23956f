"""The Dagster instance inside a project folder, shared by the command line and the UI."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from platformdirs import user_cache_path

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P, ProjectLike
from mosscap_assets.engine.plan import PlannedRun
from mosscap_assets.orchestration.assets import COMMAND_LINE, STARTED_FROM, define_assets
from mosscap_assets.orchestration.resources import define_resources
from mosscap_assets.orchestration.specs import LANGUAGE, asset_specs
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import RUN_LOCK, is_held
from mosscap_resources.system.files import write_text
from mosscap_resources.system.hashing import digest

COMMAND_LINE_TAG = {STARTED_FROM: COMMAND_LINE}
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


def fail_runs(instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    """A killed run stays "started" and would hold the model pool for ever. Call only when none is alive."""
    going = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]
    for run in instance.get_runs(dg.RunsFilter(statuses=going, tags=tags)):
        instance.report_run_failed(run, "Its process was killed. Finished work was kept.")


def fail_abandoned_runs(instance: dg.DagsterInstance, project: ProjectLike) -> None:
    """Those of the command line, which holds a lock for as long as it lives."""
    if not is_held(project.store.folder, RUN_LOCK):
        fail_runs(instance, COMMAND_LINE_TAG)


@contextmanager
def launcher(
    graph: StageGraph[P], project: P, *, forget_missing: bool
) -> Iterator[Callable[[PlannedRun], None]]:
    """Materialises assets in this process, on the instance that the UI shows."""
    assets = define_assets(graph, project, asset_specs(graph, project, graph.code_versions(project)))
    resources = define_resources(graph, project)

    def launch(run: PlannedRun) -> None:
        if run.language:  # listing the inputs adds them, but the history may have been deleted since
            instance.add_dynamic_partitions(LANGUAGE, [run.language])
        ops = {
            name: {"config": {"forget_missing": forget_missing}}
            for name in {graph.inputs.name} & {*run.assets}
        }
        try:
            dg.materialize(
                assets,
                selection=run.assets,
                partition_key=run.language,
                instance=instance,
                resources=resources,
                run_config={"loggers": QUIET, "ops": ops},
                tags=COMMAND_LINE_TAG,
            )
        except dg.Failure as failure:
            raise MosscapError(failure.description) from failure
        except dg.DagsterExecutionInterruptedError as interruption:
            raise MosscapError("stopped. Finished work is kept; run again to go on.") from interruption

    with open_instance(project) as instance:
        fail_runs(instance, COMMAND_LINE_TAG)
        yield launch
