"""What Dagster's UI shows of an asset: its columns, rows kept and rejected, a preview and plots."""

import base64
from html import escape
from pathlib import Path
from typing import Any

import dagster as dg
import duckdb
import polars as pl

from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.stage import Charts, Stage, rejections_query
from mosscap_resources.text.formatting import escape_markdown, markdown_table

PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_CHARACTERS = 5, 9, 160
INPUTS_SHOWN = 20


def describe(stage: Stage[P], lineage: Lineage[P], language: str | None) -> dict[str, Any]:
    with lineage.connect() as connection:
        rows = connection.view(stage.name)
        if language:
            rows = _of_language(connection, stage, lineage, language)
        columns = [
            dg.TableColumn(name, str(kind)) for name, kind in zip(rows.columns, rows.types, strict=True)
        ]
        metadata = {
            "dagster/partition_row_count" if language else "dagster/row_count": rows.shape[0],
            "dagster/column_schema": dg.TableSchema(columns),
            "preview": dg.MetadataValue.md(_table(rows.limit(PREVIEW_ROWS).pl())),
        }
        # Not through the view `rejections`, which takes longer to bind than most steps take.
        rejected = rejections_query([stage])
        if rejected and language:
            connection.register("chosen", lineage.recordings.filter(language=language)[["recording_id"]])
            rejected += " WHERE recording_id IN (FROM chosen)"
        metadata |= _rejected(connection, rejected) if rejected else {"rejected": 0}
        return metadata | {name: _plots(charts) for name, charts in stage.charts(rows).items()}


def describe_output(shown: dict[str, Any], lineage: Lineage[P]) -> dict[str, Any]:
    def value(each: object) -> object:
        if isinstance(each, pl.DataFrame):
            return dg.MetadataValue.md(_table(each.head(PREVIEW_ROWS)))
        return dg.MetadataValue.path(each) if isinstance(each, Path) else each

    with lineage.connect() as connection:
        return {name: value(each) for name, each in shown.items()} | _rejected(connection, "FROM rejections")


def _rejected(connection: duckdb.DuckDBPyConnection, query: str) -> dict[str, Any]:
    """A count for each reason, and the first inputs that were rejected whole."""
    counts = connection.execute(
        f"SELECT reason, count(*), count(*) - count(sentence_id) FROM ({query}) GROUP BY 1 ORDER BY 1"
    ).fetchall()
    metadata = {"rejected": sum(count for _, count, _ in counts)}
    metadata |= {f"rejected: {reason}": count for reason, count, _ in counts}
    if not any(whole for *_, whole in counts):
        return metadata
    inputs = connection.sql(
        f"SELECT source, reason, detail, recording_id FROM ({query}) WHERE sentence_id IS NULL "
        f"ORDER BY source LIMIT {INPUTS_SHOWN}"
    )
    return metadata | {"rejected inputs": dg.MetadataValue.md(_table(inputs.pl()))}


def _of_language(
    connection: duckdb.DuckDBPyConnection, stage: Stage[P], lineage: Lineage[P], language: str
) -> duckdb.DuckDBPyRelation:
    own = lineage.store.published(stage.name, stage.partition(lineage.project, language))
    connection.register("own", own)
    if stage.in_parts:
        return connection.sql(f"FROM {stage.name} SEMI JOIN own USING (recording_id)")
    return connection.sql(stage.view_query(f"own stored_{stage.name}"))


def _table(rows: pl.DataFrame) -> str:
    rows = rows[:, :PREVIEW_COLUMNS]
    return markdown_table(list(map(_cell, rows.columns)), (map(_cell, row) for row in rows.iter_rows()))


def _cell(value: object) -> str:
    text = f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)
    return escape_markdown(text[:PREVIEW_CHARACTERS])


def _plots(plots: Charts) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(" ".join(_bar_chart(title, bars) for title, bars in plots.items() if bars))


def _bar_chart(title: str, bars: dict[str, int]) -> str:
    """Plain SVG, since importing a plotting library would cost each run more than a second."""
    step, tallest = 300 / len(bars), max(*bars.values(), 1)
    shapes = [f'<rect width="320" height="150" fill="white"/><text x="160" y="14">{escape(title)}</text>']
    for position, (label, count) in enumerate(bars.items()):
        left, height = 10 + position * step, 100 * count / tallest
        shapes.append(
            f'<rect x="{left + 1}" y="{132 - height}" width="{step - 2}" height="{height}" fill="#3f7d58"/>'
            f'<text x="{left + step / 2}" y="{129 - height}">{count or ""}</text>'
            f'<text x="{left + step / 2}" y="145">{escape(label)}</text>'
        )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="320" height="150" font-family="sans-serif" '
        f'font-size="10" text-anchor="middle">{"".join(shapes)}</svg>'
    )
    return f"![{title}](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})"
