"""The store's tables, and the number of its format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import BOOKKEEPING, EMPTY, INDEX_SCHEMA, Store, write_table
from mosscap_resources.system.files import write_text

FORMAT = 3
"""Raise it with any change to a table's columns, and add a migration in upgrades/store.py."""
FORMAT_FILE = "format.json"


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
