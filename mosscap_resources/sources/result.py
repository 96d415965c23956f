"""What the user supplied that was not used, and why."""

import re
from pathlib import Path
from typing import NamedTuple

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.table import ManifestTable, describe_unused_columns
from mosscap_resources.system.files import printable_path, write_text

UNUSED_FILE = "unused_labels.txt"
UNSUPPORTED_FORMAT = "this format is not read. Save it as plain CSV, text, SRT or RTTM"

_DOCUMENTATION = re.compile(r"read.?me|licen[cs]e|copying|change(s|log)|requirements|notice", re.IGNORECASE)


class RejectedInput(NamedTuple):
    """An input that was set aside before any decoding."""

    source: str
    reason: RejectionReason
    detail: str


class UnusedLabel(NamedTuple):
    source: str
    cause: str


def save_unused(folder: Path, unused: list[UnusedLabel]) -> None:
    """The latest scan's list, whole. It is no result, so nothing is redone when it changes."""
    lines = ("\t".join(re.sub(r"\s", " ", cell) for cell in each) + "\n" for each in unused)
    if (text := "".join(lines)) or (folder / UNUSED_FILE).exists():
        write_text(folder / UNUSED_FILE, text)


def load_unused(folder: Path) -> list[UnusedLabel]:
    path = folder / UNUSED_FILE
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [UnusedLabel(*line.partition("\t")[::2]) for line in lines]


def is_documentation(name: str) -> bool:
    return _DOCUMENTATION.match(name) is not None


def unused_in(path: str, table: ManifestTable) -> list[UnusedLabel]:
    return [
        UnusedLabel(printable_path(path), cause)
        for cause in (*table.notes, describe_unused_columns(table))
        if cause
    ]
