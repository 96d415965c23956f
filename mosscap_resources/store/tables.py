"""The store's tables: their format, creating them, and finding their damaged files."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.store.checksums import is_intact, write_table
from mosscap_resources.store.store import BOOKKEEPING, DAMAGED, EMPTY, INDEX_SCHEMA, Store
from mosscap_resources.system.files import write_text
from mosscap_resources.system.progress import print_message

FORMAT = 5
"""Raise it with any change to a table's columns. upgrades/store.py then adds and drops them."""
FORMAT_FILE = "format.json"
CHECKED_FILE = "checked"
"""Its time is that of the last search for damage. Files that have not changed since are not read again."""
CLOCK_SLACK_NS = 2_000_000_000


@dataclass(frozen=True)
class StoreTable:
    name: str
    columns: pl.Schema
    in_parts: bool = True
    """Keyed results under an index, or else a whole table for each partition."""

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        return conform(rows, self.columns)

    def folders(self, store: Store) -> dict[Path, pl.Schema]:
        """Where its files are, and their columns."""
        current, parts = store.current_file(self.name, EMPTY).parent, store.part_file(self.name, EMPTY).parent
        if self.in_parts:
            return {current: INDEX_SCHEMA, parts: pl.Schema({**self.columns, **BOOKKEEPING})}
        return {current: self.columns}


def stored_format(store: Store) -> int | None:
    path = store.folder / FORMAT_FILE
    try:
        return json.loads(path.read_bytes())["version"] if path.exists() else None
    except ValueError as error:
        raise MosscapError(
            f'{path} is damaged. Restore it: it holds the store\'s format, as {{"version": N}}.'
        ) from error


def create_tables(store: Store, tables: Sequence[StoreTable]) -> None:
    """Write what a store of the current format still lacks."""
    for table in tables:
        for folder, columns in table.folders(store).items():
            if not (path := folder / f"{EMPTY}.parquet").exists():
                write_table(path, columns.to_frame())
    if stored_format(store) != FORMAT:
        write_text(store.folder / FORMAT_FILE, json.dumps({"version": FORMAT}) + "\n")


def conform(rows: pl.DataFrame, columns: pl.Schema) -> pl.DataFrame:
    """Exactly these columns, with nulls for those that `rows` lacks."""
    if not rows.width:
        return columns.to_frame()
    missing = (pl.lit(None).alias(name) for name in columns if name not in rows.columns)
    return rows.with_columns(missing).select(*columns).cast(columns)


def damaged_files(store: Store, tables: Sequence[StoreTable]) -> dict[Path, pl.Schema]:
    """Among those that changed since `clear_damaged`, each with the columns that it should have."""
    checked, found = store.folder / CHECKED_FILE, {}
    since_ns = checked.stat().st_mtime_ns if checked.exists() else 0
    for folder, columns in (each for table in tables for each in table.folders(store).items()):
        for path in folder.glob("*.parquet"):
            with suppress(FileNotFoundError):  # another run may sweep it
                if path.stat().st_ctime_ns >= since_ns and not is_intact(path.read_bytes()):
                    found[path] = columns
    return found


def clear_damaged(store: Store, tables: Sequence[StoreTable]) -> None:
    """So that their results are redone like missing ones. One such file breaks every view of its table."""
    started_ns = time.time_ns() - CLOCK_SLACK_NS
    for path, columns in damaged_files(store, tables).items():
        discard(path, columns, shown=path)
    with suppress(OSError):  # on a full disk, they are only read again
        (store.folder / CHECKED_FILE).touch()
        os.utime(store.folder / CHECKED_FILE, ns=(started_ns, started_ns))


def discard(path: Path, columns: pl.Schema, shown: Path) -> None:
    """A part goes. An index or a whole table is replaced by an empty one that says why."""
    print_message(f"{shown} is damaged. The next run recomputes its contents.")
    if "position" in columns and path.stem != EMPTY:
        path.unlink(missing_ok=True)
    else:
        write_table(path, columns.to_frame(), {"recipe": json.dumps(DAMAGED), "format": str(FORMAT)})


def lost_parts(store: Store, table: StoreTable, partition: str) -> list[Path]:
    """The parts that the partition's index names and that are gone, until their results are redone."""
    if not table.in_parts:
        return []
    named = set(store.index(table.name, partition)["part"].drop_nulls().unique())
    return [store.part_file(table.name, part) for part in sorted(named - set(store.parts(table.name)))]
