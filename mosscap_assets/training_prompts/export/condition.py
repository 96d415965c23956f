"""`export.where`: the user's SQL, held to one condition that only reads the project's views."""

import json
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from mosscap_resources.errors import MosscapError

if TYPE_CHECKING:
    import duckdb
    import polars as pl

_QUERIES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_NONDETERMINISTIC = "SELECT function_name FROM duckdb_functions() WHERE stability <> 'CONSISTENT'"

# The usual view shows the last export, which must have no say in the next.
_SETUP = """
SET python_enable_replacements = false;
CREATE OR REPLACE TEMP VIEW training_prompts AS
SELECT id, clip_id, p.recording_id, variant, instruction, text, p.tokens, p.language
FROM stored_training_prompts p JOIN export_clips c USING (clip_id) WHERE spare IS NOT TRUE;
CREATE OR REPLACE TEMP VIEW clip_words AS
SELECT clip_id, string_agg(c.text, ' ' ORDER BY start_s) AS text, any_value(instruction) AS instruction,
       coalesce(string_agg(caption, ', ' ORDER BY start_s), '') AS caption,
       flatten(list(phrases ORDER BY start_s)) AS phrases
FROM captions c JOIN stored_alignments USING (sentence_id) GROUP BY clip_id;
"""
_JOINED = ("export_clips", "clip_words", "raw_audio", "stored_alignments", "sentence_scores")
"""Where two have a column of one name, the earlier one's counts."""
_PASSING = """
SELECT clip_id, bool_and(passes) AS passes FROM (
    SELECT clip_id, ({condition}
    ) AS passes FROM (
        SELECT {columns} FROM export_clips
        JOIN clip_words USING (clip_id) JOIN raw_audio USING (recording_id) JOIN captions USING (clip_id)
        JOIN stored_alignments ON stored_alignments.sentence_id = captions.sentence_id
        LEFT JOIN sentence_scores ON sentence_scores.sentence_id = captions.sentence_id
    ) AS clips
) GROUP BY clip_id
"""


@cache
def check_condition(condition: str) -> None:
    """Raises ValueError."""
    import duckdb

    with duckdb.connect() as connection:
        # Only a lone expression can stand both bare after WHERE and in brackets.
        for query in (f"SELECT 1 WHERE {condition}\n", f"SELECT ({condition}\n)"):
            tree = json.loads(connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0])
            if tree["error"]:
                cause = tree["error_message"].partition("\n")[0]
                raise ValueError(f"write one SQL condition, without WHERE or a semicolon ({cause})")
        nondeterministic = {name for (name,) in connection.sql(_NONDETERMINISTIC).fetchall()}
    for node in _nodes(tree):
        if _reaches_outside(node):
            raise ValueError("it may only read the project's views, and no file or table function")
        if node.get("sample") or node.get("function_name") in nondeterministic:
            raise ValueError(
                "it must give the same answer every time, so random and time functions are not allowed"
            )


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _reaches_outside(node: dict[str, Any]) -> bool:
    kind = str(node.get("type"))
    if kind == "BASE_TABLE":  # FROM names.csv and FROM 'names.csv' both read a file
        return node.get("schema_name", "") not in ("", "main") or not node["table_name"].isidentifier()
    if kind == "TABLE_FUNCTION":
        return node["function"].get("function_name") != "unnest"
    return kind == "SHOW_REF" or (kind.endswith("_NODE") and kind not in _QUERIES)


def passing_clips(
    connection: "duckdb.DuckDBPyConnection", clips: "pl.DataFrame", condition: str
) -> "pl.Series":
    """The ids of the clips in which `condition` is true of a sentence, and false of none."""
    import duckdb

    connection.register("export_clips", clips)
    connection.execute(_SETUP)
    columns: dict[str, str] = {}
    for view in _JOINED:
        for name in connection.view(view).columns:
            columns.setdefault(name.lower(), f'{view}."{name}"')
    try:
        verdicts = connection.sql(
            _PASSING.format(condition=condition, columns=", ".join(columns.values()))
        ).pl()
    except duckdb.Error as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())
        raise MosscapError(f"export.where = {condition!r}: {cause}") from None
    finally:
        connection.execute("DROP VIEW temp.training_prompts")
    return verdicts.filter("passes")["clip_id"]
