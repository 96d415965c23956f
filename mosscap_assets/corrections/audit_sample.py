"""The audit's questions: a seeded random sample of phrases, each with a decoy.

Sentences are drawn in pairs that swap phrases. Any phrase is then a decoy as often as it is ours, so a
listener who prefers the likelier or the milder one without hearing it still scores 50%.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import duckdb
import polars as pl

from mosscap_assets.captioning.lexicon.concepts import INDEX, SAME
from mosscap_assets.corrections.audit import KINDS
from mosscap_resources.system.hashing import digest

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
        if other := next(
            (each for each in waiting if _is_foreign(each, phrase) and _is_foreign(phrase, each)), None
        ):
            waiting.remove(other)
            yield other, phrase
        else:
            waiting.append(phrase)


def _is_foreign(decoy: _Phrase, to: _Phrase) -> bool:
    """Whether the other sentence's caption says nothing like it."""
    alike = SAME[INDEX[decoy.concept]]
    return not any(said == decoy.concept or (said in INDEX and alike[INDEX[said]]) for said in to.said)
