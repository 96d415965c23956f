"""The one reader of score files: JSON lines, each a clip with its scores and what else is known of it."""

import json
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import COLUMN, SCORES, score_named
from mosscap_resources.system.hashing import digest
from mosscap_resources.text.languages import normalize_language

BATCH_ROWS = 20_000
SCORE_TABLES = ("voicenet", "emotions", "scores")
TEXT_FIELDS = ("language", "domain", "speaker", "gender", "age", "scene", "persona", "burst")
LARGEST_SCORE = 20
"""Far beyond any scale: LAION's heads are unclamped, so values a little outside their range are normal."""

Row = dict[str, Any]
Parsed = TypeVar("Parsed")


class ScoreBatch(NamedTuple):
    ids: list[Any]
    sentences: pl.DataFrame


def read_scores(path: Path) -> Iterator[ScoreBatch]:
    """The rows as sentences that are each a recording of their own."""
    rows = read_rows(path, _sentence)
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
            **dict.fromkeys(("end_s", "cut_end_s"), pl.lit(8.0)),
        )
        yield ScoreBatch(list(ids), sentences)


def read_rows(path: Path, parse: Callable[[Row, int], Parsed]) -> Iterator[Parsed]:
    """`parse` gets each row and its line number. Any MosscapError from it gains the file and the line."""
    empty = True
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            empty = False
            try:
                yield parse(_object(line), number)
            except MosscapError as error:
                raise MosscapError(f"{path}, line {number}: {error}") from None
    if empty:
        raise MosscapError(f"{path} has no rows.")


def scores_in(row: Row, strict_keys: Collection[str] | None = None) -> dict[str, float]:
    """Scores stand in the tables or beside the id. One that is missing is unknown, not zero.

    Given `strict_keys`, any other key that only looks like a score or a table is passed over.
    """
    scores: dict[str, float] = {}
    for key in sorted(row, key=_is_table):  # a table's value wins
        try:
            scores |= _scores_under(key, row[key])
        except MosscapError:
            if strict_keys is None or key in strict_keys:
                raise
    return {name: value for name, value in scores.items() if not math.isnan(value)}


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except OSError as error:
        raise MosscapError(f"{path}: cannot read the scores: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise MosscapError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _object(line: str) -> Row:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise MosscapError(f"not JSON ({error}); the file needs one JSON object a line") from None
    if not isinstance(row, dict):
        raise MosscapError("not a JSON object; the file needs one a line")
    return row


def _sentence(row: Row, line_number: int) -> tuple[Any, list[str | None], np.ndarray]:
    if not (scores := scores_in(row)):
        raise MosscapError('no scores; expected "voicenet" and "emotions" objects, or keys such as "AROU"')
    values = np.full(len(SCORES), np.nan, dtype=np.float32)
    values[[COLUMN[name] for name in scores]] = list(scores.values())
    return line_number if row.get("id") is None else row["id"], _fields(row), values


def _fields(row: Row) -> list[str | None]:
    fields = {name: None if row.get(name) is None else str(row[name]).strip() or None for name in TEXT_FIELDS}
    if fields["language"]:
        # It only names a baseline's group here, so one that no recogniser knows is as good as any.
        with suppress(MosscapError):
            fields["language"] = normalize_language(fields["language"])
    return list(fields.values())


def _is_table(key: str) -> bool:
    return key.strip().casefold() in SCORE_TABLES


def _scores_under(key: str, value: Any) -> dict[str, float]:
    if value is None or not (_is_table(key) or score_named(key)):
        return {}
    given = value if _is_table(key) else {key: value}
    if not isinstance(given, dict):
        raise MosscapError(f"{key} must be an object of scores by name")
    scores = {}
    for name, number in given.items():
        if (score := score_named(name)) is None:
            raise MosscapError(f"{name!r} is not the name of a score")
        if number is not None:
            scores[score] = _number(name, number)
    return scores


def _number(name: str, value: Any) -> float:
    """Rows converted from CSV hold their numbers as text. NaN passes, and means unknown."""
    try:
        if not (isinstance(value, bool) or abs(number := float(value)) > LARGEST_SCORE):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise MosscapError(f"{name} is {value!r}, not a number on its scale")
