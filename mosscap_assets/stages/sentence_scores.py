"""Cuts out each sentence and scores how it is delivered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import BaselineSettings, read_baseline
from mosscap_assets.captioning.sentence_table import SCORE_COLUMNS
from mosscap_assets.engine.recording_stage import ModelStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Charts, Check, Resource
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_resources.config.section import Section
from mosscap_resources.dsp.prosody import MEASURES, measure_prosody
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Span
from mosscap_resources.scorers.burst_detection import SentenceAudio, SentencePosition, score_sentences
from mosscap_resources.scorers.catalog import RANGES, SCORES, SPEAKER_SCORES
from mosscap_resources.scorers.emotion_classes import LOG_ODDS
from mosscap_resources.scorers.registry import SCORERS
from mosscap_resources.scorers.self_check import check_scores, known_speech
from mosscap_resources.store.recordings import recordings_in, text_columns
from mosscap_resources.system.files import write_text
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.threads import thread_map
from mosscap_resources.workers.base import Advance

CHARTED = ("AROU", "VALN", "genuineness", "Anger", "Sadness", "RCQL")
BINS = 12


class _Sentence(NamedTuple):
    recording_id: str
    sentence_id: str
    text: str
    language: str
    excerpt: SentenceAudio


@dataclass(frozen=True)
class Score:
    """Feeds the scorer with sentences from many recordings at once."""

    name: str
    settings: Section
    compute: ComputeSettings
    rejected_too: bool = False
    self_check: bool = False
    has_reference: bool = False
    """Whether the project uses the scorer's own baseline, which the self-check then covers."""

    def prepare(self, languages: Sequence[str]) -> None:
        SCORERS[self.name].prepare(self.settings)

    def __call__(self, batch: Batch, client: ModelClient, advance: Advance) -> pl.DataFrame:
        if self.self_check:
            self._check_once(client, batch.store.folder / "self-checks")
        last_words_s = pl.when(pl.col("text") != "").then("end_s").shift().forward_fill()
        rows = (
            batch.rows(ALIGNMENTS.name)
            .with_columns(last_words_s=last_words_s.over("recording_id").fill_null(0))
            .filter(pl.col("text") != "" if self.rejected_too else pl.col("rejected").is_null())
        )
        # Two batches are under way at a time, so that one is prepared while the model has the other.
        batch_s, work = client.batch_s / 2, float(batch.recordings["work"].sum())
        batches = in_batches(
            _sentences(batch.recordings, rows), lambda each: each.excerpt.position.cut.duration_s, batch_s
        )
        scored = [SENTENCE_SCORES.columns.to_frame()]
        for some in thread_map(partial(self._score, client), batches, threads=2, ahead=1):
            scored.append(some)
            advance(work * some.height / rows.height)
        advance(0 if rows.height else work)
        return pl.concat(scored)

    def _check_once(self, client: ModelClient, folder: Path) -> None:
        scorer, usual = SCORERS[self.name], {}
        reference = self.has_reference and scorer.baseline_identity(self.settings)
        if (passed := folder / digest(scorer.identity(self.settings, self.compute), reference)).exists():
            return
        if reference:
            path, scales = scorer.reference_baseline(self.settings), scorer.scales(self.settings)
            baseline = read_baseline(path, scales, BaselineSettings())
            usual = {
                name: (each.median, each.spread) for name, each in baseline.scores.items() if name in SCORES
            }
        scored = score_sentences(self.name, self.settings, self.compute, client, known_speech()).scored
        check_scores(self.name, scored.values, usual)
        write_text(passed, "")

    def _score(self, client: ModelClient, sentences: list[_Sentence]) -> pl.DataFrame:
        excerpts = [sentence.excerpt for sentence in sentences]
        scored, waves, sounds = score_sentences(self.name, self.settings, self.compute, client, excerpts)
        measured = [
            measure_prosody(wave, sentence.text, sentence.language)
            for wave, sentence in zip(waves, sentences, strict=True)
        ]
        absent = [None] * len(sentences)
        columns = {
            "recording_id": [sentence.recording_id for sentence in sentences],
            "sentence_id": [sentence.sentence_id for sentence in sentences],
            "scorer": [self.name] * len(sentences),
            **dict(zip(SCORES, scored.values.T, strict=True)),
            **{name: scored.extras.get(name, absent) for name in (*SPEAKER_SCORES, *LOG_ODDS)},
            **dict(zip(MEASURES, zip(*measured, strict=True), strict=True)),
            "p_music": scored.music or absent,
            "embedding": absent if scored.embeddings is None else list(map(bytes, scored.embeddings)),
            "located_burst": scored.burst or absent,
            "sounds": [heard and [sound._asdict() for sound in heard.sounds] for heard in sounds],
            "words_start_s": [heard and heard.words.start_s for heard in sounds],
            "words_end_s": [heard and heard.words.end_s for heard in sounds],
        }
        return pl.DataFrame(columns, schema=SENTENCE_SCORES.columns, nan_to_null=True)


def _sentences(recordings: pl.DataFrame, rows: pl.DataFrame) -> Iterator[_Sentence]:
    from mosscap_resources.audio.decode import read_spans

    by_recording = rows.partition_by("recording_id", as_dict=True)
    for recording in recordings_in(recordings):
        if (own := by_recording.get((recording.recording_id,))) is None:
            continue
        times = own.select("last_words_s", "start_s", "end_s", "cut_start_s", "cut_end_s").rows()
        positions = [
            SentencePosition(before, Span(start, end), Span(*cut)) for before, start, end, *cut in times
        ]
        waves = read_spans(recording.audio, recording.info.mix, [position.span for position in positions])
        for name, text, position, wave in zip(own["sentence_id"], own["text"], positions, waves, strict=True):
            yield _Sentence(
                recording.recording_id, name, text, recording.language, SentenceAudio(position, wave)
            )


def score_task(project: Project) -> Score:
    settings = project.settings
    return Score(
        settings.scoring.scorer,
        settings.scorer_settings,
        settings.compute,
        self_check=settings.scoring.self_check and settings.scorer.VERIFICATION.needs_self_check,
        has_reference=settings.baseline.source == "reference",
    )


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
    version=3,
    reads=(ALIGNMENTS, RAW_AUDIO),
    settings=("scoring.scorer",),
    files=_weights,
    resources=(
        Resource(
            "scorer",
            "The model that rates each sentence's delivery.",
            lambda project: ("scoring", project.settings.scoring.scorer),
        ),
    ),
    columns=pl.Schema({**text_columns("recording_id", "sentence_id"), **SCORE_COLUMNS}),
    label="Scoring",
    task=score_task,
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
    view_select="* EXCLUDE (embedding)",
    charts=_histograms,
)
