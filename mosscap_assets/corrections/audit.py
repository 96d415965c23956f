"""audit.jsonl: which of two phrases a listener chose without knowing ours, and the figures from that."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import duckdb
from pydantic import BaseModel

from mosscap_assets.captioning.lexicon.concepts import CONCEPTS
from mosscap_assets.corrections.entries import CORRECTIONS_FILE, read_corrections
from mosscap_assets.corrections.review_log import read_records
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.scorers.catalog import EMOTIONS

AUDIT_FILE = "audit.jsonl"
ALL_KINDS = "all"
_Z_95 = 1.96
KINDS = {
    concept: "emotion" if concept in EMOTIONS else concept[:-1] if concept[:-1] in MEASURES else "manner"
    for concept in CONCEPTS
}
"""The kind of phrase that each concept is."""


class Answer(BaseModel):
    sentence_id: str
    concept: str
    decoy: str
    chose: Literal["ours", "decoy", "unsure"]


class AuditResult(NamedTuple):
    kind: str
    judged: int
    right: int
    unsure: int
    share: float
    """How often ours was chosen. An unsure answer counts half, so guessing and doubting both give 50%."""
    low: float
    high: float
    """With `low`: the share's 95% Wilson interval."""


def read_answers(project: Path) -> dict[tuple[str, str], Answer]:
    """By sentence and concept. Only a first answer is blind."""
    return {(a.sentence_id, a.concept): a for a in reversed(read_records(project / AUDIT_FILE, Answer))}


def audit_results(project: Path, connection: duckdb.DuckDBPyConnection) -> list[AuditResult]:
    """For each kind and then all together, over the answers about what the captions still say.

    An answer also counts once its sentence is corrected, or mending the sample would flatter the rest.
    """
    if not (answers := read_answers(project)):
        return []
    query = "SELECT sentence_id, unnest(concepts) FROM sentences WHERE sentence_id IN (SELECT unnest(?))"
    still_said = set(connection.execute(query, [[sentence_id for sentence_id, _ in answers]]).fetchall())
    corrected = {c.sentence_id for c in read_corrections(project / CORRECTIONS_FILE).sentences}
    by_kind = defaultdict(list)
    for key, answer in answers.items():
        if answer.concept in KINDS and (key in still_said or answer.sentence_id in corrected):
            by_kind[KINDS[answer.concept]].append(answer.chose)
    every = [chose for own in by_kind.values() for chose in own]
    return [_result(kind, own) for kind, own in (*sorted(by_kind.items()), (ALL_KINDS, every)) if own]


def _result(kind: str, choices: Sequence[str]) -> AuditResult:
    n, right, unsure = len(choices), choices.count("ours"), choices.count("unsure")
    share, pull = (right + unsure / 2) / n, _Z_95**2 / n
    centre, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return AuditResult(
        kind, n, right, unsure, share, (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    )
