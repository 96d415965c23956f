"""Brings a store of an older format up to date.

A rewritten file records its format in its metadata, so an interrupted upgrade resumes where it stopped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import hold_lock
from mosscap_resources.store.store import EMPTY, Store, write_table
from mosscap_resources.store.tables import (
    FORMAT,
    StoreTable,
    conform,
    create_tables,
    stored_columns,
    stored_format,
)
from mosscap_resources.system.progress import print_message


@dataclass(frozen=True)
class Migration:
    """A change of a table's columns. New ones are null and dropped ones go, unless `rewrite` says more."""

    format: int
    rewrite: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
    """Takes one file's rows in the format before, and keeps their number and order."""


MIGRATIONS: dict[str, tuple[Migration, ...]] = {
    "raw_audio": (Migration(2), Migration(3), Migration(4)),
    "inspections": (Migration(3),),
    "alignments": (
        Migration(2, lambda rows: rows.with_columns(ends_sentence=True, voice_in_doubt_after=False)),
        Migration(3),
    ),
    "sentence_scores": (Migration(2), Migration(3), Migration(4)),
    "named_speakers": (Migration(4),),
    "captions": (Migration(3), Migration(4)),
    "training_prompts": (Migration(3), Migration(4)),
}


def upgrade_store(store: Store, tables: Sequence[StoreTable]) -> bool:
    """Returns whether there was a store of an older format."""
    stored = stored_format(store)
    if stored is None or stored == FORMAT:
        return False
    if stored > FORMAT:
        raise MosscapError(
            f"{store.folder} has format {stored}, and this mosscap reads up to format {FORMAT}. "
            "Upgrade mosscap."
        )
    with hold_lock(store.folder, "upgrade"):
        if (stored := stored_format(store) or FORMAT) < FORMAT:
            print_message(f"Upgrading {store.folder} from format {stored} to {FORMAT}, once.")
            for table in tables:
                if steps := [step for step in MIGRATIONS.get(table.name, ()) if step.format > stored]:
                    path_of = store.part_file if table.in_parts else store.current_file
                    for path in sorted(path_of(table.name, EMPTY).parent.glob("*.parquet")):
                        _migrate(path, table, steps)
            create_tables(store, tables)
    return True


def _migrate(path: Path, table: StoreTable, steps: Sequence[Migration]) -> None:
    with path.open("rb") as file:
        metadata = pl.read_parquet_metadata(file)
    if steps := [step for step in steps if step.format > int(metadata.get("format", 0))]:
        rows = pl.read_parquet(path.read_bytes())
        for step in steps:
            rows = step.rewrite(rows)
        recipe = {"recipe": metadata["recipe"]} if "recipe" in metadata else {}
        write_table(path, conform(rows, stored_columns(table)), {**recipe, "format": str(FORMAT)})
