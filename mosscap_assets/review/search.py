"""One page of sentences, filtered and sorted by DuckDB."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import polars as pl

from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import EMOTIONS, SCORES

PAGE_SIZE = 50

# Users' values are only ever bound, as $name.
CONDITIONS = {
    "language": "language = $language",
    # A whole name finds that speaker alone, so that "voice-1" leaves out "voice-10".
    "speaker": """if($speaker IN (SELECT speaker FROM sentences), speaker = $speaker,
        contains(strip_accents(lower(speaker)), strip_accents(lower(trim($speaker)))))""",
    "recording": "recording_id = $recording",
    "words": "contains(lower(text), lower($words))",
    "phrase": "contains(phrase_words, ' ' || replace(lower(trim($phrase)), ',', '') || ' ')",
    "written": f"""CASE WHEN $written IN ('some', 'none')
        THEN list_has_any(concepts, {list(EMOTIONS)}) = ($written = 'some') AND clip_id IS NOT NULL
        ELSE list_contains(concepts, $written) END""",
    "origin": "origin = $origin",
    "heard": "(sentence_id IN (SELECT sentence_id FROM heard_before)) = ($heard = 'yes')",
    "exact": "list_contains(phrases, $exact)",
    "length": "clip_id IS NOT NULL AND len(phrases) = $length::INT",
    "reason": "rejected = $reason",
    "status": "if($status = 'kept', clip_id, rejected) IS NOT NULL",
}
GATE_CONDITIONS = {"emotion": "emotion = $emotion", "decision": "decision = $decision"}


def find_sentences(
    connection: duckdb.DuckDBPyConnection, query: Mapping[str, str], heard: Sequence[str]
) -> tuple[list[dict[str, Any]], int]:
    """The rows of the asked page, and how many match in all."""
    values: dict[str, str] = {
        name: query[name] for name in (*CONDITIONS, *GATE_CONDITIONS) if query.get(name)
    }
    conditions = [CONDITIONS[name] for name in values if name in CONDITIONS]
    if gate := [GATE_CONDITIONS[name] for name in values if name in GATE_CONDITIONS]:
        conditions.append(f"place IN (SELECT place FROM gated_emotions WHERE {' AND '.join(gate)})")
    connection.register("heard_before", pl.DataFrame({"sentence_id": heard}, {"sentence_id": pl.String}))

    source = "(SELECT *, NULL::FLOAT AS score FROM sentences)"
    if score := query.get("sort"):
        if score not in (*SCORES, *MEASURES):
            raise MosscapError(f"{score} is not a score.")
        source = f'sentences LEFT JOIN (SELECT place, "{score}" AS score FROM sentence_scores) USING (place)'
        for bound, comparison in (("low", ">="), ("high", "<")):
            if query.get(bound):
                values[bound] = query[bound]
                conditions.append(f"score {comparison} ${bound}::DOUBLE")

    # Two narrow columns are sorted, so a late page costs no more than the first.
    matching = f"SELECT place, score FROM {source} WHERE {' AND '.join(conditions) or 'true'}"
    try:
        found = connection.sql(matching, params=values).pl()
    except duckdb.ConversionException as error:
        raise MosscapError("The caption length and the score's bounds must be numbers.") from error
    descending = [query.get("order") != "lowest", False]
    ordered = found.sort("score", "place", descending=descending, nulls_last=True)
    page = ordered.slice(page_offset(query), PAGE_SIZE)
    rows = connection.sql(f"FROM sentences WHERE place IN {(0, 0, *page['place'])}").pl()
    return page.join(rows, on="place", maintain_order="left").to_dicts(), found.height


def find_speakers(
    connection: duckdb.DuckDBPyConnection, query: Mapping[str, str]
) -> tuple[list[dict[str, Any]], int]:
    """One page of the speakers, those who say most first, and how many there are."""
    # A label that no manifest or correction gave is someone else in each recording.
    speakers = """
        SELECT s.speaker,
               if(s.speaker = label AND label IS DISTINCT FROM r.speaker, recording_id, NULL) AS recording,
               arg_max((sentence_id, s.source, text, instruction),
                       (clip_id IS NOT NULL, end_s - start_s, place)) AS longest,
               count(DISTINCT recording_id) AS recordings, count(*) AS sentences,
               sum(end_s - start_s) AS seconds, count(*) OVER () AS total
        FROM sentences s JOIN raw_audio r USING (recording_id) WHERE text <> '' GROUP BY 1, 2
        ORDER BY seconds DESC, 1, 2 LIMIT ? OFFSET ?
    """
    found = connection.execute(speakers, [PAGE_SIZE, page_offset(query)])
    rows = [
        dict(zip((column[0] for column in found.description), row, strict=True)) for row in found.fetchall()
    ]
    return rows, rows[0]["total"] if rows else 0


def whole_number(text: str, otherwise: int) -> int:
    return int(text[:7]) if text.isascii() and text.isdecimal() else otherwise


def page_number(query: Mapping[str, str]) -> int:
    return max(whole_number(query.get("page", ""), 1), 1)


def page_offset(query: Mapping[str, str]) -> int:
    return (page_number(query) - 1) * PAGE_SIZE
