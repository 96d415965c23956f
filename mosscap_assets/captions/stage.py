"""Applies corrections and quality control, then stores each sentence's caption."""

from collections.abc import Sequence

import polars as pl

from mosscap_assets.captioning.build import caption_sentences
from mosscap_assets.captioning.corrections import apply_corrections
from mosscap_assets.captioning.quality import rejection_reason
from mosscap_assets.graph.lineage import CAPTIONED_WITH, Lineage
from mosscap_assets.graph.outcome import Outcome
from mosscap_assets.graph.schemas import PARTS
from mosscap_assets.graph.table_work import Batch, refresh
from mosscap_assets.project import Project


def materialize(project: Project, only: Sequence[str]) -> Outcome:
    return refresh(Lineage(project), "captions", only, _caption)


def judged_sentences(batch: Batch) -> pl.DataFrame:
    """Sentences with their scores, their recording's facts and the verdict on whether they are kept."""
    sentences = (
        batch.rows("alignments")
        .drop_nulls("sentence_id")
        .join(
            batch.rows("sentence_scores"),
            on=["recording_id", "sentence_id"],
            how="left",
            maintain_order="left",
        )
        .join(
            batch.recordings.select("recording_id", "language", *CAPTIONED_WITH),
            on="recording_id",
            maintain_order="left",
        )
    )
    project = batch.lineage.project
    corrected = apply_corrections(sentences, project.corrections)
    return corrected.with_columns(rejected=rejection_reason(project.settings.quality))


def _caption(batch: Batch) -> pl.DataFrame:
    project, sentences = batch.lineage.project, judged_sentences(batch)
    if sentences.is_empty():
        return pl.DataFrame(schema=PARTS["captions"])
    gated = batch.rows("gated_emotions")
    captions = caption_sentences(sentences, gated, batch.baseline, project.lexicon, project.settings.captions)
    return captions.with_columns(speaker=sentences["speaker"], baseline=pl.lit(batch.baseline_name))
