"""Which input has taken the place of an earlier one, so that results and corrections follow the sound.

An input with the very samples of one that is gone takes over its id. Otherwise the column `replaces` notes
the corrected recordings that it stands for.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from mosscap_assets.corrections.entries import Corrections, SpanEntry
from mosscap_resources.audio.duplicates import find_originals
from mosscap_resources.records import Span, recording_id_in, sentence_id_of
from mosscap_resources.store.store import EVERY_LANGUAGE, Store
from mosscap_resources.system.files import FileVersion, file_version

INPUTS_TABLE = "raw_audio"
_USABLE = pl.col("rejected").is_null()


class Replacement(NamedTuple):
    shift_s: float
    """What to add to a time in the earlier recording."""
    is_same_take: bool
    """If not, the file was edited or recorded anew, and only what was dropped of it carries over."""


def with_earlier_ids(table: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """Gives a new input the id of an earlier one that is gone, if their samples are the same."""

    def only_in(one: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        own = one.drop_nulls("sound_id").join(other, "recording_id", "anti", maintain_order="left")
        return own.unique("sound_id", keep="first", maintain_order=True)

    new, gone = only_in(table.filter(_USABLE), before), only_in(before, table)
    ids = new.select("recording_id", "sound_id").join(gone["recording_id", "sound_id"], "sound_id")
    return table.with_columns(pl.col("recording_id").replace(ids["recording_id"], ids["recording_id_right"]))


def with_replaced(table: pl.DataFrame, before: pl.DataFrame, corrected: Set[str]) -> pl.DataFrame:
    """Fills `replaces`: by the id of each corrected recording that is gone, a `Replacement`, as JSON."""
    is_corrected = pl.col("recording_id").is_in(list(corrected))
    usable = set(table.filter(_USABLE & is_corrected)["recording_id"])
    earlier = before.filter(
        pl.col("replaces").is_not_null() | (is_corrected & ~pl.col("recording_id").is_in(list(usable)))
    )
    if earlier.is_empty():
        return table
    numbered = table.with_row_index("row")
    replaces: dict[int, dict[str, Replacement]] = defaultdict(dict)
    for old, take in zip(earlier.iter_rows(named=True), _same_takes(earlier, numbered), strict=True):
        stood_for = {old["recording_id"]: (0.0, True)} if old["recording_id"] in corrected else {}
        stood_for |= json.loads(old["replaces"] or "{}")
        for row, step in _successors(old, take, numbered):
            for recording_id, (shift_s, is_same) in stood_for.items():
                if recording_id not in usable:
                    replaces[row][recording_id] = Replacement(
                        shift_s + step.shift_s, is_same and step.is_same_take
                    )
    notes = [(row, json.dumps(own, sort_keys=True)) for row, own in replaces.items()]
    schema = {"row": numbered.schema["row"], "replaces": pl.String()}
    return numbered.update(pl.DataFrame(notes, schema, orient="row"), on="row").drop("row")


def _same_takes(earlier: pl.DataFrame, table: pl.DataFrame) -> list[int | None]:
    """For each earlier input, the row that is still that recording, or else a copy of its take."""
    usable = table.filter(_USABLE)
    rows = earlier.join(usable["recording_id", "row"], "recording_id", "left", maintain_order="left")["row"]
    sought = (rows.is_null() & earlier["fingerprint"].is_not_null()).arg_true()
    if len(sought):
        heard = usable.drop_nulls("fingerprint")
        originals = find_originals([*heard["fingerprint"], *earlier["fingerprint"].gather(sought)])
        found = [heard["row"][int(at)] if at < heard.height else None for at in originals[heard.height :]]
        rows = rows.scatter(sought, pl.Series(found, dtype=rows.dtype))
    return rows.to_list()


def _successors(
    old: dict[str, Any], take: int | None, table: pl.DataFrame
) -> Iterator[tuple[int, Replacement]]:
    """The same take; or else whatever is now read from that place, as when a manifest cuts it otherwise."""
    if take is not None:
        yield take, Replacement(0.0, True)
        return
    same_file = pl.col("path").eq_missing(old["path"]) & pl.col("member_offset").is_null()
    same_bytes = pl.col("content_id").eq_missing(old["content_id"])
    is_there = (pl.col("source") == pl.lit(old["source"], pl.String)) | (
        pl.col("path").is_not_null() & (same_file | same_bytes)
    )
    channel = pl.col("channel")
    rows = table.filter(is_there, (channel == pl.lit(old["channel"], pl.Int64)).fill_null(True))
    for row, start_s, is_same in rows.select("row", "span_start_s", same_bytes).iter_rows():
        yield row, Replacement((old["span_start_s"] or 0) - (start_s or 0), is_same)


def follow_replacements(corrections: Corrections, store: Store) -> Corrections:
    path = store.current_file(INPUTS_TABLE, EVERY_LANGUAGE)
    if not ((corrections.sentences or corrections.speakers) and path.exists()):
        return corrections
    if not (successors := _published_successors(store, file_version(str(path)))):
        return corrections

    def followed(entry: SpanEntry) -> SpanEntry:
        if not (span := entry.span):
            return entry
        for recording_id, duration_s, (shift_s, is_same) in successors.get(
            recording_id_in(entry.sentence_id), ()
        ):
            moved = Span(max(span.start_s + shift_s, 0), span.end_s + shift_s)
            is_within = 0 <= (span.start_s + span.end_s) / 2 + shift_s <= duration_s
            if is_within if is_same else entry.follows_edits and (is_within or not shift_s):
                return entry.moved_to(sentence_id_of(recording_id, moved))
        return entry

    return corrections.model_copy(update={name: list(map(followed, own)) for name, own in corrections})


@lru_cache(maxsize=1)
def _published_successors(store: Store, _: FileVersion) -> dict[str, list[tuple[str, float, Replacement]]]:
    successors = defaultdict(list)
    for table in store.all_published(INPUTS_TABLE):
        rows = table.filter(_USABLE).select("recording_id", "duration_s", "replaces").drop_nulls()
        for recording_id, duration_s, replaces in rows.iter_rows():
            for earlier, step in json.loads(replaces).items():
                successors[earlier].append((recording_id, duration_s, Replacement(*step)))
    return successors
