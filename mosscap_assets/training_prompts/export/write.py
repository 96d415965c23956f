"""Makes the export folder match the view training_prompts."""

import filecmp
import os
import shutil
from collections.abc import Iterator, Set
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import polars as pl

from mosscap_assets.training_prompts.export.audio import cut_clips, is_cut
from mosscap_assets.training_prompts.export.card import CARD, FALLBACK_CARD
from mosscap_assets.training_prompts.export.choices import CHOICES
from mosscap_assets.training_prompts.export.formats import (
    jsonl_files,
    shard_names,
    write_jsonl,
    write_listing,
    write_shards,
)
from mosscap_assets.training_prompts.export.layout import LISTINGS
from mosscap_assets.training_prompts.export.ledger import Ledger, is_clip
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_resources.system.files import atomic_write, write_text
from mosscap_resources.system.progress import print_message
from mosscap_resources.workers.pool import Workers

# In id order, which comes from the audio's content and not from file names or the order of work.
ROWS = "SELECT {} FROM stored_training_prompts ORDER BY id"
COLUMNS = (
    "id",
    "clip_id",
    "recording_id",
    "variant",
    "instruction",
    "text",
    "tokens",
    "language",
    "concepts",
)
ROWS_AT_ONCE = 10_000
EDITS_SHOWN = 5


def card_note(folder: Path) -> Iterator[str]:
    if (folder / FALLBACK_CARD).exists():
        yield f"{folder / CARD} is yours, and is left alone. The current data card is {FALLBACK_CARD}."


def is_intact(folder: Path) -> bool:
    ledger = Ledger(folder)
    # The user's own README is in no ledger. Once it is gone, the card takes its place.
    return ledger.is_intact() and (FALLBACK_CARD not in ledger.stamps or (folder / CARD).exists())


def write_export(
    folder: Path,
    edited_folder: Path,
    connection: duckdb.DuckDBPyConnection,
    clips: pl.DataFrame,
    recordings: pl.DataFrame,
    settings: ExportSettings,
    card: str,
    workers: Workers,
) -> int:
    """Clips go in first and stale ones go last, so the JSONL in place always has all its audio.

    `clips` are those to export. Returns how many had to be cut.
    """
    ledger = Ledger(folder)
    changed, on_disk = set(ledger.changed()), ledger.present()
    totals = dict(clips.group_by("split").agg(pl.sum("variants")).rows())
    jsonl = jsonl_files(clips, settings.per_language)
    shards = {split: shard_names(split, total) for split, total in totals.items() if settings.parquet}
    listings = {split: LISTINGS[split] for split in totals if not settings.parquet}
    card_name = _card_name(folder, ledger, changed, card)
    wanted = {*clips["audio"], *jsonl, *listings.values(), *(name for own in shards.values() for name in own)}
    wanted.add(card_name)
    edited = {name: _keep_aside(folder, name, edited_folder) for name in changed & on_disk - {CARD}}
    for name in filter(is_clip, changed):
        (folder / name).unlink(missing_ok=True)
        ledger.stamps[name] = ""
    ledger.claim(wanted, on_disk)
    # A clip with no stamp is from a run that was killed, or from a release that kept none.
    there = [
        bool(ledger.stamps[name]) or (name in on_disk and is_cut(folder / name, length_s))
        for name, length_s in clips["audio", "duration_s"].iter_rows()
    ]
    uncut = clips.filter(~pl.Series(there, dtype=pl.Boolean))
    cut_clips(folder, uncut, recordings, workers)
    with ExitStack() as staged:
        write_jsonl(staged, folder, jsonl, _rows(connection, clips, "clip"))
        for split, names in shards.items():
            write_shards(staged, folder, names, _rows(connection, clips.filter(split=split)))
        for split, name in listings.items():
            write_listing(staged, folder, name, _rows(connection, clips.filter(split=split)))
    write_text(folder / card_name, card)
    ledger.settle(wanted, on_disk)
    _report_edits(folder, edited)
    return uncut.height


def _keep_aside(folder: Path, name: str, edited_folder: Path) -> Path:
    """Named for the time of the edit, so that a later one does not replace it."""
    path = folder / name
    edited_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    kept = edited_folder / f"{edited_at:%Y-%m-%d_%H-%M-%S.%f}" / name
    with atomic_write(kept) as partial:
        shutil.copyfile(path, partial)
    return kept


def _report_edits(folder: Path, edited: dict[str, Path]) -> None:
    """A file that only a killed run had changed comes out the same, and is no edit."""
    lines = []
    for name, kept in sorted(edited.items()):
        if (folder / name).exists() and filecmp.cmp(folder / name, kept, shallow=False):
            kept.unlink()
            with suppress(OSError):
                os.removedirs(kept.parent)
        else:
            lines.append(f"{folder / name} was changed outside mosscap. That version is kept as {kept}.")
    if lines:
        more = f"\nSo are {len(lines) - EDITS_SHOWN:,} more." * (len(lines) > EDITS_SHOWN)
        print_message(
            "\n".join(lines[:EDITS_SHOWN]) + more + "\nEach run writes the export anew. For a change that "
            "lasts, use `mosscap review` or corrections.toml."
        )


def _card_name(folder: Path, ledger: Ledger, changed: Set[str], card: str) -> str:
    """A README that the user wrote or edited is theirs from then on. One that is only cut short is not."""
    path = folder / CARD
    if CARD in ledger.stamps and CARD not in changed:
        return CARD
    if path.exists() and not card.encode().startswith(path.read_bytes()):
        ledger.stamps.pop(CARD, None)
        return FALLBACK_CARD
    ledger.stamps[CARD] = ""
    return CARD


def _rows(connection: duckdb.DuckDBPyConnection, clips: pl.DataFrame, *more: str) -> Iterator[pl.DataFrame]:
    """These clips' rows. They are joined here, as DuckDB can run out of memory on a sort above a join."""
    clips = CHOICES.conform(clips).sort("clip_id")
    stored = connection.sql(ROWS.format(", ".join((*COLUMNS, *more))))
    for rows in map(pl.DataFrame, stored.to_arrow_reader(ROWS_AT_ONCE)):
        first, last = clips["clip_id"].search_sorted(rows["clip_id"].gather([0, -1]))
        yield (
            rows.join(clips[first : last + 1], ["clip_id", "recording_id"], maintain_order="left")
            .filter(pl.col("variant") < pl.col("variants"))
            .with_columns(pl.col("ref_audio").list.get("variant", null_on_oob=True))
        )
