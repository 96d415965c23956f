"""CPU time of `mosscap clean`'s rewriting, where every part holds one result that is not current."""

import tempfile
import time
from pathlib import Path

import polars as pl

from mosscap_resources.store.keys import with_keys
from mosscap_resources.store.store import Store
from mosscap_resources.store.tables import StoreTable, create_tables

PARTS = (100, 400, 1000)
RECORDINGS_EACH = 1000


def cpu_seconds(parts: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        store, indexes = Store(Path(scratch)), []
        create_tables(store, [StoreTable("stage", pl.Schema({"recording_id": pl.String}))])
        for part in range(parts):
            rows = pl.DataFrame({"recording_id": [f"{part}-{each}" for each in range(RECORDINGS_EACH)]})
            indexes.append(store.add("stage", with_keys(rows, ["recording_id"]), rows)[1:])
        store.publish("stage", "en", pl.concat(indexes), {})
        start = time.process_time()
        store.compact("stage")
        store.sweep("stage")
        seconds = time.process_time() - start
        assert store.stored("stage").height == parts * (RECORDINGS_EACH - 1)
        return seconds


if __name__ == "__main__":
    for parts in PARTS:
        seconds = cpu_seconds(parts)
        print(f"{parts:>5} parts: {seconds:5.1f} CPU s, {1000 * seconds / parts:.1f} ms a part")
