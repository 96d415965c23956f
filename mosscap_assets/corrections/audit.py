"""The blind audit: its questions, the answers in audit.jsonl, and the results.

A question offers a sentence's phrase and a decoy. Sentences are drawn in pairs that swap phrases, so any
phrase is a decoy as often as it is ours. A listener who prefers the likelier or the milder one without
hearing it still scores 50%.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

import duckdb
import polars as pl
from pydantic import BaseModel

from mosscap_assets.captioning.lexicon.concepts import CONCEPTS, INDEX, SAME
from mosscap_assets.corrections.entries import CORRECTIONS_FILE, read_corrections
from mosscap_assets.corrections.review_log import read_records
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.scorers.catalog import EMOTIONS
from mosscap_resources.system.hashing import digest

AUDIT_FILE = "audit.jsonl"
ALL_KINDS = "all"
_Z_95 = 1.96
KINDS = {
    concept: "emotion" if concept in EMOTIONS else concept[:-1] if concept[:-1] in MEASURES else "manner"
    for concept in CONCEPTS
}
"""The kind of phrase that each concept is."""
DRAWN_PER_KIND = 300
# `lot` is a hash of the sentence's id, and the seed picks another corner of its range.
DRAW = f"""
WITH drawn AS (
    SELECT kind, unnest(min_by((place, concept), xor(lot, $seed::UBIGINT), {DRAWN_PER_KIND})) AS own
    FROM (SELECT place, lot, unnest(concepts) AS concept FROM sentences) JOIN kinds USING (concept)
    GROUP BY kind
)
SELECT kind, sentence_id, own[2] AS concept, concepts FROM drawn JOIN sentences ON place = own[1]
"""


class Answer(BaseModel):
    sentence_id: str
    concept: str
    decoy: str
    chose: Literal["ours", "decoy", "unsure"]


class AuditResult(NamedTuple):
    kind: str
    answered: int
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
    share = (right + unsure / 2) / n
    return AuditResult(kind, n, right, unsure, share, *wilson_interval(share, n))


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    pull = _Z_95**2 / count
    centre, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1)


class _Phrase(NamedTuple):
    kind: str
    sentence_id: str
    concept: str
    said: list[str]
    """All the sentence's concepts."""


class Question(NamedTuple):
    key: str
    sentence_id: str
    concept: str
    decoy: str

    @property
    def options(self) -> list[str]:
        return sorted((self.concept, self.decoy), key=lambda concept: digest(self.key, concept))


def questions(connection: duckdb.DuckDBPyConnection, seed: int) -> list[Question]:
    """In the order in which they are asked, the kinds taking turns."""
    connection.register("kinds", pl.DataFrame({"concept": list(KINDS), "kind": list(KINDS.values())}))
    drawn = connection.execute(DRAW, {"seed": int(digest(seed)[:16], 16)}).fetchall()
    phrases = sorted(map(_Phrase._make, drawn), key=lambda each: digest(seed, each.sentence_id, each.concept))
    by_kind = [
        sorted(
            Question(digest(seed, own.sentence_id, own.concept, "order"), *own[1:3], other.concept)
            for pair in _pairs([phrase for phrase in phrases if phrase.kind == kind])
            for own, other in (pair, pair[::-1])
        )
        for kind in sorted({phrase.kind for phrase in phrases})
    ]
    return [question for turn in zip_longest(*by_kind) for question in turn if question]


def _pairs(phrases: list[_Phrase]) -> Iterator[tuple[_Phrase, _Phrase]]:
    waiting: list[_Phrase] = []
    for phrase in phrases:
        partners = (each for each in waiting if _is_foreign(each, phrase) and _is_foreign(phrase, each))
        if other := next(partners, None):
            waiting.remove(other)
            yield other, phrase
        else:
            waiting.append(phrase)


def _is_foreign(decoy: _Phrase, to: _Phrase) -> bool:
    """Whether the other sentence's caption says nothing like it."""
    alike = SAME[INDEX[decoy.concept]]
    return not any(said == decoy.concept or (said in INDEX and alike[INDEX[said]]) for said in to.said)
