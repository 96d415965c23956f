"""A project of each released format keeps opening, whole.

Each archive holds a project that its release made of the sample, less the audio, the clips and Dagster's
history. It has edited settings, lexicon and corrections, and `views.json` with what its views showed.
"""

import json
import shutil
import tarfile
from pathlib import Path

import duckdb
import polars as pl
import pytest

from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.store.store import BOOKKEEPING, EMPTY
from tests.pipeline.workbench import REPOSITORY, Workbench

ARCHIVES = sorted(Path(__file__).with_name("released").glob("format-*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, tmp_path):
    bench = Workbench(tmp_path, real_models=True)
    with tarfile.open(request.param) as archive:
        archive.extractall(bench.project, filter="data")
    shutil.copytree(REPOSITORY / "samples", bench.audio / "en")
    return bench


@pytest.fixture
def shown(released):
    views = json.loads((released.project / "views.json").read_text("utf-8"))
    assert len(views["alignments"]) == len(views["captions"]) >= 10
    return views


def test_its_views_show_every_row_and_column_that_they_did(released, shown):
    with GRAPH.connect(released.project) as connection:
        for view, rows in shown.items():
            columns = ", ".join(f'"{name}"' for name in rows[0]) if rows else "*"
            now = connection.sql(f"SELECT {columns} FROM {view} ORDER BY ALL").pl()
            assert json.loads(now.write_json()) == rows, view


def test_its_tables_get_the_declared_columns(released):
    """Fails when a column changes without a migration."""
    store = GRAPH.lineage(Project.open(released.project)).store
    for table in GRAPH.tables:
        path = (store.part_file if table.in_parts else store.current_file)(table.name, EMPTY)
        stored = pl.read_parquet(path).drop(BOOKKEEPING.names() if table.in_parts else [])
        assert stored.schema == table.columns, table.name


@pytest.mark.models
def test_a_run_keeps_the_users_work(released, shown):
    own = {path: path.read_bytes() for path in released.project.glob("*.toml")}
    released.run()
    assert len(own) == 3 and all(path.read_bytes().startswith(saved) for path, saved in own.items())
    assert "[measures]" in (released.project / "lexicon.toml").read_text("utf-8")
    text = " ".join(row["text"] for row in released.rows())
    assert "(very slow) Watch your fingers, that blade" in text and "(under the breath" in text
    with duckdb.connect(released.project / "mosscap.duckdb") as client:
        assert client.sql("FROM notes").fetchall() == [("mine",)]
        assert client.sql("SELECT count(*) FROM captions").fetchall() == [(len(shown["captions"]),)]
    released.run(f"baseline.source={released.project / 'saved_baseline.json'}")
    assert released.column("SELECT DISTINCT baseline FROM captions") == ["file"]
