"""Immutable Parquet parts, and the indexes that say which of their results are current.

A part holds whole results, each under the key of what made it. An index maps each recording to one
key in one part, so a result that was stored twice still counts once.
"""

import hashlib
import json
import uuid
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from mosscap_resources.store.checksums import read_checked, write_table
from mosscap_resources.system.files import PARTIAL_SUFFIX, FileVersion, file_version
from mosscap_resources.system.hashing import KEY_LENGTH, digest

STORE_FOLDER = "store"
_SMALL_BYTES = 32_000
REVIEW_FOLDER, SCAN_CACHE_FOLDER = "review", "hashes"
"""In the store. Both hold copies, which are made again when they are missing."""
EVERY_LANGUAGE = "every-language"
"""The partition of a table that spans languages."""
INDEX_SCHEMA = pl.Schema({"recording_id": pl.String, "key": pl.String, "part": pl.String})
BOOKKEEPING = pl.Schema({"key": pl.String, "part": pl.String, "position": pl.UInt32})
# DuckDB refuses a glob that matches nothing, so each folder holds one file with no rows.
EMPTY = "_empty"

Recipe = dict[str, object]
"""The named settings and files that a stage's results were made with."""
FAILED: Recipe = {"check": "failed"}
DAMAGED: Recipe = {"file": "damaged"}


def with_keys(rows: pl.DataFrame, columns: Sequence[str], *shared: object) -> pl.DataFrame:
    """Sets each row's `key` from its `columns` and from what all the rows share.

    Polars' own hashes change between versions, so they cannot be used.
    """
    salt = digest(*shared)
    keys = [
        hashlib.sha256(f"{salt}{row!a}".encode()).hexdigest()[:KEY_LENGTH]
        for row in rows.select(columns).iter_rows()
    ]
    return rows.with_columns(key=pl.Series(keys, dtype=pl.String))


def digest_rows(rows: pl.DataFrame) -> str:
    """One key for all the rows, whatever their order."""
    return digest(rows.sort(rows.columns).rows())


