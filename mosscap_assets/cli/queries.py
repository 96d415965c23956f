"""The commands that look into the results: explain and sql."""

import json
import math
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption
from mosscap_resources.errors import MosscapError

if TYPE_CHECKING:
    from mosscap_assets.captioning.phrases.explain import Rationale


HEADINGS = {
    "rejected": "Rejected",
    "inline": "Inline",
    "instruction": "Instruction",
    "measured": "Measured",
    "not written": "Salient, but not written",
    "nearest": "Nearest to being salient",
}


def explain(
    sentence_id: Annotated[str, typer.Argument(help="From the review page, or any view.")],
    folder: FolderOption = DEFAULT_PROJECT,
) -> None:
    """Explain a sentence's caption and instruction, or why it was rejected."""
    from mosscap_assets.engine.causes import describe_causes
    from mosscap_assets.project import Project
    from mosscap_assets.review.explanation import Explanation
    from mosscap_assets.stages.graph import GRAPH

    project = GRAPH.readable(Project.open_existing(folder))
    with GRAPH.connect(folder) as connection:
        found = connection.sql("FROM sentences WHERE sentence_id = ?", params=[sentence_id]).pl().to_dicts()
    if not found:
        raise MosscapError(f"{folder} has no sentence {sentence_id}. The view `captions` lists their ids.")
    sentence = found[0]
    why = Explanation(GRAPH.lineage(project), sentence["recording_id"])
    print(f"{sentence['source']}, {sentence['start_s']:.2f}-{sentence['end_s']:.2f} s")
    for field in ("text", "caption", "instruction", "origin"):
        print(f"{field + ':':<13}{sentence[field] or '(none)'}")
    if why.pending:
        changes = describe_causes(why.pending)
        print(f"\nSince the last run, {changes}. Run again before relying on these reasons.")
    reasons = why.reasons([sentence_id]).get(sentence_id, [])
    if not sentence["rejected"] and all(reason.place != "inline" for reason in reasons):
        print("\nIt has no caption.")
    for place, heading in HEADINGS.items():
        if own := [reason for reason in reasons if reason.place == place]:
            phrases_above = [None, *(reason.phrase for reason in own)]
            print(f"\n{heading}:", *map(_line, own, phrases_above), sep="\n  ")


def _line(reason: "Rationale", phrase_above: str | None) -> str:
    from mosscap_resources.scorers.catalog import score_label

    value = "" if reason.value is None else f" {reason.value:.2f}"
    figures = [score_label(reason.score) + value] if reason.score else []
    if reason.z is not None:
        figures += [f"median {reason.median:.2f}", f"spread {reason.spread:.2f}", f"z {reason.z:+.2f}"]
    quoted = f'"{reason.phrase}"' if reason.phrase else ""
    phrase = " " * len(quoted) if reason.phrase == phrase_above else quoted
    parts = [phrase, ", ".join(figures), reason.rule, reason.gate and f"gate {reason.gate}"]
    return " | ".join(filter(None, parts))


def sql(
    query: Annotated[
        str | None, typer.Argument(help="SQL, or a named query. Leave out to list the names.")
    ] = None,
    values: Annotated[list[str] | None, typer.Argument(help="Values for $1, $2...")] = None,
    folder: FolderOption = DEFAULT_PROJECT,
    as_json: Annotated[bool, typer.Option("--json", help="Print all rows, as one JSON array.")] = False,
) -> None:
    """Query a project's views. A table shows at most 200 rows."""
    import duckdb

    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.store.database import named_queries, query_summaries

    named = named_queries()
    if query is None:
        for name, summary in query_summaries().items():
            print(f"{name:<20} {summary}")
        return
    with GRAPH.connect(folder) as connection:
        try:
            rows = connection.sql(named.get(query, query), params=values or None)
            if as_json:
                found = (
                    []
                    if rows is None
                    else [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]
                )
                print(json.dumps(_plain(found), ensure_ascii=False, default=str))
            elif rows is not None:
                rows.show(max_rows=200, max_width=None if sys.stdout.isatty() else 10_000, max_col_width=200)
        except duckdb.Error as error:
            raise MosscapError(f"{error}\nThe named queries are: {', '.join(named)}") from error


def _plain(value: object) -> object:
    """JSON has no decimals, NaN or infinity."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Decimal | float):
        return float(value) if math.isfinite(value) else None
    return value
