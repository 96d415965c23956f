"""Why a stage has work to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum


class CauseKind(Enum):
    """The value is the wording of a cause of this kind."""

    NEW_RECORDINGS = "new recordings"
    INPUTS_CHANGED = "inputs: {subject}"
    RECORDINGS_CHANGED = "its recordings changed"
    SETTING_CHANGED = "{subject} changed from {before!r} to {after!r}"
    DEPENDENCY_CHANGED = "{subject} changed"
    NEVER_RUN = "{subject} is not made yet"
    CHECK_FAILED = "a check of {subject} failed"
    RETRY = "a retry after an error in mosscap"
    INDEX_DAMAGED = "{subject} was damaged"
    PARTS_LOST = "{subject} was damaged or deleted"
    UPSTREAM_STALE = "follows {subject}"
    UPSTREAM_UNKNOWN = "{subject} may move"
    OUTPUT_STALE = "the {subject} is missing files or out of date"


@dataclass(frozen=True)
class Cause:
    kind: CauseKind
    subject: str = ""
    """The setting, file or stage that it is about."""
    before: object = field(default=None, hash=False)
    after: object = field(default=None, hash=False)

    def __str__(self) -> str:
        return self.kind.value.format(**vars(self))


def describe_causes(causes: Iterable[Cause]) -> str:
    return "; ".join(map(str, causes))
