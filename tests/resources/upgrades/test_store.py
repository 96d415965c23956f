from dataclasses import replace
from unittest.mock import patch

import polars as pl
import pytest

from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.store import tables
from mosscap_resources.store.store import Store
from mosscap_resources.store.tables import StoreTable, create_tables, stored_format
from mosscap_resources.system import files
from mosscap_resources.upgrades import store as upgrades

WORDS = StoreTable("words", pl.Schema({"recording_id": pl.String, "ms": pl.Int64}))
TOTALS = StoreTable("totals", pl.Schema({"n": pl.Int64}), in_parts=False)
STEPS = {
    2: lambda rows: rows.with_columns(s=pl.col("ms") / 1000),
    3: lambda rows: rows.with_columns(pl.col("s") * 2),
}
SECOND = 2, [replace(WORDS, columns=pl.Schema({"recording_id": str, "s": float})), TOTALS]
THIRD = (
    3,
    [
        SECOND[1][0],
        replace(TOTALS, columns=pl.Schema({"n": int, "note": str})),
        StoreTable("later", WORDS.columns),
    ],
)


def upgrade(store, release):
    """As the release with this format and these tables would."""
    number, known = release
    steps = {"words": {step: STEPS[step] for step in range(2, number + 1)}}
    with patch.multiple(upgrades, FORMAT=number, MIGRATIONS=steps), patch.object(tables, "FORMAT", number):
        upgrades.upgrade_store(store, known)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    with patch.object(tables, "FORMAT", 1):
        create_tables(store, [WORDS, TOTALS])
    indexes = [
        store.add("words", pl.DataFrame({"recording_id": name, "key": name}), WORDS.conform(rows))
        for name, rows in {
            "a": pl.DataFrame({"recording_id": "a", "ms": [1500, 500]}),
            "b": pl.DataFrame({"recording_id": "b", "ms": [250]}),
            "silent": pl.DataFrame(),
        }.items()
    ]
    store.publish("words", "en", pl.concat(indexes), {"x": 1})
    store.publish("totals", "en", pl.DataFrame({"n": [3]}), {"y": 2})
    return store


def assert_is_third(store):
    assert stored_format(store) == 3
    assert store.read("words", store.index("words", "en")).rows() == [("a", 3.0), ("a", 1.0), ("b", 0.5)]
    assert not store.locate("words", "en", pl.DataFrame({"key": ["silent"]}))["part"].has_nulls()
    assert store.published("totals", "en").to_dicts() == [{"n": 3, "note": None}]
    assert (store.recipe("words", "en"), store.recipe("totals", "en")) == ({"x": 1}, {"y": 2})
    assert store.read("later", store.index("later", "en")).columns == ["recording_id", "ms"]


@pytest.mark.parametrize("releases", [[THIRD], [SECOND, THIRD]], ids=["at once", "step by step"])
def test_each_migration_is_applied_once(store, releases):
    for release in (*releases, THIRD):
        upgrade(store, release)
    assert_is_third(store)


def test_an_upgrade_that_stops_at_any_write_goes_on_from_there(store, monkeypatch):
    def one_write_then_full(_):
        if writes:
            raise OSError("No space left on device")
        writes.append(1)

    monkeypatch.setattr(files.os, "fsync", one_write_then_full)
    stops = 0
    while stored_format(store) == 1:
        writes = []
        try:
            upgrade(store, THIRD)
        except OSError:
            stops += 1
    assert stops > 5
    assert_is_third(store)


def test_a_newer_format_is_refused_untouched(store):
    upgrade(store, THIRD)
    with pytest.raises(MosscapError, match="has format 3, and this mosscap reads up to format 2"):
        upgrade(store, SECOND)
    assert_is_third(store)


def test_each_migration_is_of_a_table():
    assert upgrades.MIGRATIONS.keys() <= {table.name for table in GRAPH.tables}
