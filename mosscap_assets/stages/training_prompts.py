"""Draws the training rows, judges each by the trainer's contract, and writes the export."""

from typing import Any

import polars as pl

from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.recording_stage import TableStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Check, Output
from mosscap_assets.project import Project
from mosscap_assets.stages.captions import CAPTIONS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_assets.training_prompts.export import ledger
from mosscap_assets.training_prompts.export.formats import TRAINER_FIELDS, without_nulls
from mosscap_assets.training_prompts.export.write import write_export
from mosscap_assets.training_prompts.rows import PROMPTS_SCHEMA, prompt_rows
from mosscap_resources.compute import thread_count
from mosscap_resources.keys import digest
from mosscap_resources.store.keying import digest_rows
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.store import EVERY_LANGUAGE, Recipe

EXPORT = "export"


def _render(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    project = lineage.project
    clips = batch.rows(CAPTIONS.name).drop_nulls("clip")
    facts = clips.select(
        "clip_id",
        "clip_start_s",
        "clip_end_s",
        "speaker",
        "clip",
        frames="tokens",
        language_code=pl.lit(batch.shared("language")),
        # Folders of bounded size: one folder of millions of files is slow on most file systems.
        audio=pl.format("clips/{}/{}.flac", pl.col("clip_id").str.head(2), "clip_id"),
    )
    rows = prompt_rows(clips, project.settings.augment, project.lexicon).join(
        facts, on="clip_id", maintain_order="left"
    )
    trainer_rows = rows.select(TRAINER_FIELDS).iter_rows(named=True)
    problems = ["; ".join(row_problems(without_nulls(row))) or None for row in trainer_rows]
    return rows.with_columns(
        problem=pl.Series(problems, dtype=pl.String), clip=pl.when(pl.col("variant") == 0).then("clip")
    )


def _export_recipe(lineage: Lineage[Project]) -> Recipe:
    store, name = lineage.store, TRAINING_PROMPTS.name
    indexes = (store.index(name, language) for language in store.partitions(name))
    rows = [digest_rows(index.join(lineage.recordings, "recording_id", "semi")[["key"]]) for index in indexes]
    return {**lineage.recipes[name], "the rows": digest(rows)}


def _export_is_current(lineage: Lineage[Project]) -> bool:
    stored = lineage.store.recipe(EXPORT, EVERY_LANGUAGE)
    return stored == _export_recipe(lineage) and ledger.is_whole(lineage.project.export_folder)


def _export(lineage: Lineage[Project]) -> dict[str, Any]:
    folder, settings, cut = lineage.project.export_folder, lineage.project.settings, 0
    if not _export_is_current(lineage):
        lineage.store.withdraw(EXPORT, EVERY_LANGUAGE)
        with lineage.connect() as connection:
            threads = thread_count(settings.compute)
            counts, cut = write_export(folder, connection, lineage.recordings, settings.export, threads)
        lineage.store.publish(EXPORT, EVERY_LANGUAGE, counts, _export_recipe(lineage))
    return {"clips_cut": cut, "export": folder}


TRAINING_PROMPTS: TableStage[Project] = TableStage(
    name="training_prompts",
    description="One row is a training row. Cuts the clips and writes the export of all languages.",
    version=2,
    reads=(CAPTIONS, RAW_AUDIO),
    settings=("augment", "export"),
    made_with=lambda project, _: project.settings.augment,
    columns=pl.Schema(
        {
            **PROMPTS_SCHEMA,
            **dict.fromkeys(("clip_start_s", "clip_end_s"), pl.Float64()),
            "frames": pl.Int64(),
            **text_columns("language_code", "speaker", "audio", "clip", "problem"),
        }
    ),
    work=_render,
    checks=(
        Check(
            "every_prompt_meets_the_contract",
            "Every row parses and has nothing that the trainer refuses. A failure blocks the export.",
            "SELECT id, problem FROM stored_training_prompts WHERE problem IS NOT NULL",
        ),
    ),
    output=Output("the export", _export_is_current, _export),
    shown="id, clip_id, recording_id, variant, audio, instruction, text, tokens, language",
)
