"""Cuts out each sentence and scores how it is delivered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import duckdb
import numpy as np
import polars as pl

from mosscap_assets.engine.recording_stage import ModelStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Charts, Check, Resource
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_resources.prosody import MEASURES, measure_prosody
from mosscap_resources.records import Wave
from mosscap_resources.scorers.base import Scorer
from mosscap_resources.scorers.catalog import RANGES, SCORES, VOICE
from mosscap_resources.section import ComputeSettings, Section
from mosscap_resources.store.migration import Migration
from mosscap_resources.store.recordings import audio_ref, text_columns
from mosscap_resources.workers.base import Advance

SENTENCES_AT_ONCE = 128
CHARTED = ("AROU", "VALN", "genuineness", "Anger", "Sadness", "RCQL")
BINS = 12


class _Cut(NamedTuple):
    recording_id: str
    sentence_id: str
    text: str
    language: str
    wave: Wave


@dataclass(frozen=True)
class Score:
    """Feeds the scorer with sentences from many recordings at once."""

    name: str
    scorer: Scorer[Any]
    settings: Section
    compute: ComputeSettings

    def prepare(self, languages: Sequence[str]) -> None:
        self.scorer.prepare(self.settings)

    def __call__(self, batch: Batch, advance: Advance) -> pl.DataFrame:
        sentences = batch.rows(ALIGNMENTS.name).filter(pl.col("rejected").is_null())
        cuts = _cuts(batch.recordings, sentences)
        scored = [SENTENCE_SCORES.columns.to_frame()]
        batch_s = float(batch.recordings["work"].sum())
        while some := list(islice(cuts, SENTENCES_AT_ONCE)):
            scored.append(self._score(some))
            advance(batch_s * len(some) / sentences.height)
        advance(0 if sentences.height else batch_s)
        return pl.concat(scored)

    def _score(self, cuts: list[_Cut]) -> pl.DataFrame:
        scored = self.scorer.load(self.settings, self.compute).score([cut.wave for cut in cuts])
        measured = [measure_prosody(cut.wave, cut.text, cut.language) for cut in cuts]
        columns = {
            "recording_id": [cut.recording_id for cut in cuts],
            "sentence_id": [cut.sentence_id for cut in cuts],
            "scorer": [self.name] * len(cuts),
            **dict(zip(SCORES, scored.values.T, strict=True)),
            **{name: scored.voice.get(name, [None] * len(cuts)) for name in VOICE},
            "located_burst": scored.burst or [None] * len(cuts),
            **dict(zip(MEASURES, zip(*measured, strict=True), strict=True)),
        }
        return pl.DataFrame(columns, schema=SENTENCE_SCORES.columns, nan_to_null=True)


def _cuts(recordings: pl.DataFrame, sentences: pl.DataFrame) -> Iterator[_Cut]:
    from mosscap_resources.audio.decode import read_spans

    by_recording = sentences.partition_by("recording_id", as_dict=True)
    for row in recordings.iter_rows(named=True):
        if (own := by_recording.get((row["recording_id"],))) is None:
            continue
        waves = read_spans(audio_ref(row), tuple(row["mix"]), own.select("cut_start_s", "cut_end_s").rows())
        for sentence_id, text, wave in zip(own["sentence_id"], own["text"], waves, strict=True):
            yield _Cut(row["recording_id"], sentence_id, text, row["language"], wave)


def _task(project: Project) -> Score:
    settings = project.settings
    return Score(settings.scoring.scorer, settings.scorer, settings.scorer_settings, settings.compute)


def _weights(project: Project) -> dict[str, object]:
    settings = project.settings
    return {"the scorer's weights": settings.scorer.identity(settings.scorer_settings, settings.compute)}


def _histograms(rows: duckdb.DuckDBPyRelation) -> dict[str, Charts]:
    charts = {}
    for column in rows.select(*CHARTED).pl():
        if len(values := column.drop_nulls()):
            counts, edges = np.histogram(values, BINS, (0, min(RANGES[column.name][1], 6)))
            charts[column.name] = {f"{edge:g}": int(n) for edge, n in zip(edges, counts, strict=False)}
    return {"score distributions": charts}


_OUT_OF_RANGE = " OR ".join(f'"{name}" NOT BETWEEN {low} AND {high}' for name, (low, high) in RANGES.items())
_FILLED = " + ".join(f'("{name}" IS NOT NULL)::INT' for name in RANGES)

SENTENCE_SCORES = ModelStage[Project](
    name="sentence_scores",
    description="One row is a sentence, with a column per score. A score that the scorer lacks is null.",
    version=2,
    reads=(ALIGNMENTS, RAW_AUDIO),
    settings=("scoring",),
    files=_weights,
    resources=(
        Resource(
            "scorer",
            "The model that rates each sentence's delivery.",
            lambda project: ("scoring", project.settings.scoring.scorer),
        ),
    ),
    columns=pl.Schema(
        {
            **text_columns("recording_id", "sentence_id", "scorer"),
            **dict.fromkeys((*SCORES, *VOICE, *MEASURES), pl.Float32),
            **text_columns("located_burst"),
        }
    ),
    migrations=(Migration(2),),
    label="Scoring",
    task=_task,
    checks=(
        Check(
            "scores_finite_and_in_range",
            "Every score is a number in its range, and no sentence lacks a score that others have.",
            f"""
            SELECT sentence_id FROM (
                SELECT sentence_id, coalesce({_OUT_OF_RANGE}, false) AS out_of_range, {_FILLED} AS filled
                FROM sentence_scores SEMI JOIN recordings USING (recording_id)
            ) QUALIFY out_of_range OR filled = 0 OR filled < max(filled) OVER ()
            """,
        ),
    ),
    charts=_histograms,
)
