"""Carries out a plan, as one Dagster run after another. Every way of starting a refresh comes here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import polars as pl

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import PlannedRun, Step, check_languages, plan, plan_runs, unexamined
from mosscap_assets.engine.stage import SHARED_LOCK
from mosscap_resources.store.locks import MODELS_LOCK, hold_lock
from mosscap_resources.system.progress import print_message

ASSUMED_LANGUAGE = "en"
"""Until a recording's language is detected."""


@contextmanager
def prepared(
    graph: StageGraph[P], project: P, only: Sequence[str], removed: Sequence[str]
) -> Iterator[list[Step]]:
    """The plan, once all that it needs is known to be there. The caller holds RUN_LOCK."""
    store = project.store
    graph.repair(project)
    inputs = graph.scan_inputs(project, removed)
    check_languages(graph, project, inputs, only)
    steps = plan(graph, project, inputs, only)
    graph.create_store(project)
    if _runs_models(graph, steps):
        print_message(project.workers.describe())
    _prepare(graph, project, inputs, steps)
    with ExitStack() as turn:
        if project.workers.on_this_host and _on_workers(graph, steps):
            # For the whole run, as its models stay loaded from one language to the next.
            turn.enter_context(hold_lock(store.folder, MODELS_LOCK))
        if only and unexamined(inputs):
            with hold_lock(store.folder, SHARED_LOCK):
                check_languages(graph, project, graph.inputs.examine(project, removed)[0], only)
        graph.inputs.refresh_timestamps(store, inputs)
        yield steps


def carry_out(
    graph: StageGraph[P],
    project: P,
    steps: list[Step],
    only: Sequence[str],
    launch: Callable[[PlannedRun], None],
    unsynced: Callable[[], list[Step]] = list,
) -> None:
    """All but the outputs. `unsynced` adds what has no work, but needs a run to be shown as done."""
    if any(step.asset == graph.inputs.name for step in (*steps, *unsynced())):
        launch(PlannedRun([graph.inputs.name], None))
        # New recordings' languages are only known now.
        steps = plan(graph, project, None, only)
        _prepare(graph, project, None, steps)
    for run in plan_runs(graph, project, [*steps, *unsynced()]):
        launch(run)


def _on_workers(graph: StageGraph[P], steps: list[Step]) -> list[Step]:
    names = {stage.name for stage in graph.stages if stage.on_workers}
    return [step for step in steps if step.asset in names]


def _runs_models(graph: StageGraph[P], steps: list[Step]) -> bool:
    return any(step.recordings for step in _on_workers(graph, steps))


def _prepare(graph: StageGraph[P], project: P, inputs: pl.DataFrame | None, steps: list[Step]) -> None:
    """A model, file or setting that cannot be had stops the run before any work."""
    if _runs_models(graph, steps):
        project.workers.prepare()
    # Last first, so that an error in a small file shows before the long downloads.
    for stage in reversed(graph.stages):
        if steps and stage.output:
            stage.output.prepare(graph.lineage(project, inputs))
        if own := [step for step in steps if step.asset == stage.name]:
            stage.prepare(project, {step.language or ASSUMED_LANGUAGE for step in own if step.recordings})
