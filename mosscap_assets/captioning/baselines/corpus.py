"""Baselines from a corpus, in DuckDB."""

import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

import duckdb

from mosscap_assets.captioning.baselines.baseline import (
    Baseline,
    BaselineSettings,
    MeasuredStats,
    ScoreStats,
    robust_spread,
    score_stats,
)
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import SCORES

# An exact median holds its whole column in memory, so scores are taken a few at a time.
SCORES_PER_QUERY = 11
WINSOR_TAIL = 0.01
# Sums of integers are exact, so they depend on neither row order nor threads.
UNITS = 1_000_000
NO_ERRORS: Mapping[str, float] = MappingProxyType({})


def compute_baselines(
    connection: duckdb.DuckDBPyConnection,
    relation_sql: str,
    scorer: str,
    settings: BaselineSettings,
    errors: Mapping[str, float] = NO_ERRORS,
) -> dict[str, Baseline]:
    """One baseline per value of the query's `baseline` column. The query also has every score's column.

    Each spread takes in the scorer's error on that score. A corpus of one calm voice would otherwise make
    the scorer's noise read as delivery.
    """
    table = f"scores_{uuid.uuid4().hex}"
    finite = ", ".join(f'CASE WHEN isfinite("{s}"::FLOAT) THEN "{s}"::FLOAT END AS "{s}"' for s in SCORES)
    connection.execute(
        f"CREATE TEMP TABLE {table} AS SELECT baseline::VARCHAR AS baseline, {finite} FROM ({relation_sql})"
    )
    try:
        counts = _counts(connection, table, settings)
        usable = [s for s in SCORES if any(n[s] >= settings.min_group_size for n in counts.values())]
        stats: dict[str, dict[str, ScoreStats]] = {group: {} for group in counts}
        for start in range(0, len(usable), SCORES_PER_QUERY):
            scores = usable[start : start + SCORES_PER_QUERY]
            for group, score, measured in _measure(connection, table, scores):
                if counts[group][score] >= settings.min_group_size:
                    widened = _widened(measured, errors.get(score, 0))
                    stats[group][score] = score_stats(score, widened, settings)
    finally:
        connection.execute(f"DROP TABLE {table}")
    return {group: Baseline(scorer, scores) for group, scores in stats.items()}


def _widened(measured: MeasuredStats, error: float) -> MeasuredStats:
    widths = {name: math.hypot(getattr(measured, name), error) for name in ("spread", "std")}
    return measured.model_copy(update=widths)


def _counts(
    connection: duckdb.DuckDBPyConnection, table: str, settings: BaselineSettings
) -> dict[str, dict[str, int]]:
    columns = ", ".join(f'count("{score}")' for score in SCORES)
    rows = connection.execute(f"SELECT baseline, {columns} FROM {table} GROUP BY 1 ORDER BY 1").fetchall()
    counts = {group: dict(zip(SCORES, n, strict=True)) for group, *n in rows}
    if None in counts:
        raise MosscapError(
            f'baseline.source = "{settings.source}", but {max(counts[None].values())} scored sentences have '
            f"no {settings.source}. Give one for every input, or choose another baseline."
        )
    sizes = {group: max(n.values()) for group, n in counts.items()} or {settings.source: 0}
    if small := [f"{group!r} has {size}" for group, size in sizes.items() if size < settings.min_group_size]:
        raise MosscapError(
            f"A group is too small for a baseline: it needs {settings.min_group_size} scored sentences "
            f"(baseline.min_group_size), and {', '.join(small)}. Add recordings, or set "
            'baseline.source = "reference".'
        )
    return counts


def _measure(
    connection: duckdb.DuckDBPyConnection, table: str, scores: Sequence[str]
) -> Iterator[tuple[str, str, MeasuredStats]]:
    quantiles, aggregates = [], []
    for i, score in enumerate(scores):
        value = f'"{score}"::DOUBLE'
        quantiles.append(f"quantile_cont({value}, [{WINSOR_TAIL}, 0.5, {1 - WINSOR_TAIL}]) AS q{i}")
        # greatest() and least() skip nulls, and would turn a missing score into a bound.
        winsorised = (
            f"CASE WHEN {value} < low{i} THEN low{i} WHEN {value} > high{i} THEN high{i} ELSE {value} END"
        )
        aggregates += [f"count({value})", f"any_value(mid{i})", f"median(abs({value} - mid{i}))"]
        for term in (value, winsorised):
            aggregates += [f"sum(({term} * {UNITS})::BIGINT)", f"sum(({term} * {term} * {UNITS})::BIGINT)"]
    bounds = ", ".join(
        f"q{i}[1] AS low{i}, q{i}[2] AS mid{i}, q{i}[3] AS high{i}" for i in range(len(scores))
    )
    rows = connection.execute(
        f"""
        WITH quantiles AS (SELECT baseline, {", ".join(quantiles)} FROM {table} GROUP BY baseline),
             bounds AS (SELECT baseline, {bounds} FROM quantiles)
        SELECT baseline, {", ".join(aggregates)} FROM {table} JOIN bounds USING (baseline) GROUP BY baseline
        """
    ).fetchall()
    width = len(aggregates) // len(scores)
    for group, *values in rows:
        for i, score in enumerate(scores):
            own = values[i * width : (i + 1) * width]
            n, median, mad, total, squares, clipped_total, clipped_squares = own
            if n > 1:
                spread = robust_spread(mad, _std(n, clipped_total, clipped_squares))
                std, mean = _std(n, total, squares), total / n / UNITS
                measured = MeasuredStats(median=median, spread=spread, mean=mean, std=std, mad=mad, n=n)
                yield group, score, measured


def _std(n: int, total: int, squares: int) -> float:
    return math.sqrt(max(n * squares * UNITS - total * total, 0) / (n * (n - 1))) / UNITS
