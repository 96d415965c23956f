"""A project's totals, and the overview's charts. Each bar carries the filter that finds its sentences."""

from dataclasses import dataclass

import duckdb

from mosscap_assets.captioning.lexicon.schema import Notes
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.scorers.catalog import EMOTIONS, RANGES, SCORES

TOTALS = """
SELECT (SELECT count(*) FROM stored_raw_audio),
       (SELECT coalesce(sum(duration_s), 0) FROM stored_raw_audio),
       (SELECT count(*) FROM captions),
       count(DISTINCT clip_id),
       (SELECT coalesce(sum(tokens), 0) / 12.5 FROM clips SEMI JOIN training_prompts USING (clip_id)),
       count(*)
FROM training_prompts
"""

BIN = 0.25
PHRASES_SHOWN = 25
_NO_STYLE = f"[+-]$|^({'|'.join(Notes.model_fields)})$"
"""Any other concept of a sentence is an emotion, or one of the user's styles."""

# A label, a count, and then the bar's filters, as columns named for them.
CHARTS = {
    "Inputs rejected": """
        SELECT reason AS label, count(*), reason FROM copy.rejections GROUP BY ALL ORDER BY 2 DESC, 1""",
    "Rejected sentences": """
        SELECT rejected, count(*), rejected AS reason FROM copy.sentences WHERE rejected IS NOT NULL
        GROUP BY ALL ORDER BY 2 DESC, 1""",
    "Emotions written": f"""
        SELECT emotion, count(*), emotion AS written
        FROM (SELECT unnest(list_distinct(concepts)) AS emotion FROM copy.sentences)
        WHERE NOT regexp_matches(emotion, '{_NO_STYLE}')
        GROUP BY ALL ORDER BY 2 DESC, 1""",
    "Where the captions came from": """
        SELECT origin AS label, count(*), origin FROM copy.sentences WHERE origin IS NOT NULL
        GROUP BY ALL ORDER BY 2 DESC, 1""",
    "Kept, by salient emotion": """
        SELECT format('{} ({}% kept)', emotion, 100 * count(clip_id) // count(*)), count(clip_id),
               emotion, 'kept' AS status
        FROM copy.gated_emotions JOIN copy.sentences USING (place) GROUP BY emotion ORDER BY 2 DESC, 1""",
    "Gate decisions": """
        SELECT decision AS label, count(DISTINCT place), decision FROM copy.gated_emotions
        GROUP BY ALL ORDER BY 2 DESC, 1""",
    "Phrases per caption": """
        SELECT len(phrases)::VARCHAR, count(*), len(phrases) AS length FROM copy.sentences
        WHERE clip_id IS NOT NULL GROUP BY ALL ORDER BY 1""",
    "Commonest phrases": f"""
        SELECT phrase, count(*), phrase AS exact FROM (SELECT unnest(phrases) AS phrase FROM copy.sentences)
        GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT {PHRASES_SHOWN}""",
}
CHOICES = {
    "language": "SELECT DISTINCT language FROM copy.sentences",
    "emotion": "SELECT DISTINCT emotion FROM copy.gated_emotions",
    "reason": "SELECT DISTINCT rejected FROM copy.sentences WHERE rejected IS NOT NULL",
    "sort": f"SELECT score FROM baseline_stats UNION SELECT unnest({list(MEASURES)})",
}
EXPORTED, BETWEEN = "Exported", "Silence and trimmed"
# In seconds, with what is left of the recordings between the clips.
TIME = {
    "In clips that the export lacks": """
        SELECT sum(end_s - start_s) FROM copy.clips ANTI JOIN copy.training_prompts USING (clip_id)""",
    "Rejected sentences": "SELECT sum(end_s - start_s) FROM copy.sentences WHERE rejected IS NOT NULL",
    "Inputs rejected": "SELECT sum(duration_s) FROM copy.rejections",
    "Not processed yet": """
        SELECT sum(duration_s - coalesce(rejected_s, 0)) FROM copy.raw_audio
        ANTI JOIN copy.rejections USING (recording_id)
        LEFT JOIN (
            SELECT recording_id, count(baseline) AS captioned,
                   sum(end_s - start_s) FILTER (rejected IS NOT NULL) AS rejected_s
            FROM copy.sentences GROUP BY ALL
        ) USING (recording_id) WHERE coalesce(captioned, 0) = 0""",
}


@dataclass(frozen=True)
class Totals:
    inputs: int
    seconds_in: float
    sentences_kept: int
    clips: int
    seconds_kept: float
    rows: int


def totals(connection: duckdb.DuckDBPyConnection) -> Totals:
    return Totals(*connection.sql(TOTALS).fetchall()[0])


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    filters: dict[str, str | int]


@dataclass(frozen=True)
class Distribution:
    score: str
    low: float
    high: float
    bins: dict[float, int]
    """Sentences by the lower edge of their bin."""
    baselines: list[tuple[str, float, float]]
    """Name, median and spread."""


@dataclass(frozen=True)
class Overview:
    totals: Totals
    time: dict[str, int]
    """What became of the inputs, in whole seconds that add up to their length."""
    charts: dict[str, list[Bar]]
    distributions: list[Distribution]
    choices: dict[str, list[str]]
    """The values that each of Find's filters can take."""


def overview_of(connection: duckdb.DuckDBPyConnection) -> Overview:
    """`connection` has the store's views, and the snapshot's tables as `copy`."""
    total, charts = totals(connection), _charts(connection)
    choices = {name: sorted(connection.sql(query).pl().to_series()) for name, query in CHOICES.items()}
    choices["written"] = sorted(bar.label for bar in charts["Emotions written"])
    return Overview(total, _time(connection, total), charts, _distributions(connection), choices)


def _time(connection: duckdb.DuckDBPyConnection, total: Totals) -> dict[str, int]:
    parts = {name: round(connection.sql(query).fetchall()[0][0] or 0) for name, query in TIME.items()}
    parts = {EXPORTED: round(total.seconds_kept), **{name: each for name, each in parts.items() if each}}
    # Rounding may leave a corpus without any silence a second short.
    between = round(total.seconds_in) - sum(parts.values())
    return parts | {EXPORTED: parts[EXPORTED] + min(between, 0), BETWEEN: max(between, 0)}


def _charts(connection: duckdb.DuckDBPyConnection) -> dict[str, list[Bar]]:
    found = {}
    for title, query in CHARTS.items():
        rows = connection.sql(query)
        names = rows.columns[2:]
        found[title] = [
            Bar(label, count, dict(zip(names, rest, strict=True))) for label, count, *rest in rows.fetchall()
        ]
    return found


def _distributions(connection: duckdb.DuckDBPyConnection) -> list[Distribution]:
    columns = ", ".join(f'histogram(floor("{score}"::DOUBLE / {BIN}) * {BIN})' for score in SCORES)
    [histograms] = connection.sql(f"SELECT {columns} FROM copy.sentence_scores").fetchall()
    stats = connection.sql(
        "SELECT score, list((baseline, median, spread)) FROM baseline_stats GROUP BY score"
    )
    baselines = dict(stats.fetchall())
    return [
        Distribution(
            score,
            min(0, *bins),
            max(4 if score in EMOTIONS else RANGES[score][1], max(bins) + BIN),
            bins,
            baselines.get(score, []),
        )
        for score, bins in zip(SCORES, histograms, strict=True)
        if bins
    ]
