"""Clears the store of files that were cut short, so that their results are redone like missing ones."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mosscap_resources.store.store import DAMAGED, EMPTY, INDEX_SCHEMA, Store, write_table
from mosscap_resources.store.tables import FORMAT, StoreTable, stored_columns
from mosscap_resources.system.progress import print_message

PARQUET_END = b"PAR1"


def clear_damaged(store: Store, tables: Sequence[StoreTable]) -> None:
    """One such file would break every view of its table. An index leaves an empty one that says why."""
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
    lost = set(store.index(table.name, partition)["part"].drop_nulls().unique()) - set(
        store.parts(table.name)
    )
    return [store.part_file(table.name, part) for part in sorted(lost)]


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
