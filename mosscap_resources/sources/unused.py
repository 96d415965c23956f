"""What the user supplied that was not used, and why."""

import re
from pathlib import Path
from typing import NamedTuple

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.table import ManifestTable, unused_columns
from mosscap_resources.system.files import printable_path, write_text

UNUSED_FILE = "unused_labels.txt"
NOT_READ = "this format is not read. Save it as plain CSV, text, SRT or RTTM"

_PAPERWORK = re.compile(r"read.?me|licen[cs]e|copying|change(s|log)|requirements|notice", re.IGNORECASE)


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
    return [Unused(printable_path(path), why) for why in (*table.notes, unused_columns(table)) if why]
