"""Runs a stage that needs no model: batches of stored rows in, one part a batch out."""

from collections.abc import Callable, Sequence

import polars as pl

from mosscap_assets.captioning.baseline import BASELINE_SCHEMA, Baseline
from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.outcome import Outcome
from mosscap_assets.graph.schemas import PARTS
from mosscap_resources.progress import progress_bar
from mosscap_resources.store.store import INDEX_SCHEMA

# About 25,000 sentences: enough for vectorised work, and little memory.
BATCH_SECONDS = 100_000

Compute = Callable[["Batch"], pl.DataFrame]


class Batch:
    """Whole recordings of one language under one baseline, and access to their stored rows."""

    def __init__(self, lineage: Lineage, recordings: pl.DataFrame, indexes: dict[str, pl.DataFrame]) -> None:
        self.lineage = lineage
        self.recordings = recordings
        self.language: str = recordings["language"][0]
        self.baseline_name: str = recordings["baseline"][0]
        self._indexes = indexes

    @property
    def baseline(self) -> Baseline:
        # A computed baseline has no group for recordings in which nothing was scored.
        return self.lineage.baselines.get(self.baseline_name) or Baseline.from_frame(
            pl.DataFrame(schema=BASELINE_SCHEMA), ""
        )

    def rows(self, stage: str) -> pl.DataFrame:
        store = self.lineage.store
        if stage not in self._indexes:
            self._indexes[stage] = store.index(stage, self.language)
        return store.read(stage, self._indexes[stage].join(self.recordings, on="recording_id", how="semi"))


def refresh(lineage: Lineage, stage: str, only: Sequence[str], compute: Compute) -> Outcome:
    """Bring the stage up to date in each language that is ready, and delete the parts it replaces."""
    store = lineage.store
    computed = {
        language: _refresh_language(lineage, stage, language, compute)
        for language in lineage.ready(stage, only)
    }
    store.sweep(stage)
    return Outcome.total(
        Outcome.of(store.index(stage, language), computed.get(language, 0))
        for language in store.partitions(stage)
    )


def _refresh_language(lineage: Lineage, stage: str, language: str, compute: Compute) -> int:
    store = lineage.store
    found = store.locate(stage, language, lineage.wanted(stage, language))
    missing = found.filter(pl.col("part").is_null())
    done = [found.drop_nulls("part").select(*INDEX_SCHEMA)]
    indexes: dict[str, pl.DataFrame] = {}
    batches = missing.with_columns(batch=pl.col("duration_s").cum_sum().over("baseline") // BATCH_SECONDS)
    with progress_bar(f"{stage} ({language})", missing.height, "recordings") as bar:
        for _, recordings in batches.group_by("baseline", "batch", maintain_order=True):
            rows = compute(Batch(lineage, recordings, indexes))
            done.append(store.add(stage, recordings, rows.select(*PARTS[stage]).cast(PARTS[stage])))
            bar.update(recordings.height)
    store.publish(stage, language, pl.concat(done), lineage.recipes[stage])
    return missing.height
