"""Stores the gate's decisions."""

from collections.abc import Sequence

import polars as pl

from mosscap_assets.captioning.gate import GATED_SCHEMA, gate_emotions
from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.outcome import Outcome
from mosscap_assets.graph.table_work import Batch, refresh
from mosscap_assets.project import Project


def materialize(project: Project, only: Sequence[str]) -> Outcome:
    return refresh(Lineage(project), "gated_emotions", only, _gate)


def _gate(batch: Batch) -> pl.DataFrame:
    scores = batch.rows("sentence_scores")
    if scores.is_empty():
        return pl.DataFrame(schema=GATED_SCHEMA)
    return gate_emotions(scores, batch.baseline, batch.lineage.settings.gate)
