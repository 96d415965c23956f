"""Transcribes and scores the takes with the project's own stages, in a store of the evaluation's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import ANYWHERE
from mosscap_assets.evaluation.prompts import Prompt
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES, score_task
from mosscap_resources.config.settings_file import Changes
from mosscap_resources.records import AudioRef, Entry
from mosscap_resources.store.locks import MODELS_LOCK, hold_lock
from mosscap_resources.store.recordings import ENTRY_COLUMNS, entry_row
from mosscap_resources.store.store import EVERY_LANGUAGE
from mosscap_resources.store.tables import create_tables
from mosscap_resources.system.files import storable_path
from mosscap_resources.system.hashing import file_digest

ONE_VOICE: Changes = {
    "inputs": {"copies": "ignore"},
    "speakers": {"detect": False, "count": 0},
    "alignment": {"check_language": False},
}


def listen(
    project: Project, folder: Path, prompts: Sequence[Prompt], takes: Mapping[str, Path]
) -> pl.DataFrame:
    """By the prompt's `id`: a row for each sentence that is heard, or else one with no sentence."""
    # The span bounds the work on a take that never ends.
    entries = (
        Entry(
            each.id,
            AudioRef(storable_path(str(path)), end_s=each.longest_s),
            file_digest(path),
            each.language_code,
        )
        for each in prompts
        if (path := takes.get(each.id))
    )
    found = pl.DataFrame(list(map(entry_row, entries)), ENTRY_COLUMNS)
    inputs = replace(
        RAW_AUDIO, find=lambda _: found.unique("recording_id", keep="first", maintain_order=True)
    )
    task = replace(score_task(project), rejected_too=True)
    graph = StageGraph(inputs, ALIGNMENTS, replace(SENTENCE_SCORES, task=lambda _: task))
    own = Project(folder, project.with_tables(ONE_VOICE).settings)
    store = own.store
    graph.repair(own)
    create_tables(store, graph.tables)
    store.withdraw(inputs.name, EVERY_LANGUAGE)  # so that each take has the id of its own bytes
    with hold_lock(project.store.folder, MODELS_LOCK):
        inputs.materialize(graph.lineage(own), EVERY_LANGUAGE, ANYWHERE)
        for stage in graph.later:
            for language in (lineage := graph.lineage(own)).languages:
                stage.materialize(lineage, language)

    def rows(name: str) -> pl.DataFrame:
        return store.read(name, pl.concat([store.index(name, ""), *store.all_published(name)]))

    listed = pl.concat(store.all_published(inputs.name))["recording_id", "duration_s", "rejected", "detail"]
    heard = rows(ALIGNMENTS.name).select("recording_id", "sentence_id", "start_s", "end_s", "text", "pauses")
    return (
        found.select("recording_id", id="source")
        .join(listed, "recording_id")
        .join(heard, "recording_id", "left")
        .join(rows(SENTENCE_SCORES.name), ["recording_id", "sentence_id"], "left")
        .sort("id", "start_s")
    )
