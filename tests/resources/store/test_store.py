import polars as pl
import pytest

from mosscap_resources.store.store import Store, with_keys
from mosscap_resources.store.tables import StoreTable, create_tables

SCHEMA = pl.Schema({"recording_id": pl.String, "value": pl.Int64})


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    create_tables(store, [StoreTable("stage", SCHEMA)])
    return store


def keys(*ids):
    return with_keys(pl.DataFrame({"recording_id": ids}), ["recording_id"], "model")


def rows(*pairs):
    return pl.DataFrame(pairs, schema=SCHEMA, orient="row")


def test_a_result_stored_twice_counts_once(store):
    for _ in range(2):
        store.add("stage", keys("a"), rows(("a", 2), ("a", 1)))
    assert store.read("stage", store.locate("stage", "en", keys("a")))["value"].to_list() == [2, 1]


def test_a_recording_with_no_rows_still_counts_as_done(store):
    store.add("stage", keys("a"), rows())
    found = store.locate("stage", "en", keys("a", "b"))
    assert found["part"].is_null().to_list() == [False, True]
    assert store.read("stage", found).is_empty()


def test_compacting_keeps_current_results_and_frees_the_rest(store):
    index = store.add("stage", keys("a", "b"), rows(("a", 1), ("b", 2)))
    store.publish("stage", "en", index.head(1), {"x": 1})
    store.compact("stage")
    store.sweep("stage")
    assert store.read("stage", store.index("stage", "en")).rows() == [("a", 1)]
    assert store.locate("stage", "en", keys("b"))["part"].to_list() == [None]
    assert store.recipe("stage", "en") == {"x": 1}


def test_keys_never_change_between_releases():
    assert keys("a")["key"].to_list() == ["5b520f6482be1a74632e"]
