"""A copy of the published results, joined once, so that a page costs a scan of one table and no join."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl
from pydantic import TypeAdapter

from mosscap_assets.review.overview import Overview, overview_of
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.training_prompts.export.choices import CHOSEN
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.scorers.catalog import SCORES
from mosscap_resources.store.database import CONFIG
from mosscap_resources.store.store import REVIEW_FOLDER, STORE_FOLDER
from mosscap_resources.system.files import atomic_write, file_version
from mosscap_resources.system.hashing import digest

VERSION = 1
_SCORES = ", ".join(f'"{name}"' for name in (*SCORES, *MEASURES))
_PLACED = "JOIN copy.sentences USING (sentence_id)"
# Tables are named for the views that they copy, so that a query runs on either.
TABLES = {
    "sentences": """
        SELECT row_number() OVER (ORDER BY source, start_s, sentence_id)::INT AS place, *,
               md5_number_lower(sentence_id) AS lot,
               ' ' || replace(lower(array_to_string(phrases, ' | ')), ',', '') || ' ' AS phrase_words
        FROM sentences""",
    "sentence_scores": f"SELECT place, {_SCORES} FROM sentence_scores {_PLACED}",
    "gated_emotions": f"SELECT place, emotion, decision FROM gated_emotions {_PLACED}",
    "clips": f"""
        SELECT clip_id, clip_start_s AS start_s, clip_end_s AS end_s, tokens, clip, left_out
        FROM stored_captions LEFT JOIN {CHOSEN} USING (clip_id) WHERE clip IS NOT NULL""",
    "raw_audio": """
        SELECT * EXCLUDE (text, words, turns, cues, other_texts, fingerprint)
        FROM stored_raw_audio WHERE rejected IS NULL""",
    "rejections": "FROM rejections WHERE sentence_id IS NULL",
    "training_prompts": "FROM training_prompts",
}


@dataclass(frozen=True)
class ResultSnapshot:
    key: str
    database: duckdb.DuckDBPyConnection
    """Each thread takes a cursor of its own."""
    overview: Overview


def published_key(project: Path) -> str:
    """Changes whenever a stage publishes."""
    files = sorted((project / STORE_FOLDER / "current").glob("*/*.parquet"))
    return digest([file_version(str(path))[1:] for path in files], VERSION, TABLES, GRAPH.views)


def open_snapshot(project: Path, key: str) -> ResultSnapshot:
    path = project / STORE_FOLDER / REVIEW_FOLDER / f"{key}.duckdb"
    if not path.exists():
        for older in path.parent.glob("*"):
            older.unlink(missing_ok=True)
        with atomic_write(path) as partial:
            _write(project, partial)
    database = duckdb.connect(path, read_only=True, config=CONFIG)
    [(figures,)] = database.sql("FROM overview").fetchall()
    return ResultSnapshot(key, database, TypeAdapter(Overview).validate_json(figures))


def changes_between(before: ResultSnapshot, after: ResultSnapshot) -> dict[str, pl.DataFrame]:
    """The sentences that a run changed, by what became of them."""
    query = """
        SELECT sentence_id, text, caption, hash(instruction) AS instruction
        FROM sentences WHERE clip_id IS NOT NULL
    """
    old, new = (each.database.cursor().sql(query).pl() for each in (before, after))
    both = new.join(old, "sentence_id", suffix="_before")

    def differing(name: str) -> pl.DataFrame:
        return both.filter(pl.col(name).ne_missing(pl.col(f"{name}_before")))

    found = {
        "newly kept": new.join(old, "sentence_id", "anti"),
        "no longer kept": old.join(new, "sentence_id", "anti"),
        "with another caption": differing("caption"),
        "with other words": differing("text"),
        "with another instruction": differing("instruction"),
    }
    return {what: rows.sort("sentence_id") for what, rows in found.items() if rows.height}


def _write(project: Path, path: Path) -> None:
    with GRAPH.connect(project) as connection:
        connection.execute("SET preserve_insertion_order = false")
        connection.execute("ATTACH '{}' AS copy (TYPE duckdb)".format(str(path).replace("'", "''")))
        for name, query in TABLES.items():
            connection.execute(f"CREATE TABLE copy.{name} AS {query}")
        figures = TypeAdapter(Overview).dump_json(overview_of(connection)).decode()
        connection.execute("CREATE TABLE copy.overview AS SELECT ? AS figures", [figures])
        connection.execute("DETACH copy")
