"""Draws the training rows, judges each by the trainer's contract, and writes the export."""

from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

import duckdb
import polars as pl

from mosscap_assets.corrections.audit import AUDIT_FILE, audit_results
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.recording_stage import TableStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Check, Output
from mosscap_assets.project import Project
from mosscap_assets.stages.captions import CAPTIONS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_assets.training_prompts.export.audio import with_gains
from mosscap_assets.training_prompts.export.card import data_card
from mosscap_assets.training_prompts.export.choices import (
    CHOICES,
    CHOSEN,
    choose,
    clips_matching,
    with_references,
)
from mosscap_assets.training_prompts.export.ledger import LEDGER
from mosscap_assets.training_prompts.export.origins import described_clips, relative_sources
from mosscap_assets.training_prompts.export.provenance import Provenance, credits_for, publishable
from mosscap_assets.training_prompts.export.pseudonyms import KEY_FILE, pseudonym_key, with_pseudonyms
from mosscap_assets.training_prompts.export.summary import KEPT_CLIPS, SECONDS
from mosscap_assets.training_prompts.export.write import is_intact, write_export
from mosscap_assets.training_prompts.rows import PROMPTS_SCHEMA, prompt_rows
from mosscap_resources.errors import NothingToExport
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.store import EVERY_LANGUAGE, Recipe, digest_rows
from mosscap_resources.system.hashing import digest, file_digest

OFF_THE_CARD = ("inputs.paths", "inputs.language", "inputs.languages", "export.license", "export.credit")
_TOTALS = f"SELECT count(*), sum(variants), {SECONDS} FROM {KEPT_CLIPS}"


