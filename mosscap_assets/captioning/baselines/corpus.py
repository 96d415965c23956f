"""Baselines from a corpus."""

import math
import uuid
from collections.abc import Mapping
from types import MappingProxyType

import duckdb
import numpy as np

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

WINSOR_TAIL = 0.01
# Sums of integers are exact, so they do not depend on the rows' order.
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
        groups = connection.sql(f"SELECT baseline FROM {table}").pl().with_row_index()
        groups = groups.group_by("baseline").agg("index")
        # A score at a time, and not in DuckDB, whose exact median cannot spill to disk.
        for score in usable:
            column = connection.sql(f'SELECT "{score}" FROM {table}').pl()[score]
            for group, rows in zip(groups["baseline"], groups["index"], strict=True):
                if counts[group][score] >= settings.min_group_size:
                    measured = _measure(column[rows].drop_nulls().to_numpy().astype(float))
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


def _measure(values: np.ndarray) -> MeasuredStats:
    low, median, high = np.quantile(values, [WINSOR_TAIL, 0.5, 1 - WINSOR_TAIL])
    mad = float(np.median(np.abs(values - median)))
    (mean, std), (_, winsorised_std) = _moments(values), _moments(values.clip(low, high))
    spread = robust_spread(mad, winsorised_std)
    return MeasuredStats(median=median, spread=spread, mean=mean, std=std, mad=mad, n=len(values))


def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation."""
    total, squares = (int(np.rint(each * UNITS).sum(dtype=np.int64)) for each in (values, values * values))
    n = len(values)
    return total / n / UNITS, math.sqrt(max(n * squares * UNITS - total * total, 0) / (n * (n - 1))) / UNITS
