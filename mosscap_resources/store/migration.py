"""The store's tables and format: creating them, and bringing an older store up to date.

The format is the highest number among the tables' migrations. A file that a migration has rewritten says
so in its metadata, so an upgrade that was interrupted goes on where it stopped.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.files import write_text
from mosscap_resources.progress import say
from mosscap_resources.store.locks import holding
from mosscap_resources.store.store import BOOKKEEPING, EMPTY, INDEX_SCHEMA, Store, write_table

FIRST_FORMAT = 1
FORMAT_FILE = "format.json"


@dataclass(frozen=True)
class Migration:
    """A change of a table's columns. New ones are null and dropped ones go, unless `rewrite` says more."""

    format: int
    rewrite: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
    """From one file's rows in the format before. It keeps their number and order."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: pl.Schema
    in_parts: bool = True
    """Keyed results under an index, or else a whole table for each partition."""
    migrations: tuple[Migration, ...] = ()

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Exactly the table's columns, with nulls for those that `rows` lacks."""
        return _with_columns(rows, self.columns)


def current_format(tables: Sequence[Table]) -> int:
    return max((step.format for table in tables for step in table.migrations), default=FIRST_FORMAT)


def stored_format(store: Store) -> int | None:
    path = store.folder / FORMAT_FILE
    try:
        return json.loads(path.read_bytes())["version"] if path.exists() else None
    except ValueError as error:
        raise MosscapError(
            f'{path} is damaged. Restore it: it holds the store\'s format, as {{"version": N}}.'
        ) from error


def create(store: Store, tables: Sequence[Table]) -> None:
    """Write what a store of the current format still lacks."""
    for table in tables:
        empties = {store.current_file(table.name, EMPTY): INDEX_SCHEMA if table.in_parts else table.columns}
        if table.in_parts:
            empties[store.part_file(table.name, EMPTY)] = stored_columns(table)
        for path, columns in empties.items():
            if not path.exists():
                write_table(path, columns.to_frame())
    if stored_format(store) != (version := current_format(tables)):
        write_text(store.folder / FORMAT_FILE, json.dumps({"version": version}) + "\n")


def upgrade(store: Store, tables: Sequence[Table]) -> bool:
    """Bring the store, if there is one, to the current format. Returns whether it had an older one."""
    current, stored = current_format(tables), stored_format(store)
    if stored is None or stored == current:
        return False
    if stored > current:
        raise MosscapError(
            f"{store.folder} has format {stored}, and this mosscap reads up to format {current}. "
            "Upgrade mosscap."
        )
    with holding(store.folder, "upgrade"):
        if (stored := stored_format(store) or current) < current:
            say(f"Upgrading {store.folder} from format {stored} to {current}, once.")
            for table in tables:
                if any(step.format > stored for step in table.migrations):
                    path_of = store.part_file if table.in_parts else store.current_file
                    for path in sorted(path_of(table.name, EMPTY).parent.glob("*.parquet")):
                        _migrate(path, table, stored, current)
            create(store, tables)
    return True


def _migrate(path: Path, table: Table, stored: int, current: int) -> None:
    with path.open("rb") as file:
        metadata = pl.read_parquet_metadata(file)
    reached = max(stored, int(metadata.get("format", stored)))
    if steps := [step for step in table.migrations if step.format > reached]:
        rows = pl.read_parquet(path.read_bytes())
        for step in steps:
            rows = step.rewrite(rows)
        recipe = {"recipe": metadata["recipe"]} if "recipe" in metadata else {}
        write_table(path, _with_columns(rows, stored_columns(table)), {**recipe, "format": str(current)})


def stored_columns(table: Table) -> pl.Schema:
    return pl.Schema({**table.columns, **BOOKKEEPING}) if table.in_parts else table.columns


def _with_columns(rows: pl.DataFrame, columns: pl.Schema) -> pl.DataFrame:
    if not rows.width:
        return columns.to_frame()
    missing = (pl.lit(None).alias(name) for name in columns if name not in rows.columns)
    return rows.with_columns(missing).select(*columns).cast(columns)
