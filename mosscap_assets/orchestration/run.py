"""Brings a project up to date by materialising its stale assets, in this process."""

from collections.abc import Sequence
from contextlib import ExitStack

import polars as pl

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.last_run import record_run_state
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import PlannedRun, Step, check_languages, plan, plan_runs, unexamined
from mosscap_assets.engine.stage import SHARED_LOCK
from mosscap_resources.config.settings_file import Changes
from mosscap_resources.store.locks import MODELS_LOCK, hold_lock

ASSUMED_LANGUAGE = "en"
"""Whose models are fetched up front for a recording whose language is still to be detected."""


def run(
    graph: StageGraph[P], project: P, changes: Changes, only: Sequence[str] = (), removed: Sequence[str] = ()
) -> bool:
    """Saves `changes` and runs. Returns whether there was anything to do.

    The caller holds RUN_LOCK, and opened the project under it with `changes`.
    """
    store = project.store
    with record_run_state(store), ExitStack() as turn:
        graph.repair(project)
        inputs = graph.scan_inputs(project, removed)
        check_languages(graph, project, inputs, only)
        steps = plan(graph, project, inputs, only)
        graph.create_store(project)
        _prepare(graph, project, inputs, steps)
        if project.workers.on_this_host and _on_workers(graph, steps):
            # For the whole run, as its models stay loaded from one language to the next.
            turn.enter_context(hold_lock(store.folder, MODELS_LOCK))
        if only and unexamined(inputs):
            with hold_lock(store.folder, SHARED_LOCK):
                check_languages(graph, project, graph.inputs.examine(project, removed)[0], only)
        # Only now, so that a refused input, model or language is not remembered.
        project.remember(changes)
        graph.inputs.refresh_timestamps(store, inputs)
        if steps:
            _materialize(graph, project, steps, only, removed)
    return bool(steps)


def _materialize(
    graph: StageGraph[P], project: P, steps: list[Step], only: Sequence[str], removed: Sequence[str]
) -> None:
    # Dagster takes seconds to import, which a run with nothing to do is spared.
    from mosscap_assets.orchestration.instance import launcher

    with launcher(graph, project, forget_missing=bool(removed)) as launch:
        if steps[0].asset == graph.inputs.name:
            launch(PlannedRun([graph.inputs.name], None))
            # New recordings' languages are only known now.
            steps = plan(graph, project, None, only)
            _prepare(graph, project, None, steps)
        for wave in plan_runs(graph, project, steps):
            for each in wave:
                launch(each)


def _on_workers(graph: StageGraph[P], steps: list[Step]) -> list[Step]:
    names = {stage.name for stage in graph.stages if stage.on_workers}
    return [step for step in steps if step.asset in names]


def _prepare(graph: StageGraph[P], project: P, inputs: pl.DataFrame | None, steps: list[Step]) -> None:
    """A model, file or setting that cannot be had stops the run before any work."""
    if any(step.recordings for step in _on_workers(graph, steps)):
        project.workers.prepare()
    # Last first, so that an error in a small file shows before the long downloads.
    for stage in reversed(graph.stages):
        if own := [step for step in steps if step.asset == stage.name]:
            if stage.output:
                stage.output.prepare(graph.lineage(project, inputs))
            stage.prepare(project, {step.language or ASSUMED_LANGUAGE for step in own if step.recordings})
