"""Work that reads audio: finds what is missing, shards it, and has the workers store each shard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import polars as pl

from mosscap_resources.audio.reading.storage import keep_own_archives
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.store.recordings import file_stamp
from mosscap_resources.store.store import INDEX_SCHEMA, Recipe, Store
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.workers.base import Advance
from mosscap_resources.workers.pool import Workers

SHARDS_WANTED = 50
SHARD_SECONDS = (120, 3600)
MAX_SHARD_RECORDINGS = 1000
FAILED_SUFFIX = "-failed"
"""Ends the key under which an error of ours is stored, so that it shows but never counts as the result."""


@dataclass(frozen=True)
class Batch:
    """Whole recordings of one language, and their rows in the stages that were declared as read."""

    store: Store
    recordings: pl.DataFrame

    def rows(self, stage: str) -> pl.DataFrame:
        index = self.recordings.select("recording_id", key=f"{stage}.key", part=f"{stage}.part")
        return self.store.read(stage, index)

    def cached(self, table: StoreTable) -> pl.DataFrame:
        """What earlier work on these recordings added to the stage's cache."""
        index = self.recordings.select("recording_id", key="cache.key", part="cache.parts").drop_nulls()
        return self.store.read(table.name, index.explode("part"))

    def add_to_cache(self, table: StoreTable, rows: pl.DataFrame) -> None:
        if rows.height:
            keys = self.recordings.select("recording_id", key="cache.key").join(rows, "recording_id", "semi")
            self.store.add(table.name, keys, rows)

    def shared(self, column: str) -> str:
        """What all its recordings have in common: the `language`, or their group in a summary stage."""
        return self.recordings[column][0]


class Task(Protocol):
    """Picklable, so that another process can run it."""

    def prepare(self, languages: Sequence[str]) -> None:
        """Fetch what the work needs, or say why it cannot be had."""

    def __call__(self, batch: Batch, client: ModelClient, advance: Advance) -> pl.DataFrame:
        """The batch's rows, reporting how much of its `work` column is done. Columns left out are null."""


@dataclass(frozen=True)
class ShardJob:
    table: StoreTable
    partition: str
    task: Task
    label: str
    unit: str
    """What the `work` column counts."""
    may_crash: bool = False
    """Whether a bad file could end the process that works on it."""


def compute_missing(
    store: Store, workers: Workers, job: ShardJob, wanted: pl.DataFrame, recipe: Recipe
) -> int:
    """Compute the keys in `wanted` that the store lacks, publish the index of them all, and count them."""
    name = job.table.name
    found, crashed = store.locate(name, job.partition, wanted), store.crashed(name, job.partition)
    missing = unfinished(found, crashed)
    if missing.height:
        job.task.prepare(missing["language"].drop_nulls().unique().sort().to_list())
        shards = list(_shards(missing, workers.settings.shard_minutes * 60))
        with progress_bar(job.label, float(missing["work"].sum()), job.unit) as bar:
            given_up = workers.run(partial(_store_shard, store, job), shards, bar.update, job.may_crash)
        found = store.locate(name, job.partition, wanted)
        failed = found.filter(pl.col("part").is_null()).select(
            "recording_id", key=pl.col("key") + FAILED_SUFFIX
        )
        found = found.update(store.locate(name, job.partition, failed).drop_nulls("part"), on="recording_id")
        _refuse_changed(unfinished(found, pl.concat([crashed, *(rows.select("key") for rows in given_up)])))
    store.publish(name, job.partition, found.select(*INDEX_SCHEMA), recipe)
    return missing.height


def unfinished(found: pl.DataFrame, crashed: pl.DataFrame) -> pl.DataFrame:
    return found.filter(pl.col("part").is_null()).join(crashed, on="key", how="anti", maintain_order="left")


def _shards(missing: pl.DataFrame, shard_s: float) -> Iterator[pl.DataFrame]:
    """By `size`, where the progress in `work` is counted in files."""
    shortest, longest = SHARD_SECONDS
    sizes = missing["size" if "size" in missing.columns else "work"]
    shard_s = shard_s or min(max(float(sizes.sum()) / SHARDS_WANTED, shortest), longest)
    start, seconds = 0, 0.0
    for end, work in enumerate(sizes, 1):
        seconds += work
        if seconds >= shard_s or end - start == MAX_SHARD_RECORDINGS or end == missing.height:
            yield missing[start:end]
            start, seconds = end, 0.0


def _store_shard(
    store: Store, job: ShardJob, shard: pl.DataFrame, client: ModelClient, advance: Advance
) -> None:
    keep_own_archives()
    rows = job.task(Batch(store, _unchanged(shard)), client, advance)
    # A file rewritten meanwhile would put new audio's results under the old content's key.
    finished = _unchanged(shard)
    if "rejected" in rows.columns:  # only faults of the content are remembered
        unread, failed = (
            pl.col("recording_id").is_in(rows.filter(rejected=reason)["recording_id"].implode())
            for reason in (RejectionReason.UNREADABLE, RejectionReason.ALIGNMENT_FAILED)
        )
        key = pl.when(failed).then(pl.col("key") + FAILED_SUFFIX).otherwise("key")
        finished = finished.filter(~unread).with_columns(key=key)
    if finished.height:
        store.add(job.table.name, finished, job.table.conform(rows))


def _unchanged(shard: pl.DataFrame) -> pl.DataFrame:
    stamps = shard.select("path", "file_size", "file_mtime_ns").iter_rows()
    return shard.filter(
        pl.Series([file_stamp(path) == tuple(stamp) for path, *stamp in stamps], dtype=pl.Boolean)
    )


def _refuse_changed(changed: pl.DataFrame) -> None:
    if changed.height:
        others = f" and {changed.height - 1} more" if changed.height > 1 else ""
        raise MosscapError(
            f"{changed['source'][0]}{others} changed, became unreachable or could not be read after the "
            "inputs were listed. Finished work is kept; run again from the first asset."
        )
