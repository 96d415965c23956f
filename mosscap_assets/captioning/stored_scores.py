"""Score vectors from a JSONL file, as sentences that are each a recording of their own."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.keys import digest
from mosscap_resources.languages import normalize_language
from mosscap_resources.scorers.catalog import COLUMN, SCORES, score_named

BATCH_ROWS = 20_000
SCORE_TABLES = ("voicenet", "emotions", "scores")
TEXT_FIELDS = ("language", "domain", "speaker", "gender", "age", "scene", "persona", "burst")
LARGEST_SCORE = 20
"""Far beyond any scale: LAION's heads are unclamped, so values a little outside their range are normal."""


class ScoreBatch(NamedTuple):
    ids: list[Any]
    sentences: pl.DataFrame


def read_scores(path: Path) -> Iterator[ScoreBatch]:
    rows = _rows(path)
    while batch := list(islice(rows, BATCH_ROWS)):
        ids, fields, values = zip(*batch, strict=True)
        frame = pl.DataFrame(fields, schema=dict.fromkeys(TEXT_FIELDS, pl.String), orient="row")
        scores = pl.DataFrame(np.array(values), schema=list(SCORES), orient="row").fill_nan(None)
        # The id decides the synonyms, so a row reads the same wherever it stands.
        sentences = frame.hstack(scores).with_columns(
            recording_id=pl.Series([digest(row_id) for row_id in ids]),
            sentence_id=pl.int_range(pl.len()).cast(pl.String),
            text=pl.lit("words"),
            **dict.fromkeys(("start_s", "cut_start_s"), pl.lit(0.0)),
            **dict.fromkeys(("end_s", "cut_end_s"), pl.lit(0.8)),
            **dict.fromkeys(("pause_after_s", "p_male"), pl.lit(None, dtype=pl.Float64)),
            **dict.fromkeys(("rejected", "located_burst"), pl.lit(None, dtype=pl.String)),
            caption_override=pl.lit(None, dtype=pl.List(pl.String)),
            clean_cut_after=pl.lit(True),
        )
        yield ScoreBatch(list(ids), sentences)


def _rows(path: Path) -> Iterator[tuple[Any, list[str | None], np.ndarray]]:
    empty = True
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                try:
                    row = _object(line)
                    row_id = number if row.get("id") is None else row["id"]
                    empty = False
                    yield row_id, _fields(row), _scores(row)
                except MosscapError as error:
                    raise MosscapError(f"{path}, line {number}: {error}") from None
    except OSError as error:
        raise MosscapError(f"{path}: cannot read the scores: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise MosscapError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if empty:
        raise MosscapError(f"{path} has no rows.")


def _object(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except ValueError as error:
        raise MosscapError(f"not JSON ({error}); the file needs one JSON object a line") from None
    if not isinstance(row, dict):
        raise MosscapError("not a JSON object; the file needs one a line")
    return row


def _fields(row: dict[str, Any]) -> list[str | None]:
    fields = {name: None if row.get(name) is None else str(row[name]).strip() or None for name in TEXT_FIELDS}
    if fields["language"]:
        # It only names a baseline's group here, so one that no recogniser knows is as good as any.
        with suppress(MosscapError):
            fields["language"] = normalize_language(fields["language"])
    return list(fields.values())


def _scores(row: dict[str, Any]) -> np.ndarray:
    """Scores stand in the tables or beside the id. One that is missing is unknown, not zero."""
    given = [(name, value) for name, value in row.items() if score_named(name)]
    for key, table in row.items():
        if key.strip().casefold() in SCORE_TABLES and table is not None:
            if not isinstance(table, dict):
                raise MosscapError(f"{key} must be an object of scores by name")
            given += table.items()
    values = np.full(len(SCORES), np.nan, dtype=np.float32)
    for name, value in given:
        if (score := score_named(name)) is None:
            raise MosscapError(f"{name!r} is not the name of a score")
        if value is not None:
            values[COLUMN[score]] = _number(name, value)
    if np.isnan(values).all():
        raise MosscapError('no scores; expected "voicenet" and "emotions" objects, or keys such as "AROU"')
    return values


def _number(name: str, value: Any) -> float:
    """Rows converted from CSV hold their numbers as text. NaN passes, and means unknown."""
    try:
        if not (isinstance(value, bool) or abs(number := float(value)) > LARGEST_SCORE):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise MosscapError(f"{name} is {value!r}, not a number on its scale")
