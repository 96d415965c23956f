"""Lhotse's manifests: cuts, or a file of recordings beside one of supervisions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mosscap_resources.sources.formats.columns import columns_of
from mosscap_resources.sources.formats.commands import command_row
from mosscap_resources.sources.formats.fields import POSITION_FIELDS
from mosscap_resources.sources.formats.json_rows import json_keys, json_records
from mosscap_resources.sources.formats.table import InputFile, ManifestTable, NoLabelsError, RawRow
from mosscap_resources.system.files import printable_path

Record = dict[str, Any]

_SHAPES = ({"id", "supervisions"}, {"id", "tracks"}, {"id", "sources"}, {"id", "recording_id", "start"})
"""The keys that cuts, mixed cuts, recordings and supervisions show."""
_KIND_IN_NAME = re.compile(r"supervisions?|recordings?", re.IGNORECASE)
_EXTENSION = re.compile(r"\.jsonl?(\.gz)?$", re.IGNORECASE)
_SAME_TIMELINE = {"Resample", "Volume"}
_LABELS = ("text", "language", "speaker", "gender")
_ROUNDING_S = 0.01


def read_lhotse(file: InputFile) -> ManifestTable | None:
    keys = json_keys(file.opening) if _EXTENSION.search(file.name) else set()
    if not any(keys >= shape for shape in _SHAPES) or (
        "audio" in columns_of(keys) and "channels" not in keys
    ):
        return None
    files = [file, *map(file.companion, lhotse_files(file.path))]
    records = {each.path: list(json_records(each)) for each in files}
    recordings = {str(r.get("id")): r for rows in records.values() for _, r in rows if _has(r, "sources")}
    # Recordings alone are taken whole.
    path = next((path for path, rows in records.items() if any(_has(r, "start") for _, r in rows)), file.path)
    if not recordings and any(_has(record, "recording_id") for _, record in records[path]):
        raise NoLabelsError(
            path, None, "supervisions need their recordings beside them, under a similar name."
        )
    table = ManifestTable(files=[path, *records])
    for line, record in records[path]:
        try:
            table.rows += [record] if isinstance(record, RawRow) else _rows(table, line, record, recordings)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            table.rows.append(RawRow(line, {}, f"it is not as Lhotse writes it: {error!r}"))
    return table


def lhotse_files(path: str) -> list[str]:
    """The recordings of a file of supervisions, or the reverse."""

    def key(name: str) -> str:
        return _KIND_IN_NAME.sub("*", _EXTENSION.sub(".*", name)).lower()

    def kind(name: str) -> list[str]:
        return [word[0].lower() for word in _KIND_IN_NAME.findall(name)]

    own = Path(path)
    beside = sorted(own.parent.iterdir()) if kind(own.name) and _EXTENSION.search(own.name) else []
    return [str(p) for p in beside if key(p.name) == key(own.name) and kind(p.name) != kind(own.name)][:1]


def _has(record: object, key: str) -> bool:
    return isinstance(record, dict) and key in record


def _rows(table: ManifestTable, line: int, record: Record, recordings: dict[str, Record]) -> Iterator[RawRow]:
    if "tracks" in record:
        yield RawRow(line, {}, "a mixed or padded cut is not read; give the cuts that it was made from")
    elif "sources" in record:
        yield _row(table, line, record, {}, 0)
    elif "recording" in record:
        whole_cut = {name: record[name] for name in ("duration", "channel")} | {"start": 0}
        for supervision in record.get("supervisions") or [whole_cut]:
            yield _row(table, line, record["recording"], supervision, record["start"])
    elif recording := recordings.get(str(record.get("recording_id"))):
        yield _row(table, line, recording, record, 0)
    else:
        yield RawRow(line, {}, f"there is no recording for {printable_path(str(record['id']))}")


def _row(table: ManifestTable, line: int, recording: Record, supervision: Record, offset_s: float) -> RawRow:
    """A supervision's times count from its cut's start, `offset_s`."""
    if effects := {each["name"] for each in recording.get("transforms") or ()} - _SAME_TIMELINE:
        return RawRow(line, {}, f"the recording is an augmented copy ({printable_path(min(effects))})")
    channels = supervision.get("channel", recording["sources"][0]["channels"])
    channels = channels if isinstance(channels, list) else [channels]
    source = {number: each for each in recording["sources"] for number in each["channels"]}[channels[0]]
    if source["type"] == "command":
        row = command_row(line, str(recording["id"]), source["source"])
    elif source["type"] in {"file", "url"}:
        row = RawRow(line, {"audio": source["source"]})
    else:
        return RawRow(line, {}, "its audio is not in a file of its own; give the files or their tar shard")
    if len(channels) == 1 < len(source["channels"]):
        row.fields["channel"] = source["channels"].index(channels[0])
    if supervision and supervision["duration"] < recording["duration"] - _ROUNDING_S:
        start_s = offset_s + supervision["start"]
        row.fields.update(start=max(start_s, 0.0), end=start_s + supervision["duration"])
    labels = (supervision.get("custom") or {}) | {name: supervision.get(name) for name in _LABELS}
    for name, value in table.extract_fields(labels).items():
        if name not in {"audio", *POSITION_FIELDS}:
            row.fields[name] = value
    return row
