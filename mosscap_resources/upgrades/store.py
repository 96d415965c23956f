"""Brings a store of an older format up to date, in place or in a temporary copy.

A rewritten file records its format in its metadata, so an interrupted upgrade resumes where it stopped.
"""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.store.checksums import is_intact, write_table
from mosscap_resources.store.locks import hold_lock
from mosscap_resources.store.store import EMPTY, SCAN_CACHE_FOLDER, STORE_FOLDER, Store
from mosscap_resources.store.tables import (
    FORMAT,
    StoreTable,
    conform,
    create_tables,
    damaged_files,
    discard,
    stored_format,
)

MIGRATIONS: dict[str, dict[int, Callable[[pl.DataFrame], pl.DataFrame]]] = {
    "alignments": {2: lambda rows: rows.with_columns(ends_sentence=True, voice_in_doubt_after=False)},
}
"""By table and new format: what to do to a file's rows, where null is not right for a new column."""


def is_older(store: Store) -> bool:
    """Raises MosscapError for a newer format."""
    if (stored := stored_format(store) or FORMAT) > FORMAT:
        raise MosscapError(
            f"{store.folder} has format {stored}, and this mosscap reads up to format {FORMAT}. "
            "Upgrade mosscap."
        )
    return stored < FORMAT


def upgrade_store(store: Store, tables: Sequence[StoreTable]) -> None:
    with hold_lock(store.folder, "upgrade"):
        if is_older(store):
            for table in tables:
                for folder, columns in table.folders(store).items():
                    for path in sorted(folder.glob("*.parquet")):
                        _migrate(store, table, path, path, columns)
            create_tables(store, tables)


def readable_store(store: Store, tables: Sequence[StoreTable]) -> Store:
    """The store itself, or a temporary copy if reading it would take a change or it is read-only.

    The copy has links to the parts, which are most of a store, and it lasts as long as the process.
    """
    older = is_older(store)
    damaged = {} if older else damaged_files(store, tables)
    if stored_format(store) is None or (not (older or damaged) and os.access(store.folder, os.W_OK)):
        return store
    scratch = Path(tempfile.mkdtemp(prefix="mosscap-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    copy = Store(scratch / STORE_FOLDER, has_older_parts=older)
    for table in tables:
        for folder, columns in table.folders(store).items():
            (copied := copy.folder / folder.relative_to(store.folder)).mkdir(parents=True)
            for path in folder.glob("*.parquet"):
                if path in damaged:
                    discard(copied / path.name, columns, shown=path)
                elif older and ("position" not in columns or path.stem == EMPTY):
                    _migrate(store, table, path, copied / path.name, columns)
                else:
                    (copied / path.name).symlink_to(path)
    for path in (store.folder / SCAN_CACHE_FOLDER).rglob("*.json"):
        (copied := copy.folder / path.relative_to(store.folder)).parent.mkdir(parents=True, exist_ok=True)
        copied.symlink_to(path)
    create_tables(copy, tables)
    return copy


def _migrate(store: Store, table: StoreTable, path: Path, target: Path, columns: pl.Schema) -> None:
    if not (stored := _read(path)):
        discard(target, columns, shown=path)
        return
    rows, metadata = stored
    written_as = max(int(metadata.get("format", 0)), stored_format(store) or FORMAT)
    if written_as == FORMAT and target == path:
        return
    if "position" in columns or not table.in_parts:
        for number, migration in MIGRATIONS.get(table.name, {}).items():
            rows = migration(rows) if number > written_as else rows
    recipe = {"recipe": metadata["recipe"]} if "recipe" in metadata else {}
    write_table(target, conform(rows, columns), {**recipe, "format": str(FORMAT)})


def _read(path: Path) -> tuple[pl.DataFrame, dict[str, str]] | None:
    """A file's rows and metadata, unless it is damaged."""
    data = path.read_bytes()
    try:
        if is_intact(data, may_lack_checksum=True):
            return pl.read_parquet(data), pl.read_parquet_metadata(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        pass
    return None
