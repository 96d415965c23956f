"""Decides how strongly each salient emotion may be worded."""

import duckdb
import polars as pl

from mosscap_assets.captioning.gate import GATED_SCHEMA, GENUINENESS, gate_emotions
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.recording_stage import TableStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Charts
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.baseline_stats import BASELINE_STATS, baseline_of
from mosscap_assets.stages.named_speakers import NAMED_SPEAKERS, corrected_speaker_keys, speakers_sentences
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.system.hashing import digest


def _gate(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    sentences = speakers_sentences(lineage, batch)
    if sentences.is_empty():
        return pl.DataFrame()
    return gate_emotions(sentences, baseline_of(lineage, batch), lineage.project.settings.gate)


def _decisions(rows: duckdb.DuckDBPyRelation) -> dict[str, Charts]:
    counts = rows.aggregate("decision, count(*)").order("decision").fetchall()
    return {"gate decisions": {"decisions": dict(counts)}}


GATED_EMOTIONS = TableStage[Project](
    name="gated_emotions",
    description="One row is a salient emotion of a sentence: its z, and the gate's decision.",
    version=3,
    reads=(NAMED_SPEAKERS, BASELINE_STATS, SENTENCE_SCORES, ALIGNMENTS, RAW_AUDIO),
    settings=("gate",),
    files=lambda project: {"the speakers' corrections": digest(project.corrections.speakers)},
    by_recording={"the speakers' corrections": corrected_speaker_keys},
    columns=GATED_SCHEMA,
    work=_gate,
    # The `dimension` gate also stores its note on genuineness here, which is no emotion.
    view_where=f"emotion <> '{GENUINENESS}'",
    charts=_decisions,
)
