"""The store's tables: their format, creating them, and finding their damaged files."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import BOOKKEEPING, DAMAGED, EMPTY, INDEX_SCHEMA, Store, write_table
from mosscap_resources.system.files import write_text
from mosscap_resources.system.progress import print_message

FORMAT = 4
"""Raise it with any change to a table's columns, and add a migration in upgrades/store.py."""
FORMAT_FILE = "format.json"
PARQUET_END = b"PAR1"


@dataclass(frozen=True)
class StoreTable:
    name: str
    columns: pl.Schema
    in_parts: bool = True
    """Keyed results under an index, or else a whole table for each partition."""

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        return conform(rows, self.columns)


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
        empties = {store.current_file(table.name, EMPTY): INDEX_SCHEMA if table.in_parts else table.columns}
        if table.in_parts:
            empties[store.part_file(table.name, EMPTY)] = stored_columns(table)
        for path, columns in empties.items():
            if not path.exists():
                write_table(path, columns.to_frame())
    if stored_format(store) != FORMAT:
        write_text(store.folder / FORMAT_FILE, json.dumps({"version": FORMAT}) + "\n")


def stored_columns(table: StoreTable) -> pl.Schema:
    return pl.Schema({**table.columns, **BOOKKEEPING}) if table.in_parts else table.columns


def conform(rows: pl.DataFrame, columns: pl.Schema) -> pl.DataFrame:
    """Exactly these columns, with nulls for those that `rows` lacks."""
    if not rows.width:
        return columns.to_frame()
    missing = (pl.lit(None).alias(name) for name in columns if name not in rows.columns)
    return rows.with_columns(missing).select(*columns).cast(columns)


def clear_damaged(store: Store, tables: Sequence[StoreTable]) -> None:
    """Removes files that were cut short, so that their results are redone like missing ones.

    One such file would break every view of its table. An index is replaced by an empty one that says why.
    """
    metadata = {"recipe": json.dumps(DAMAGED), "format": str(FORMAT)}
    for table in tables:
        index, part = store.current_file(table.name, EMPTY), store.part_file(table.name, EMPTY)
        for path in _cut_short(index.parent):
            write_table(path, (INDEX_SCHEMA if table.in_parts else table.columns).to_frame(), metadata)
        for path in _cut_short(part.parent):
            if path == part:
                write_table(path, stored_columns(table).to_frame(), metadata)
            else:
                path.unlink(missing_ok=True)


def lost_parts(store: Store, table: StoreTable, partition: str) -> list[Path]:
    """The parts that the partition's index names and that are gone, until their results are redone."""
    if not table.in_parts:
        return []
    named = set(store.index(table.name, partition)["part"].drop_nulls().unique())
    return [store.part_file(table.name, part) for part in sorted(named - set(store.parts(table.name)))]


def _cut_short(folder: Path) -> list[Path]:
    found = []
    for path in folder.glob("*.parquet"):
        with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:  # another run may sweep it
            # The same mark opens the file, so it must lie beyond that one.
            file.seek(max(file.seek(0, os.SEEK_END) - len(PARQUET_END), len(PARQUET_END)))
            if file.read() != PARQUET_END:
                print_message(f"{path} is damaged. The next run redoes what it held.")
                found.append(path)
    return found
