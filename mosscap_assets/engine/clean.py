"""Frees the stored results that nothing needs any more."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import polars as pl

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.recording_stage import ModelStage
from mosscap_assets.engine.stage import SHARED_LOCK
from mosscap_resources.store.locks import MODELS_LOCK, RUN_LOCK, hold_lock
from mosscap_resources.store.store import EVERY_LANGUAGE, INDEX_SCHEMA, REVIEW_FOLDER
from mosscap_resources.system.progress import progress_bar


class UnusedResults(NamedTuple):
    """Results of a model that would have to be made again, should they be wanted."""

    label: str
    recordings: int
    seconds: float


def clean(
    graph: StageGraph[P],
    project: P,
    confirm: Callable[[list[UnusedResults]], None],
    forget: Callable[[set[str]], None],
) -> int:
    """Delete them unless `confirm` raises, forget crashes, and return the bytes freed.

    `forget` gets the ids of the recordings that are no inputs any more, while they are still known.
    """
    store, languages = project.store, graph.lineage(project).languages
    own = sorted({stage.lock(language) for stage in graph.later for language in languages} - {SHARED_LOCK})
    with ExitStack() as locks:
        for name in (RUN_LOCK, MODELS_LOCK, SHARED_LOCK, *own):
            locks.enter_context(hold_lock(store.folder, name))
        lineage = graph.lineage(project)
        graph.refuse_damage(lineage)
        models = [stage for stage in graph.later if isinstance(stage, ModelStage)]
        awaited = {stage.name: _reusable_parts(stage, lineage) for stage in models}
        durations = graph.inputs.durations(store)
        spare = [_unused(stage, lineage, awaited[stage.name], durations) for stage in models]
        confirm([each for each in spare if each.recordings])
        before = store.size()
        tables = [table.name for table in graph.tables if table.in_parts]
        inputs = pl.concat([graph.inputs.columns.to_frame(), *store.all_published(graph.inputs.name)])
        known = pl.concat(store.stored(name) for name in tables)
        forget(set(known.join(inputs, "recording_id", "anti")["recording_id"]))
        graph.inputs.clean_cache(project, inputs)
        shutil.rmtree(store.folder / REVIEW_FOLDER, ignore_errors=True)
        # First what takes no room, as the disk may be full.
        for name in tables:
            for gone in set(store.partitions(name)) - {EVERY_LANGUAGE, *lineage.languages}:
                store.withdraw(name, gone)
            store.sweep(name, awaited.get(name, set()))
        with progress_bar("Cleaning", len(tables), "tables") as bar:
            for name in tables:
                store.compact(name)
                store.sweep(name, awaited.get(name, set()))
                bar.update(1)
        return before - store.size()


def _reusable_parts(stage: ModelStage[P], lineage: Lineage[P]) -> set[str]:
    """The parts that the next run will reuse though they are not current, such as a killed run's."""
    store, parts = lineage.store, set[str]()
    for language in lineage.languages:
        found = store.locate(stage.name, language, stage.expected_keys(lineage, language))
        parts.update(found.join(store.index(stage.name, language), on="key", how="anti")["part"].drop_nulls())
    return parts


def _unused(
    stage: ModelStage[P], lineage: Lineage[P], awaited: set[str], durations: pl.DataFrame
) -> UnusedResults:
    stored = lineage.store.stored(stage.name)
    kept = pl.concat(
        [
            INDEX_SCHEMA.to_frame(),
            *lineage.store.all_published(stage.name),
            stored.filter(pl.col("part").is_in(awaited)),
        ]
    )
    spare = stored.unique("key").join(kept, on="key", how="anti").join(durations, "recording_id", "left")
    return UnusedResults(stage.label, spare["recording_id"].n_unique(), float(spare["duration_s"].sum()))
