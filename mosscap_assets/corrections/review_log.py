"""The files in which the review page notes, a line at a time, what was heard and answered."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

REVIEW_LOG = "heard.jsonl"

Record = TypeVar("Record", bound=BaseModel)


class ReviewRecord(BaseModel):
    """A sentence that the user listened to. Its last line holds."""

    sentence_id: str
    accepted: list[str] | None = None
    """The concepts that were said of it, if the user agreed with them."""


def read_records(path: Path, kind: type[Record]) -> list[Record]:
    records = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValidationError):  # a crash can cut a line short
            records.append(kind.model_validate_json(line))
    return records


def append_record(path: Path, record: BaseModel) -> None:
    with path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        unfinished = file.read() not in (b"", b"\n")
        file.write(b"\n" * unfinished + record.model_dump_json(exclude_none=True).encode() + b"\n")


def read_review_log(project: Path) -> dict[str, ReviewRecord]:
    """By sentence id, in the order in which they were first heard."""
    return {record.sentence_id: record for record in read_records(project / REVIEW_LOG, ReviewRecord)}


def note_heard(project: Path, sentence_id: str) -> None:
    if sentence_id not in read_review_log(project):
        append_record(project / REVIEW_LOG, ReviewRecord(sentence_id=sentence_id))