def _render(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    project = lineage.project
    clips = batch.rows(CAPTIONS.name).drop_nulls("clip")
    facts = clips.select(
        "clip_id",
        "clip_start_s",
        "clip_end_s",
        "speaker",
        "gender",
        "clip",
        frames="tokens",
        language_code=pl.lit(batch.shared("language")),
        # Folders of bounded size: one folder of millions of files is slow on most file systems.
        audio=pl.format("clips/{}/{}.flac", pl.col("clip_id").str.head(2), "clip_id"),
    )
    augment, export = project.settings.augment, project.settings.export
    rows = prompt_rows(clips, augment, project.lexicon, export.notation, export.rare_emotion_factor)
    rows = rows.join(facts, on="clip_id", maintain_order="left")
    trainer_rows = rows["audio", "instruction", "text", "tokens", "language"].iter_rows(named=True)
    problems = ["; ".join(row_problems(row)) or None for row in trainer_rows]
    return rows.with_columns(
        problem=pl.Series(problems, dtype=pl.String), clip=pl.when(pl.col("variant") == 0).then("clip")
    )


def _published_recordings(lineage: Lineage[Project]) -> pl.DataFrame:
    """The recordings, each with the `source` that the export gives for it."""
    recordings, inputs = lineage.recordings, lineage.project.settings.inputs.paths
    return lineage.once("sources", lambda: recordings.with_columns(relative_sources(recordings, inputs)))


def _provenance(lineage: Lineage[Project]) -> Provenance:
    settings, stages = lineage.project.settings, (*TRAINING_PROMPTS.ancestors, TRAINING_PROMPTS)
    # Only what results depend on: the workers and the device must not show in the export.
    tables: dict[str, dict[str, object]] = defaultdict(dict)
    for name, value in (item for stage in stages for item in lineage.recipes[stage.name].items()):
        table, _, key = name.partition(".")
        if key and name not in OFF_THE_CARD:
            tables[table][key] = value
    scorer = settings.scoring.scorer
    tables[scorer] = settings.scorer_settings.model_dump(mode="json")
    return Provenance(
        version("mosscap"),
        credits_for(
            settings.asr, settings.speakers, scorer, bool(tables[scorer].get("heads")), lineage.languages
        ),
        publishable(tables),
        [
            code
            for code in lineage.languages
            if not all(stage.is_current(lineage, code) for stage in stages[1:])
        ],
    )


def _file_key(path: Path) -> str | None:
    return file_digest(path) if path.exists() else None


def _export_recipe(lineage: Lineage[Project]) -> Recipe:
    store, name, project = lineage.store, TRAINING_PROMPTS.name, lineage.project
    indexes = (store.index(name, language) for language in store.partitions(name))
    rows = [digest_rows(index.join(lineage.recordings, "recording_id", "semi")[["key"]]) for index in indexes]
    # A condition can ask for anything that is known of an input.
    asked = lineage.recordings.select(pl.col(pl.String)) if project.settings.export.where else None
    inputs = store.published(RAW_AUDIO.name, EVERY_LANGUAGE)
    rejected = None if inputs is None else inputs["rejected", "duration_s"].drop_nulls("rejected")
    return {
        **lineage.recipes[name],
        "the rows": digest(rows),
        "their sources": digest_rows(_published_recordings(lineage)["recording_id", "source", "copy_of"]),
        "what the condition reads": asked is not None and digest_rows(asked),
        "the rejected inputs": rejected is not None and digest_rows(rejected),
        "the card": digest(_provenance(lineage)),
        "the audit": _file_key(project.folder / AUDIT_FILE),
    }


def _with_files(recipe: Recipe, folder: Path) -> Recipe:
    return {**recipe, "the files": _file_key(folder / LEDGER), "the key": _file_key(folder.parent / KEY_FILE)}


def _export_is_current(lineage: Lineage[Project]) -> bool:
    folder, stored = lineage.project.export_folder, lineage.store.recipe(CHOICES.name, EVERY_LANGUAGE)
    return stored == _with_files(_export_recipe(lineage), folder) and is_intact(folder)


def _try_condition(lineage: Lineage[Project]) -> None:
    if condition := lineage.project.settings.export.where:
        with lineage.connect() as connection:
            clips_matching(connection, described_clips(connection, lineage.recordings.clear()), condition)


def _export(lineage: Lineage[Project]) -> dict[str, Any]:
    cut = 0 if _export_is_current(lineage) else _write(lineage)
    with lineage.connect() as connection:
        [(clips, rows, seconds)] = connection.sql(_TOTALS).fetchall()
        preview = connection.sql("SELECT instruction, text, recording_id FROM training_prompts LIMIT 5").pl()
    totals = {"rows": rows, "clips": clips, "hours": round(float(seconds) / 3600, 4), "clips_cut": cut}
    return totals | {"preview": preview, "export": lineage.project.export_folder}


def _refuse_empty(connection: duckdb.DuckDBPyConnection, folder: Path) -> NoReturn:
    """One mistyped limit must not delete an export."""
    reasons = connection.sql(
        "SELECT reason, count(*) FROM rejections GROUP BY 1 ORDER BY 2 DESC, 1"
    ).fetchall()
    counts = ", ".join(f"{count:,} as {reason}" for reason, count in reasons)
    left = " The earlier export is left as it was, and is out of date." * (folder / LEDGER).exists()
    raise NothingToExport(f"nothing could be exported. Rejected: {counts or 'nothing'}.{left}")


def _write(lineage: Lineage[Project]) -> int:
    folder = lineage.project.export_folder
    store, settings, recordings = lineage.store, lineage.project.settings, lineage.recordings
    export, recipe = settings.export, _export_recipe(lineage)
    with lineage.connect() as connection:
        if (clips := described_clips(connection, _published_recordings(lineage))).is_empty():
            _refuse_empty(connection, folder)
        clips = choose(connection, clips, export).with_columns(gain_db=pl.lit(None, pl.Int32))
        if export.even_levels:
            clips = with_gains(connection, clips, export.level_lufs)
        clips = with_references(clips, export.reference_share, settings.augment.seed, export.notation)
        if export.pseudonyms:
            clips = with_pseudonyms(clips, pseudonym_key(lineage.project.folder))
        # The views show the choices from here on. They count as written once they have their recipe.
        store.publish(CHOICES.name, EVERY_LANGUAGE, CHOICES.conform(clips), {})
        card = data_card(
            connection, export, _provenance(lineage), audit_results(lineage.project.folder, connection)
        )
        kept, aside = clips.drop_nulls("split"), lineage.project.edited_folder
        cut = write_export(folder, aside, connection, kept, recordings, export, card, lineage.project.workers)
    store.publish(CHOICES.name, EVERY_LANGUAGE, CHOICES.conform(clips), _with_files(recipe, folder))
    return cut


TRAINING_PROMPTS: TableStage[Project] = TableStage(
    name="training_prompts",
    description="One row is a training row. The asset `export` writes them to files.",
    version=5,
    reads=(CAPTIONS, RAW_AUDIO),
    settings=("augment", "export"),
    key_inputs=lambda project, _: (
        project.settings.augment,
        project.settings.export.notation,
        project.settings.export.rare_emotion_factor,
    ),
    columns=pl.Schema(
        {
            **PROMPTS_SCHEMA,
            **dict.fromkeys(("clip_start_s", "clip_end_s"), pl.Float64()),
            "frames": pl.Int64(),
            **text_columns("language_code", "speaker", "gender", "audio", "clip", "problem"),
        }
    ),
    work=_render,
    checks=(
        Check(
            "every_prompt_meets_the_contract",
            "Every row parses and has nothing that the trainer refuses. A failure blocks the export.",
            "SELECT id, problem FROM stored_training_prompts SEMI JOIN recordings USING (recording_id) "
            "WHERE problem IS NOT NULL",
        ),
    ),
    output=Output("export", _export_is_current, _export, prepare=_try_condition, tables=(CHOICES,)),
    view_select="""
        id, clip_id, recording_id, variant, coalesce(chosen.audio, stored_training_prompts.audio) AS audio,
        instruction, text, tokens, language, ref_audio[variant + 1] AS ref_audio, split, concepts
    """,
    view_join=f"LEFT JOIN {CHOSEN} chosen USING (clip_id, recording_id)",
    view_where="coalesce(variant < variants, spare IS NOT TRUE)",
)
