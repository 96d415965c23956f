"""Stages with one result for each recording, stored under a key of all that made it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import polars as pl

from mosscap_assets.engine.causes import Cause, CauseKind
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.shards import FAILED_SUFFIX, Batch, ShardJob, Task, compute_missing, unfinished
from mosscap_assets.engine.stage import PendingWork, Stage, WorkCounts
from mosscap_assets.engine.summary_stage import SummaryStage, look_up
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient, run_locally
from mosscap_resources.inference.devices import thread_count
from mosscap_resources.store.store import FAILED, INDEX_SCHEMA, digest_rows, with_keys
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.workers.base import Advance, Work, run_shards
from mosscap_resources.workers.processes import run_in_processes

# About 25,000 sentences: enough for vectorised work, and little memory.
BATCH_SECONDS = 100_000
BATCHES_FOR_A_PROCESS, MOST_PROCESSES = 6, 8
"""A process takes two seconds to start, and about 0.4 GB."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RecordingStage(Stage[P]):
    input_columns: tuple[str, ...] = ()
    """The columns of the inputs that a recording's result depends on."""
    by_recording: Mapping[str, Callable[[P], dict[str, str]]] = field(default_factory=dict)
    """For those of `files` that bear on single recordings: a key for each such recording."""
    key_inputs: Callable[[P, str], object] | None = None
    """What a language's results depend on, where that is less than the whole recipe."""
    in_parts: ClassVar[bool] = True

    @property
    def covered(self) -> set[Stage[P]]:
        return {each for read in self.reads for each in (read, *read.covered)}

    def expected_keys(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        """The language's inputs, in reading order, with the `key` that each one's result should have."""
        return lineage.once((self.name, language), lambda: self._keyed(lineage, language))

    def with_reads(self, lineage: Lineage[P], language: str, recordings: pl.DataFrame) -> pl.DataFrame:
        for read in self.reads:
            recordings = read.with_lookup_columns(lineage, language, recordings)
        return recordings

    def with_lookup_columns(
        self, lineage: Lineage[P], language: str, recordings: pl.DataFrame
    ) -> pl.DataFrame:
        index = lineage.store.index(self.name, language)
        named = index.rename({"key": f"{self.name}.key", "part": f"{self.name}.part"})
        return recordings.join(named, on="recording_id", how="left", maintain_order="left")

    def keys(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        crashed = lineage.store.crashed(self.name, language)
        wanted = self.expected_keys(lineage, language).select("recording_id", "key")
        failed = pl.col("key") + FAILED_SUFFIX
        has_failed = failed.is_in(self._failed(lineage, language).implode())
        return wanted.join(crashed, on="key", how="anti", maintain_order="left").with_columns(
            key=pl.when(has_failed).then(failed).otherwise("key")
        )

    def missing(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        """The recordings that are still to be computed."""
        found = lineage.store.locate(self.name, language, self.expected_keys(lineage, language))
        return unfinished(found, lineage.store.crashed(self.name, language))

    def _failed(self, lineage: Lineage[P], language: str) -> pl.Series:
        keys = lineage.store.index(self.name, language)["key"]
        return keys.filter(keys.str.ends_with(FAILED_SUFFIX))

    def is_current(self, lineage: Lineage[P], language: str) -> bool:
        store = lineage.store
        keys = store.index(self.name, language)["key"].str.strip_suffix(FAILED_SUFFIX)
        return (
            store.recipe(self.name, language) not in (None, FAILED)
            and keys.sort().equals(self.expected_keys(lineage, language)["key"].sort())
            and not self.damage(lineage, language)
        )

    def data_version(self, lineage: Lineage[P], language: str) -> str:
        return digest_rows(lineage.store.index(self.name, language).select("key"))

    def due(self, lineage: Lineage[P], language: str) -> PendingWork | None:
        wanted, causes = self.expected_keys(lineage, language), self.changes(lineage, language)
        for each in self.ancestors:
            if each.keys_unknown(lineage, language):
                return PendingWork(wanted.height, causes or [Cause(CauseKind.UPSTREAM_UNKNOWN, each.name)])
        if len(self._failed(lineage, language)):
            causes.append(Cause(CauseKind.RETRY))
        elif self.is_current(lineage, language):
            return PendingWork(0, causes) if causes else None
        return PendingWork(self.missing(lineage, language).height, causes)

    def _keyed(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        project, rows = lineage.project, lineage.recordings.filter(language=language)
        nearest = [read for read in self.reads if not any(read in other.covered for other in self.reads)]
        for read in nearest:
            keys = read.keys(lineage, language).rename({"key": read.name})
            rows = rows.join(keys, on="recording_id", maintain_order="left")
        rows = rows.with_columns(
            look_up("recording_id", keys(project)).alias(name) for name, keys in self.by_recording.items()
        )
        shared = (
            (self.key_inputs(project, language), self.version)
            if self.key_inputs
            else (lineage.recipes[self.name] | dict.fromkeys(self.by_recording),)
        )
        own = [*(read.name for read in nearest), *self.by_recording]
        return with_keys(rows, [*own, *self.input_columns], *shared).drop(own)


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelStage(RecordingStage[P]):
    """Reads audio, on the workers. Its results are costly, so they are kept until `mosscap clean`."""

    label: str
    task: Callable[[P], Task]
    cache: StoreTable | None = None
    """For what the task can use again when a recording's result is redone, as long as `cache_inputs` hold."""
    cache_inputs: Callable[[P, str], object] = lambda *_: None

    on_workers: ClassVar[bool] = True

    @property
    def tables(self) -> list[StoreTable]:
        return [*super().tables, *filter(None, [self.cache])]

    def lock(self, language: str) -> str:
        return f"language-{language}"

    def prepare(self, project: P, languages: Iterable[str]) -> None:
        if languages := sorted(languages):
            self.task(project).prepare(languages)

    def materialize(self, lineage: Lineage[P], language: str) -> WorkCounts:
        project = lineage.project
        self.require_ready(lineage, language)
        wanted = self.with_reads(lineage, language, self.expected_keys(lineage, language))
        store = lineage.store
        if self.cache:
            keys = with_keys(wanted[["recording_id"]], ["recording_id"], self.cache_inputs(project, language))
            parts = store.stored(self.cache.name).group_by("key").agg(parts="part")
            named = keys.join(parts, "key", "left").rename({"key": "cache.key", "parts": "cache.parts"})
            wanted = wanted.join(named, "recording_id", maintain_order="left")
        job = ShardJob(
            self.tables[0], language, self.task(project), f"{self.label} ({language})", "s of audio"
        )
        recipe = lineage.recipes[self.name]
        computed = compute_missing(
            store, project.workers, job, wanted.with_columns(work="duration_s"), recipe
        )
        if self.cache:
            store.publish(
                self.cache.name, language, store.stored(self.cache.name).join(keys, "key", "semi"), {}
            )
        return WorkCounts(computed, wanted.height - computed)


@dataclass(frozen=True, kw_only=True, eq=False)
class TableStage(RecordingStage[P]):
    """Reads stored rows only. Its results are cheap, so those that it replaces are deleted."""

    work: Callable[[Lineage[P], Batch], pl.DataFrame]

    def batches(self, lineage: Lineage[P], recordings: pl.DataFrame) -> Iterator[Batch]:
        """No batch spans two languages, or two groups of a summary stage that divides batches."""
        groups = [
            "language",
            *(read.name for read in self.reads if isinstance(read, SummaryStage) and read.divides_batches),
        ]
        for (language,), own in recordings.group_by("language", maintain_order=True):
            numbered = self.with_reads(lineage, language, own).with_columns(
                batch=pl.col("duration_s").cum_sum().over(groups) // BATCH_SECONDS
            )
            for _, rows in numbered.group_by(*groups, "batch", maintain_order=True):
                yield Batch(lineage.store, rows)

    def materialize(self, lineage: Lineage[P], language: str) -> WorkCounts:
        self.require_ready(lineage, language)
        store = lineage.store
        found = store.locate(self.name, language, self.expected_keys(lineage, language))
        missing = found.filter(pl.col("part").is_null())
        batches, compute = list(self.batches(lineage, missing)), lineage.project.workers.compute
        work = partial(_store_batches, self.tables[0], self.work, lineage)
        with progress_bar(f"{self.name} ({language})", missing.height, "recordings") as bar:
            _spread(work, [batch.recordings for batch in batches], thread_count(compute), bar.update)
        index = store.locate(self.name, language, found.drop("part")) if batches else found
        store.publish(self.name, language, index.select(*INDEX_SCHEMA), lineage.recipes[self.name])
        store.sweep(self.name)
        return WorkCounts(missing.height, found.height - missing.height)


def _spread(work: Work, batches: list[pl.DataFrame], threads: int, advance: Advance) -> None:
    """Most of the work holds the GIL, so a large corpus is shared out among processes."""
    numbered = [batch.with_columns(batch=number) for number, batch in enumerate(batches)]
    client = ModelClient(run_locally, 0, threads)  # not for a device, since no model runs
    count = min(threads, MOST_PROCESSES, len(batches) // BATCHES_FOR_A_PROCESS)
    if count < 2:
        run_shards(lambda batch: work(batch, client, advance), numbered, min(threads, 2))
    elif run_in_processes(
        work, [pl.concat(numbered[n::count]) for n in range(count)], client, advance, count
    ):
        raise MosscapError("A worker process was killed. If memory ran out, lower compute.threads.")


def _store_batches(
    table: StoreTable,
    work: Callable[[Lineage[P], Batch], pl.DataFrame],
    lineage: Lineage[P],
    batches: pl.DataFrame,
    _: ModelClient,
    advance: Advance,
) -> None:
    for recordings in batches.partition_by("batch"):
        lineage.store.add(
            table.name, recordings, table.conform(work(lineage, Batch(lineage.store, recordings)))
        )
        advance(recordings.height)
