"""What a scan finds, and the file that lists the labels that it did not use."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mosscap_resources.records import Entry
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.files import printable_path, write_text

UNUSED_FILE = "unused_labels.txt"


class RejectedInput(NamedTuple):
    """An input that was rejected before any decoding."""

    source: str
    reason: RejectionReason
    detail: str


class UnusedLabel(NamedTuple):
    """A file, row or column of labels that the user supplied and the scan did not use."""

    source: str
    cause: str


@dataclass(slots=True)
class ScanResult:
    """Every step of a scan adds to the same result."""

    entries: list[Entry] = field(default_factory=list)
    """Sorted by path, then by position in the file."""
    refused: list[RejectedInput] = field(default_factory=list)
    unused: list[UnusedLabel] = field(default_factory=list)

    def reject(self, source: str, reason: RejectionReason, detail: str) -> None:
        self.refused.append(RejectedInput(printable_path(source), reason, detail))

    def add_unused(self, source: str, *causes: str) -> None:
        self.unused += (UnusedLabel(printable_path(source), cause) for cause in causes)


def save_unused(folder: Path, unused: list[UnusedLabel]) -> None:
    """The latest scan's list, whole. It is no result, so nothing is redone when it changes."""
    lines = ("\t".join(re.sub(r"\s", " ", cell) for cell in each) + "\n" for each in unused)
    if (text := "".join(lines)) or (folder / UNUSED_FILE).exists():
        write_text(folder / UNUSED_FILE, text)


def load_unused(folder: Path) -> list[UnusedLabel]:
    path = folder / UNUSED_FILE
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [UnusedLabel(*line.partition("\t")[::2]) for line in lines]
