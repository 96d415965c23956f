"""The stage that a graph starts from: one row for each input, found anew on every run."""

# pathlib's `exists` raises on a drive that gives errors.
# ruff: noqa: PTH110

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Generic

import polars as pl

from mosscap_assets.engine.causes import Cause, CauseKind
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.shards import ShardJob, Task, compute_missing
from mosscap_assets.engine.stage import SHARED_LOCK, PendingWork, Stage, WorkCounts
from mosscap_resources.errors import MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.store.locks import hold_lock
from mosscap_resources.store.store import EVERY_LANGUAGE, Store, with_keys
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.system.files import local_path, printable_path

FOLDERS_SHOWN = 5
ANYWHERE = (os.sep,)
"""For `removed`, when the user has confirmed."""
_FOLDER = pl.col("path").str.replace(r"[^/\\]*$", "")

UNEXAMINED = "unexamined"
"""The `rejected` of an input that `scan_inputs` has no stored result for. It is never published."""
USABLE = pl.col("rejected").is_null()
STAMPS = ("file_size", "file_mtime_ns")


def check_missing_folders(before: pl.DataFrame, now: pl.DataFrame, removed: Sequence[str]) -> None:
    """Stops a run if all of a folder's recordings are gone, which is how an unmounted drive looks.

    `before` are the published recordings. Moved ones are not lost, nor are those that were `removed`.
    """
    lost = before.join(now, on="content_id", how="anti").filter(
        ~_FOLDER.is_in(now.select(_FOLDER.drop_nulls().unique()).to_series().implode())
    )
    confirmed = [Path(os.path.realpath(path)) for path in removed]
    files = [
        path
        for path in map(local_path, lost["path"].unique())
        # One that is still there was only taken out of a manifest or of the inputs.
        if not (os.path.exists(path) or any(path.resolve().is_relative_to(each) for each in confirmed))
    ]
    if not files:
        return
    living = {
        parent for path in now.unique(_FOLDER)["path"].drop_nulls() for parent in local_path(path).parents
    }
    folders = sorted({printable_path(str(_highest_emptied(file, living))) for file in files})
    more = f" and {len(folders) - FOLDERS_SHOWN} more" if len(folders) > FOLDERS_SHOWN else ""
    cause = (
        f"Every recording in {', '.join(folders[:FOLDERS_SHOWN])}{more} has vanished "
        f"({len(files):,} in all). If that is a drive, mount it. If they are gone for good, confirm with"
    )
    raise MosscapError(
        f"{cause} `mosscap run --forget-missing`.", in_ui=f"{cause} `forget_missing` in the Launchpad."
    )


def _highest_emptied(file: Path, living: set[Path]) -> Path:
    """An empty or missing folder stands for all that were in it."""
    folder = file.parent
    while folder.parent not in living and not (os.path.exists(folder) or folder == folder.parent):
        folder = folder.parent
    return folder


