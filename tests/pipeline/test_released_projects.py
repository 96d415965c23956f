"""A project of each released format keeps opening, whole.

Each archive holds a project that its release made of the sample, less the audio, the clips and Dagster's
history. It has edited settings, lexicon and corrections, and `views.json` with what its views showed.
It also has heads in that release's format, thinned to keep them small, and in `heads.json` what they scored.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import polars as pl
import pytest

from mosscap_assets.cli import options
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.emotion_classes import CLASSES
from mosscap_resources.scorers.probe.heads import Heads
from mosscap_resources.store.store import BOOKKEEPING, EMPTY
from tests.pipeline.workbench import REPOSITORY, Workbench

ARCHIVES = sorted(Path(__file__).with_name("released").glob("format-*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, tmp_path):
    bench = Workbench(tmp_path, real_models=True)
    with tarfile.open(request.param) as archive:
        archive.extractall(bench.project, filter="data")
    shutil.copytree(REPOSITORY / "samples", bench.audio / "en", ignore=shutil.ignore_patterns("lines"))
    return bench


@pytest.fixture
def shown(released):
    views = json.loads((released.project / "views.json").read_text("utf-8"))
    assert len(views["alignments"]) == len(views["captions"]) >= 10
    return views


@pytest.mark.parametrize("upgraded", [False, True])
def test_its_views_show_every_row_and_column_that_they_did(released, shown, upgraded):
    if upgraded:
        GRAPH.repair(Project.open(released.project))
    with GRAPH.connect(released.project) as connection:
        for view, rows in shown.items():
            columns = ", ".join(f'"{name}"' for name in rows[0]) if rows else "*"
            now = connection.sql(f"SELECT {columns} FROM {view} ORDER BY ALL").pl()
            assert json.loads(now.write_json()) == rows, view


@pytest.mark.models
def test_reading_changes_nothing_and_plan_says_what_an_upgrade_costs(released, shown):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in released.project.rglob("*")}

    before = files()
    assert str(len(shown["captions"])) in released.mosscap("sql", "SELECT count(*) FROM captions")
    assert "text:" in released.mosscap("explain", shown["captions"][0]["sentence_id"])
    released.mosscap("save-baseline", released.root / "baseline.json")
    planned = released.mosscap("plan")
    assert re.search(r"upgrades it.*transcribing 0.01 h.*scoring 0.01 h.*grows by about 0.\d MB", planned)
    assert files() == before


def test_an_upgrade_that_is_declined_changes_nothing(released, monkeypatch):
    monkeypatch.setattr(options, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))
    before = (released.project / "store" / "format.json").read_text()
    assert "Upgrade it?" in released.mosscap("clean", typed="n\n", exit_code=1)
    assert (released.project / "store" / "format.json").read_text() == before


def test_its_tables_get_the_declared_columns(released):
    """Fails when a column changes without a migration."""
    GRAPH.repair(project := Project.open(released.project))
    store = project.store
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


@pytest.mark.models
def test_its_heads_score_as_they_did_and_still_run(released):
    saved = json.loads((released.project / "heads.json").read_text("utf-8"))
    heads, before = Heads.read(path := released.project / saved["file"]), np.array(saved["scores"], float)
    features = (heads.centre + heads.scale * np.random.RandomState(0).randn(2, len(heads.centre))).astype("f")
    now = heads.predict(features, np.array([3.0, 3.0], "f"))[0][:, : before.shape[1]]
    # An emotion's score now says how strongly it is performed, so only the likeliest must be the same.
    emotions = [COLUMN[name] for name in CLASSES]
    np.testing.assert_allclose(np.delete(now, emotions, 1), np.delete(before, emotions, 1), atol=1e-3)
    assert (now[:, emotions].argmax(1) == before[:, emotions].argmax(1)).all()
    released.run(f"probe.heads={path}")
    assert released.rows() and "sentence_scores" in released.mosscap("plan", "--set=probe.heads=")
