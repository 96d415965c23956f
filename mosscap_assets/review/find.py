"""One page of sentences, filtered and sorted by DuckDB."""

from collections.abc import Mapping
from typing import Any

import duckdb

from mosscap_resources.errors import MosscapError
from mosscap_resources.prosody import MEASURES
from mosscap_resources.scorers.catalog import SCORES

PAGE_SIZE = 50

# Users' values are only ever bound, as $name.
CONDITIONS = {
    "language": "language = $language",
    "speaker": "speaker = $speaker",
    "recording": "recording_id = $recording",
    "words": "contains(lower(text), lower($words))",
    "phrase": "contains(' ' || replace(lower(array_to_string(phrases, ' | ')), ',', '') || ' ', "
    "' ' || replace(lower(trim($phrase)), ',', '') || ' ')",
    "exact": "list_contains(phrases, $exact)",
    "length": "rejected IS NULL AND len(phrases) = $length::INT",
    "reason": "rejected = $reason",
    "status": "(rejected IS NULL) = ($status = 'kept')",
}
GATE_CONDITIONS = {"emotion": "emotion = $emotion", "decision": "decision = $decision"}


def find_sentences(
    connection: duckdb.DuckDBPyConnection, query: Mapping[str, str]
) -> tuple[list[dict[str, Any]], int]:
    """The rows of the asked page, and how many match in all."""
    values: dict[str, str] = {
        name: query[name] for name in (*CONDITIONS, *GATE_CONDITIONS) if query.get(name)
    }
    conditions = [CONDITIONS[name] for name in values if name in CONDITIONS]
    if gate := [GATE_CONDITIONS[name] for name in values if name in GATE_CONDITIONS]:
        conditions.append(
            f"sentence_id IN (SELECT sentence_id FROM gated_emotions WHERE {' AND '.join(gate)})"
        )

    source, order, shown = "sentences", "source, start_s", "NULL"
    if score := query.get("sort"):
        if score not in (*SCORES, *MEASURES):
            raise MosscapError(f"{score} is not a score.")
        source += (
            f' LEFT JOIN (SELECT sentence_id, "{score}" AS score FROM sentence_scores) USING (sentence_id)'
        )
        order, shown = f"score {'ASC' if query.get('order') == 'lowest' else 'DESC'} NULLS LAST", "score"
        for bound, comparison in (("low", ">="), ("high", "<")):
            if query.get(bound):
                values[bound] = query[bound]
                conditions.append(f"score {comparison} ${bound}::DOUBLE")

    matching = f"FROM {source} WHERE {' AND '.join(conditions) or 'true'}"
    try:
        [(total,)] = connection.sql(f"SELECT count(*) {matching}", params=values).fetchall()
        page = connection.sql(
            f"SELECT sentence_id, source, language, speaker, start_s, text, caption, rejected, "
            f"{shown} AS score {matching} ORDER BY {order}, sentence_id "
            f"LIMIT {PAGE_SIZE} OFFSET {page_offset(query)}",
            params=values,
        )
        return page.pl().to_dicts(), total
    except duckdb.ConversionException as error:
        raise MosscapError("The caption length and the score's bounds must be numbers.") from error


def page_number(query: Mapping[str, str]) -> int:
    page = query.get("page", "")
    return max(int(page[:9]), 1) if page.isascii() and page.isdecimal() else 1


def page_offset(query: Mapping[str, str]) -> int:
    return (page_number(query) - 1) * PAGE_SIZE


def choices(connection: duckdb.DuckDBPyConnection) -> dict[str, list[str]]:
    """The values that each filter can take in this project."""
    queries = {
        "language": "SELECT DISTINCT language FROM raw_audio",
        "emotion": "SELECT DISTINCT emotion FROM gated_emotions",
        "reason": "SELECT DISTINCT rejected FROM stored_captions WHERE rejected IS NOT NULL",
        "sort": f"SELECT score FROM baseline_stats UNION SELECT unnest({list(MEASURES)})",
    }
    return {
        name: sorted(value for (value,) in connection.sql(sql).fetchall()) for name, sql in queries.items()
    }