@dataclass(frozen=True)
class Store:
    folder: Path
    has_older_parts: bool = False
    """Whether its parts are still those of an older format, with other columns and no checksums."""

    @classmethod
    def of_project(cls, folder: Path) -> "Store":
        return cls(folder / STORE_FOLDER)

    def add(self, stage: str, keys: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """Store the rows of the recordings in `keys` as one part, and return their index.

        A recording with no rows gets one with a null position, which records that it is done.
        """
        part = uuid.uuid4().hex
        index = keys.select("recording_id", "key", part=pl.lit(part))
        joined = index.join(rows.with_row_index("position"), on="recording_id", how="left")
        write_table(self.part_file(stage, part), joined.sort("position").select(*rows.columns, *BOOKKEEPING))
        return index

    def locate(self, stage: str, partition: str, wanted: pl.DataFrame) -> pl.DataFrame:
        """`wanted` with the part that holds each key, null where there is none."""
        parts = self.parts(stage)
        known = self.index(stage, partition).filter(pl.col("part").is_in(parts)).select("key", "part")
        found = wanted.join(known, on="key", how="left", maintain_order="left")
        if not (parts and found["part"].has_nulls()):
            return found
        stored = (
            self._scan(stage, parts)
            .select("key", "part")
            .join(found.lazy().filter(pl.col("part").is_null()), on="key", how="semi")
            .group_by("key")
            .agg(pl.col("part").min())
            .collect(engine="streaming")
        )
        return found.update(stored, on="key")

    def read(self, stage: str, index: pl.DataFrame) -> pl.DataFrame:
        """The rows of the indexed results, each recording's in the order they were stored."""
        return (
            self._scan(stage, self.check_parts(stage, index))
            .filter(pl.col("position").is_not_null(), pl.col("key").is_in(index["key"].implode()))
            .join(index.lazy(), on=["key", "part"], how="semi")
            .sort("recording_id", "position")
            .drop(*BOOKKEEPING)
            .collect()
        )

    def check_parts(self, stage: str, index: pl.DataFrame) -> list[str]:
        """The parts that `index` names, once their checksums are found right."""
        parts = index["part"].drop_nulls().unique().sort().to_list()
        for part in parts:
            _check_once(file_version(str(self.part_file(stage, part))), self.has_older_parts)
        return parts

    def _scan(self, stage: str, parts: Sequence[str]) -> pl.LazyFrame:
        paths = [self.part_file(stage, part) for part in (EMPTY, *parts)]
        if self.has_older_parts:
            return pl.scan_parquet(paths, glob=False, missing_columns="insert", extra_columns="ignore")
        return pl.scan_parquet(paths, glob=False)

    def publish(self, name: str, partition: str, table: pl.DataFrame, recipe: Recipe) -> None:
        write_table(self.current_file(name, partition), table, {"recipe": json.dumps(recipe)})

    def published(self, name: str, partition: str) -> pl.DataFrame | None:
        if not (path := self.current_file(name, partition)).exists():
            return None
        data = read_checked(path)
        return _parse_once(data).clone() if len(data) < _SMALL_BYTES else pl.read_parquet(data)

    def index(self, stage: str, partition: str) -> pl.DataFrame:
        """A stage's current results. A null part marks a recording that kept crashing its worker."""
        published = self.published(stage, partition)
        return pl.DataFrame(schema=INDEX_SCHEMA) if published is None else published

    def crashed(self, stage: str, partition: str) -> pl.DataFrame:
        """The keys that were set aside because their work kept crashing its worker."""
        return self.index(stage, partition).filter(pl.col("part").is_null()).select("key")

    def all_published(self, name: str) -> list[pl.DataFrame]:
        tables = (self.published(name, partition) for partition in self.partitions(name))
        return [table for table in tables if table is not None]

    def recipe(self, name: str, partition: str) -> Recipe | None:
        path = self.current_file(name, partition)
        if not path.exists():
            return None
        with path.open("rb") as file:
            return json.loads(pl.read_parquet_metadata(file)["recipe"])

    def mark_failed(self, stage: str, partition: str) -> None:
        """Its rows stay in the views, to be looked at, but nothing is built on them."""
        self.publish(stage, partition, self.index(stage, partition), FAILED)

    def partitions(self, name: str) -> list[str]:
        return _stems(self.folder / "current" / name)

    def parts(self, stage: str) -> list[str]:
        return _stems(self.folder / "parts" / stage)

    def size(self, stage: str = "") -> int:
        """Of one stage's parts, or of all."""
        paths = (self.folder / "parts" / stage).rglob("*")
        return sum(path.stat().st_size for path in paths if path.is_file())

    def withdraw(self, name: str, partition: str) -> None:
        self.current_file(name, partition).unlink(missing_ok=True)

    def stored(self, stage: str) -> pl.DataFrame:
        """An index of every stored result, current or not."""
        if not (parts := self.parts(stage)):
            return INDEX_SCHEMA.to_frame()
        return self._scan(stage, parts).select(*INDEX_SCHEMA).unique().collect(engine="streaming")

    def sweep(self, stage: str, kept: Set[str] = frozenset()) -> None:
        """Delete the parts that hold no current result and are not to be `kept`."""
        live = {part for index in self.all_published(stage) for part in index["part"].unique()}
        for part in set(self.parts(stage)) - live - kept:
            self.part_file(stage, part).unlink()
        for leftover in (self.folder / "parts" / stage).glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()

    def compact(self, stage: str) -> None:
        """Copy current results out of parts that also hold others, and forget which recordings crashed."""
        sizes = dict(self.stored(stage).group_by("part").len().iter_rows())
        for partition in self.partitions(stage):
            by_part = self.index(stage, partition).group_by("part", maintain_order=True)
            indexes = [
                keys if keys.height == sizes[part] else self.add(stage, keys, self.read(stage, keys))
                for (part,), keys in by_part
                if part in sizes
            ]
            index = pl.concat([INDEX_SCHEMA.to_frame(), *indexes])
            self.publish(stage, partition, index, self.recipe(stage, partition) or {})

    def scratch(self) -> Path:
        """A folder for what is too large for memory. The system's own may be in memory too."""
        (self.folder / "spill").mkdir(exist_ok=True)
        return self.folder / "spill"

    def part_file(self, stage: str, part: str) -> Path:
        return self.folder / "parts" / stage / f"{part}.parquet"

    def current_file(self, name: str, partition: str) -> Path:
        return self.folder / "current" / name / f"{partition}.parquet"


def _stems(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.parquet") if path.stem != EMPTY)


@lru_cache(maxsize=512)
def _parse_once(data: bytes) -> pl.DataFrame:
    """A plan reads each language's indexes many times, and parsing a small one costs more than reading it."""
    return pl.read_parquet(data)


@lru_cache(maxsize=100_000)
def _check_once(version: FileVersion, may_lack_checksum: bool) -> None:
    read_checked(Path(version[0]), may_lack_checksum=may_lack_checksum)
