import json
import os
from contextvars import copy_context

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mosscap_resources.audio.reading import parquet
from mosscap_resources.audio.reading.storage import keep_own_archives
from mosscap_resources.errors import MosscapError
from tests.resources.audio.media import decoded
from tests.resources.sources.test_shards import flac, noise


def write(path, count=3, audio=lambda at: {"bytes": flac(at), "path": f"x/{at}.flac"}, **options):
    rows = [{"audio": audio(at), "text": f"Clip {at}.", "language": 1, "start": 70} for at in range(count)]
    features = {"info": {"features": {"language": {"names": ["en", "de"]}, "text": {"dtype": "string"}}}}
    table = pa.Table.from_pylist(rows, metadata={"huggingface": json.dumps(features)})
    with path.open("wb") as file:
        pq.write_table(table, file, **options)
    return path


@pytest.mark.parametrize("name", ["a.parquet", os.fsdecode(b"caf\xe9.PARQUET")], ids=["plain", "odd"])
@pytest.mark.parametrize(
    "options", [{}, {"row_group_size": 2}, {"audio": flac}], ids=["one", "groups", "bare"]
)
def test_rows_are_read_in_place(corpus, run, name, options, monkeypatch):
    monkeypatch.setattr(parquet, "_KEPT_BYTES", 0)
    write(corpus / name, 5, **options)
    result = run(corpus)
    assert [(entry.text, entry.language) for entry in result.entries] == [
        (f"Clip {n}.", "de") for n in range(5)
    ]
    assert result.entries[1].source.endswith("#1" if "audio" in options else "#1/1.flac")
    assert [cause for _, cause in result.unused] == ["columns not used: start (not a place in this audio)"]
    for index in (4, 0, 3, 1, 1, 2):
        np.testing.assert_array_equal(decoded(result.entries[index].audio) * 32768, noise(index))


@pytest.mark.parametrize("stored", [dict, json.dumps])
def test_labels_in_a_json_column_are_used(corpus, run, stored):
    labels = {"text": "Hallo.", "speaker": "DE_B1_S1", "language": "de", "wav": "mp3/a.mp3", "duration": 9.5}
    row = {"json": stored(labels), "mp3": {"bytes": flac(0), "path": None}, "__key__": "a"}
    pq.write_table(pa.Table.from_pylist([row]), corpus / "a.parquet")
    [entry] = run(corpus).entries
    assert (entry.text, entry.speaker, entry.language) == ("Hallo.", "DE_B1_S1", "de")


def test_a_pass_reads_a_row_group_once_and_holds_little_of_it(corpus, run, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100_000)
    path = write(corpus / "a.parquet", 400, write_batch_size=4, data_page_size=1, use_dictionary=False)
    entries, held, group_rows = run(corpus).entries, [], parquet.group_rows
    before = pa.total_allocated_bytes()

    def watched(*arguments):
        for row in group_rows(*arguments):
            held.append(pa.total_allocated_bytes() - before)
            yield row

    monkeypatch.setattr(parquet, "group_rows", watched)
    assert all(len(decoded(entry.audio)) == 16_000 for entry in entries[::9])
    assert len(held) <= 400 and max(held) < path.stat().st_size / 4


def test_shards_under_way_together_each_go_on_from_their_own_row(corpus, run, monkeypatch):
    monkeypatch.setattr(parquet, "_KEPT_BYTES", 0)
    write(corpus / "a.parquet", 60)
    entries, passes, group_rows = run(corpus).entries, [], parquet.group_rows
    monkeypatch.setattr(parquet, "group_rows", lambda *given: passes.append(1) or group_rows(*given))
    for row in (first + step for step in range(20) for first in (0, 20, 40)):
        np.testing.assert_array_equal(decoded(entries[row].audio) * 32768, noise(row))
    assert len(passes) <= 4


def test_shards_in_other_files_do_not_make_one_start_over(corpus, run, monkeypatch):
    for name in "abc":
        write(corpus / f"{name}.parquet", 5, audio=lambda at, name=name: flac(at + ord(name)))
    entries, passes, group_rows = run(corpus).entries, [], parquet.group_rows
    monkeypatch.setattr(parquet, "group_rows", lambda *given: passes.append(1) or group_rows(*given))
    shards = [copy_context() for _ in range(3)]
    for shard in shards:
        shard.run(keep_own_archives)
    for row in range(5):
        for number, shard in enumerate(shards):
            shard.copy().run(decoded, entries[5 * number + row].audio)
    assert len(passes) <= 3


def test_paths_without_bytes_make_a_manifest(corpus, put, run):
    put("x/0.flac")
    schema = pa.schema({"audio": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "text": pa.string()})
    pq.write_table(
        pa.Table.from_pylist([{"audio": {"path": "x/0.flac"}, "text": "Hi."}], schema), corpus / "m.parquet"
    )
    assert [(entry.source, entry.text) for entry in run(corpus).entries] == [(f"{corpus}/x/0.flac", "Hi.")]


def test_a_row_without_audio_costs_only_itself(corpus, run):
    write(corpus / "a.parquet", audio=lambda at: {"bytes": flac(at), "path": None} if at else None)
    result = run(corpus)
    assert (len(result.entries), [refusal.reason for refusal in result.refused]) == (2, ["missing_audio"])


def test_files_that_cannot_be_used_say_why(corpus, put, run):
    put("a.wav"), put("cut.parquet", write(corpus / "cut.parquet").read_bytes()[:50_000])
    write(corpus / "floats.parquet", audio=lambda _: {"array": [0.5], "sampling_rate": 8000})
    pq.write_table(pa.table({"score": [1]}), corpus / "scores.parquet")
    result = run(corpus)
    assert sorted(refusal.reason for refusal in result.refused) == ["bad_manifest", "damaged"]
    assert [cause for _, cause in result.unused] == ["no column holds audio or is named audio"]
    with pytest.raises(MosscapError, match="lists of samples"):
        run(corpus / "floats.parquet")
