"""Brings a project up to date by materialising its stale assets, in this process."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from mosscap_assets.engine.graph import Graph
from mosscap_assets.engine.input_stage import UNEXAMINED
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import Run, Step, plan, waves
from mosscap_assets.engine.stage import SHARED_LOCK
from mosscap_resources.errors import MosscapError
from mosscap_resources.settings_file import Changes
from mosscap_resources.store.locks import RUN_LOCK, holding

FULL_DISK_BYTES = 10_000_000
ASSUMED_LANGUAGE = "en"
"""Whose models are fetched up front for a recording whose language is still to be detected."""


def run(graph: Graph[P], project: P, changes: Changes, only: Sequence[str] = ()) -> bool:
    """Save `changes` and run. Returns whether there was anything to do."""
    with holding(project.store.folder, RUN_LOCK), _naming_a_full_disk(project.folder):
        # Read again: a run that we waited for may have saved settings of its own.
        project = project.reopened(changes)
        inputs = graph.survey(project)
        steps = plan(graph, project, inputs, only)
        unexamined = inputs.filter(rejected=UNEXAMINED)["language"].fill_null(ASSUMED_LANGUAGE)
        _prepare(graph, project, steps, set(unexamined.unique()))
        _prepare_outputs(graph, project, inputs, steps)
        # Only now, so that a mistyped input or a model that cannot be had is not remembered.
        project.remember(changes)
        graph.set_up(project)
        _materialize(graph, project, inputs, steps, only)
    return bool(steps)


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    """SQLite, DuckDB and Polars each report a full disk with an error of their own."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MosscapError | OSError) or shutil.disk_usage(folder).free > FULL_DISK_BYTES:
            raise
        raise MosscapError(f"The disk that holds {folder} is full. Finished work is kept.") from error


def _materialize(
    graph: Graph[P], project: P, inputs: pl.DataFrame, steps: list[Step], only: Sequence[str]
) -> None:
    lists_inputs = bool(steps) and steps[0].asset == graph.inputs.name
    if not lists_inputs:
        _check_chosen(graph, project, only)
        _note_timestamps(graph, project, inputs)
    if not steps:
        return
    # Dagster takes seconds to import, which a run with nothing to do is spared.
    from mosscap_assets.engine.wiring.instance import launcher

    with launcher(graph, project, only) as launch:
        if lists_inputs:
            launch(Run([graph.inputs.name], None))
            _check_chosen(graph, project, only)
            # New recordings' languages are only known now.
            moved = any(step.asset == graph.later[0].name for step in steps)
            steps = plan(graph, project, None, only, inputs_moved=moved)
            _prepare(graph, project, steps, set())
        for wave in waves(graph, steps):
            for each in wave:
                launch(each)


def _prepare(graph: Graph[P], project: P, steps: list[Step], unexamined: set[str]) -> None:
    """A model or file that cannot be had stops the run before any work."""
    on_workers = {stage.name for stage in graph.stages if stage.on_workers}
    if any(step.recordings and step.asset in on_workers for step in steps):
        project.workers.prepare()
    # Last first, so that a slip in a small file shows before the long downloads.
    for stage in reversed(graph.stages):
        if own := [step for step in steps if step.asset == stage.name]:
            busy = {step.language for step in own if step.recordings and step.language}
            stage.prepare(project, busy | unexamined)


def _prepare_outputs(graph: Graph[P], project: P, inputs: pl.DataFrame, steps: list[Step]) -> None:
    graph.create_store(project)
    for stage in graph.later:
        if stage.output and steps:
            stage.output.prepare(graph.lineage(project, inputs))


def _check_chosen(graph: Graph[P], project: P, only: Sequence[str]) -> None:
    if only and (absent := set(only) - set(languages := graph.lineage(project).languages)):
        raise MosscapError(
            f"--only {min(absent)}: the project's languages are {', '.join(languages) or 'none'}"
        )


def _note_timestamps(graph: Graph[P], project: P, inputs: pl.DataFrame) -> None:
    """A touched file redoes nothing, but later work compares its timestamp to spot a change mid-run."""
    with holding(project.store.folder, SHARED_LOCK):
        published = graph.inputs.published(project.store)
        if published is not None and not published.equals(inputs):
            graph.inputs.publish(project, inputs)