@dataclass(frozen=True)
class InputAnalysis(Generic[P]):
    """Something about an input that takes reading its audio, and is kept by the audio's content."""

    table: StoreTable
    label: str
    needed: pl.Expr
    """Which of the inputs that are still usable need it."""
    key_inputs: Callable[[P], object]
    task: Callable[[P], Task]
    settle: Callable[[P, pl.DataFrame], pl.DataFrame] = lambda _, table: table
    """What follows from its results for all the inputs together. It keeps the rows and their order."""
    may_crash: bool = False
    size: pl.Expr = field(default_factory=lambda: pl.lit(1.0))
    """How much of a shard an input takes, where a short file takes 1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class InputStage(Stage[P]):
    find: Callable[[P], pl.DataFrame]
    """The inputs in reading order, as far as they are known without decoding."""
    fingerprint: Callable[[P], tuple[str, float]]
    """A cheap key of the input files, and when the newest of them changed."""
    analyses: tuple[InputAnalysis[P], ...]
    clean_cache: Callable[[P, pl.DataFrame], None] = lambda *_: None
    """Deletes what `find` has kept of other inputs than these."""

    on_workers: ClassVar[bool] = True

    @property
    def tables(self) -> list[StoreTable]:
        return [*super().tables, *(each.table for each in self.analyses)]

    def partition(self, project: P, language: str) -> str:
        return EVERY_LANGUAGE

    def published(self, store: Store) -> pl.DataFrame | None:
        return store.published(self.name, EVERY_LANGUAGE)

    def publish(self, project: P, table: pl.DataFrame) -> None:
        project.store.publish(self.name, EVERY_LANGUAGE, table, self.recipe(project))

    def scan_inputs(self, project: P, removed: Sequence[str] = ()) -> pl.DataFrame:
        """What the table would hold, as far as that is known without decoding anything.

        `removed` are the folders whose recordings the user knows to be gone.
        """

        def look_up(job: ShardJob, wanted: pl.DataFrame) -> pl.DataFrame:
            found = project.store.locate(job.table.name, EVERY_LANGUAGE, wanted)
            crashed = project.store.crashed(job.table.name, EVERY_LANGUAGE)["key"]
            return found.filter(pl.col("part").is_not_null() | pl.col("key").is_in(crashed.implode()))

        return self._table(project, removed, look_up)

    def examine(self, project: P, removed: Sequence[str]) -> tuple[pl.DataFrame, int]:
        """The whole table, unpublished, and how many inputs had to be read for it."""
        computed = [0]

        def compute(job: ShardJob, wanted: pl.DataFrame) -> pl.DataFrame:
            computed.append(compute_missing(project.store, project.workers, job, wanted, {}))
            return project.store.index(job.table.name, EVERY_LANGUAGE)

        return self._table(project, removed, compute), max(computed)

    def refresh_timestamps(self, store: Store, inputs: pl.DataFrame) -> None:
        """A touched file redoes nothing, but later work compares its timestamp to spot a change mid-run."""
        with hold_lock(store.folder, SHARED_LOCK):
            published, recipe = self.published(store), store.recipe(self.name, EVERY_LANGUAGE)
            if (
                recipe
                and published is not None
                and not (published.equals(inputs) or input_changes(published, inputs))
            ):
                store.publish(self.name, EVERY_LANGUAGE, inputs, recipe)

    def durations(self, store: Store) -> pl.DataFrame:
        """`recording_id` and `duration_s` of all that was ever examined, current or not."""
        [name] = (each.table.name for each in self.analyses if "duration_s" in each.table.columns)
        return store.read(name, store.stored(name)).group_by("recording_id").agg(pl.col("duration_s").max())

    def keys(self, lineage: Lineage[P], language: str) -> pl.DataFrame:
        return lineage.recordings.filter(language=language).select("recording_id", key="recording_id")

    def is_current(self, lineage: Lineage[P], language: str) -> bool:
        return True

    def due(self, lineage: Lineage[P], language: str) -> PendingWork | None:
        """Only a scan of the inputs can tell."""
        return None

    def data_version(self, lineage: Lineage[P], language: str) -> str:
        """A version that moved would mark all languages for one's sake. The source `inputs` has theirs."""
        return "listed"

    def materialize(self, lineage: Lineage[P], language: str, removed: Sequence[str] = ()) -> WorkCounts:
        """All languages at once."""
        project, store = lineage.project, lineage.store
        table, computed = self.examine(project, removed)
        languages = table.filter(USABLE)["language"].unique()
        # Withdrawn first: once the table is published, nothing would notice a language that is left over.
        for name in lineage.recipes:
            for gone in set(store.partitions(name)) - {EVERY_LANGUAGE, *languages}:
                store.withdraw(name, gone)
        self.publish(project, table)
        return WorkCounts(computed, table.height - computed)

    def _table(
        self, project: P, removed: Sequence[str], obtain: Callable[[ShardJob, pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        table = self.tables[0].conform(self.find(project)).with_row_index("entry")
        if (published := self.published(project.store)) is not None:
            check_missing_folders(published.filter(USABLE), table, removed)
        for each in self.analyses:
            needing = table.filter(USABLE & each.needed).with_columns(work=1.0, size=each.size)
            wanted = with_keys(needing, ["recording_id"], each.key_inputs(project), self.version)
            job = ShardJob(
                each.table, EVERY_LANGUAGE, each.task(project), each.label, "files", each.may_crash
            )
            index = obtain(job, wanted)
            stored = index.drop_nulls("part")
            if stored.height:
                rows = project.store.read(each.table.name, stored)
                found = wanted.select("entry", "recording_id").join(rows, on="recording_id")
                table = table.update(found, on="entry")
            crashed = pl.col("key").is_in(index["key"].implode())
            unknown = wanted.join(stored, on="key", how="anti").select(
                "entry",
                rejected=pl.when(crashed)
                .then(pl.lit(RejectionReason.CRASHED_WORKER))
                .otherwise(pl.lit(UNEXAMINED)),
            )
            table = each.settle(project, table.update(unknown, on="entry"))
        return table.drop("entry")


def as_last_read(inputs: pl.DataFrame, published: pl.DataFrame | None) -> pl.DataFrame:
    """Inputs that must only be read again, as after an upgrade, are expected to come out as they did."""
    if published is None or not (inputs["rejected"] == UNEXAMINED).any():
        return inputs
    same = ["recording_id", "source"]
    known = published.join(inputs.filter(rejected=UNEXAMINED), same, "semi")
    return inputs.update(known.drop(STAMPS), on=same, include_nulls=True)


def input_changes(published: pl.DataFrame | None, inputs: pl.DataFrame) -> list[Cause]:
    if published is None or published.drop(STAMPS).equals(inputs.drop(STAMPS)):
        return []
    old, new = (dict(table.select("source", "recording_id").iter_rows()) for table in (published, inputs))
    old_ids, new_ids = set(old.values()), set(new.values())
    counts = {
        "added": sum(source not in old and content not in old_ids for source, content in new.items()),
        "changed": sum(source in old and old[source] != content for source, content in new.items()),
        "moved or copied": sum(source not in old and content in old_ids for source, content in new.items()),
        "removed": sum(source not in new and content not in new_ids for source, content in old.items()),
    }
    described = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return [Cause(CauseKind.INPUTS_CHANGED, described or "their details changed")]
