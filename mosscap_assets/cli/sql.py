"""mosscap sql"""

import json
import math
import sys
from decimal import Decimal
from typing import Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption
from mosscap_resources.errors import MosscapError


def sql(
    query: Annotated[
        str | None, typer.Argument(help="SQL, or a named query. Leave out to list the names.")
    ] = None,
    values: Annotated[list[str] | None, typer.Argument(help="Values for $1, $2...")] = None,
    folder: FolderOption = DEFAULT_PROJECT,
    as_json: Annotated[bool, typer.Option("--json", help="Print one array of objects.")] = False,
) -> None:
    """Query a project's views."""
    import duckdb

    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.store.database import named_queries

    named = named_queries()
    if query is None:
        for name, text in named.items():
            print(f"{name:<20} {text.splitlines()[0].removeprefix('-- ')}")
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
