"""What the user supplied that was not used, and why."""

import re
from pathlib import Path
from typing import NamedTuple

from mosscap_resources.errors import BadRecording
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.columns import columns_of, field_of, nearest_field
from mosscap_resources.sources.formats.fields import channel_number, seconds
from mosscap_resources.sources.formats.table import ManifestTable
from mosscap_resources.system.files import printable_path, write_text

UNUSED_FILE = "unused_labels.txt"
NOT_READ = "this format is not read. Save it as plain CSV, text, SRT or RTTM"

_PAPERWORK = re.compile(r"read.?me|licen[cs]e|copying|change(s|log)|requirements|notice", re.IGNORECASE)
_MAX_COLUMNS = 30


class Refusal(NamedTuple):
    """An input that was set aside before any decoding."""

    source: str
    reason: RejectionReason
    detail: str


class Unused(NamedTuple):
    source: str
    why: str


def save_unused(folder: Path, unused: list[Unused]) -> None:
    """The latest scan's list, whole. It is no result, so nothing is redone when it changes."""
    lines = ("\t".join(re.sub(r"\s", " ", cell) for cell in each) + "\n" for each in unused)
    if (text := "".join(lines)) or (folder / UNUSED_FILE).exists():
        write_text(folder / UNUSED_FILE, text)


def load_unused(folder: Path) -> list[Unused]:
    path = folder / UNUSED_FILE
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [Unused(*line.partition("\t")[::2]) for line in lines]


def is_paperwork(name: str) -> bool:
    return _PAPERWORK.match(name) is not None


def unused_in(path: str, table: ManifestTable) -> list[Unused]:
    return [Unused(printable_path(path), why) for why in (*table.notes, _unused_columns(table)) if why]


def _unused_columns(table: ManifestTable) -> str:
    names = [name for name in table.columns if name not in table.used and name.strip()]
    described = ", ".join(printable_path(name[:60]) + _hint(name, table) for name in names[:_MAX_COLUMNS])
    more = f" and {len(names) - _MAX_COLUMNS} more" if len(names) > _MAX_COLUMNS else ""
    return described and f"columns not used: {described}{more}"


def _hint(name: str, table: ManifestTable) -> str:
    given = columns_of(sorted(table.used))
    if field := field_of(name):
        return (
            f" ({printable_path(given[field])} comes first)"
            if field in given
            else " (not a place in this audio)"
        )
    nearest = nearest_field(name)
    return f" (did you mean {nearest}?)" if nearest and nearest not in given else ""


def misnamed_times(table: ManifestTable) -> str | None:
    """Going on without a column of times would put each row's labels on other speech."""
    given = {field.removesuffix("_ms") for field in columns_of(table.used)}
    near = {
        field.removesuffix("_ms"): name
        for name, value in table.columns.items()
        if not field_of(name) and (field := nearest_field(name)) and _is_time(value)
    }
    lacking = [] if "start" in given else ["start"]
    if "end" not in given and not given >= {"start", "duration"}:
        lacking += ["end", "duration"] if "start" in given | near.keys() else ["end"]
    if not (
        misnamed := [f"{printable_path(near[field])!r} to {field}" for field in lacking if field in near]
    ):
        return None
    table.used.update(near[field] for field in lacking if field in near)
    others = _unused_columns(table)
    return (
        f"it seems to give times under unknown names. Rename {' and '.join(misnamed)} (in seconds), "
        f"or remove what is no time in the recording.{others and f' Other {others}.'}"
    )


def settle_channels(table: ManifestTable) -> str | None:
    """A `channel` may as well be a broadcaster. Gives the fault of one that is ambiguous."""
    values = {str(value): value for row in table.rows if (value := row.fields.get("channel")) is not None}
    if 2 * sum(channel_number(value) is not None for value in values.values()) < len(values):
        table.ignore(["channel"])
        return None
    numbers = {channel_number(value) for text, value in values.items() if not text.isalpha()} - {None}
    if 2 in numbers and numbers <= {1, 2}:
        return "it seems to count channels from 1. Write 0 and 1, left and right, or A, B and C."
    return None


def _is_time(value: object) -> bool:
    try:
        return seconds("", value, ";") is not None
    except BadRecording:
        return False
