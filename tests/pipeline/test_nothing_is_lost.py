import errno
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from mosscap_assets.engine.last_run import last_run
from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import Transcribe
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.store.locks import MODELS_LOCK, hold_lock, is_busy
from mosscap_resources.store.store import EVERY_LANGUAGE, Store
from mosscap_resources.system import files
from tests.pipeline.dagster_user import DagsterUser, until
from tests.pipeline.workbench import Workbench, write_speech


@pytest.mark.history
def test_a_killed_run_keeps_finished_parts_and_ends_with_the_same_export(finished, tmp_path):
    bench = Workbench(tmp_path)
    shutil.copytree(finished.audio, bench.audio)
    store = Store(bench.project / "store")
    process = bench.start("run", bench.audio, "--set=workers.shard_minutes=0.01")
    while not (saved := store.parts("alignments")):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    process.kill()
    process.communicate()
    assert last_run(store).state == "killed"

    bench.run()

    assert bench.exported_bytes() == finished.exported_bytes()
    assert set(saved) <= set(store.index("alignments", "en")["part"]) and len(store.parts("alignments")) == 2
    with open_instance(Project.open(bench.project)) as instance:
        statuses = sorted(run.status.value for run in instance.get_runs())
    assert statuses[0] == "FAILURE" and set(statuses[1:]) == {"SUCCESS"}


def test_a_disk_that_fills_at_any_write_loses_nothing(bench, monkeypatch):
    old = (bench.export / "train.jsonl").read_bytes()
    unbroken = bench.copy_to(bench.root / "unbroken")
    unbroken.run("captions.max_clip_s=9")
    new = unbroken.exported_bytes()
    writes_left, failures = 0, 0

    def fill_up(_):
        nonlocal writes_left
        if (writes_left := writes_left - 1) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", fill_up)
    while True:
        writes_left = failures
        try:
            bench.run("captions.max_clip_s=9")
            break
        except OSError:
            failures += 1
        assert (bench.export / "train.jsonl").read_bytes() in (old, new["train.jsonl"])
        assert all((bench.export / row["audio"]).exists() for row in bench.rows())
    assert failures > 3 and bench.exported_bytes() == new


def test_two_runs_at_once_beside_an_open_database_client(bench):
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input(); "
    hold += "print(c.execute('SELECT count(*) FROM training_prompts').fetchone()[0])"
    line = [sys.executable, "-c", hold, bench.project / "mosscap.duckdb"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        client.stdout.readline()
        clips = len(bench.rows())
        runs = [bench.start("run", "--set=augment.variants=3") for _ in range(2)]
        outputs = [run.communicate()[0] for run in runs]
        seen = client.communicate("\n")[0]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert sum("Nothing to do" in output for output in outputs) == 1
    assert len({row["id"] for row in bench.rows()}) == len(bench.rows()) == int(seen) == 3 * clips


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unmounted_input_stops_the_run_and_keeps_the_export(bench, mount_point_stays):
    before = bench.exported_bytes()
    shutil.rmtree(bench.audio / "en" if mount_point_stays else bench.audio)
    with pytest.raises(MosscapError, match="audio"):
        bench.run()
    assert bench.exported_bytes() == before


def test_a_file_rewritten_during_a_run_is_not_stored_under_its_old_content(bench, monkeypatch):
    path = write_speech(bench.audio / "en" / "new.wav")
    transcribe = Transcribe.__call__

    def rewrite_first(*arguments):
        write_speech(path, "lighthouse")
        return transcribe(*arguments)

    with monkeypatch.context() as patch, pytest.raises(MosscapError, match=r"new\.wav changed"):
        patch.setattr(Transcribe, "__call__", rewrite_first)
        bench.run()
    write_speech(path)
    bench.run()
    assert (
        "morning"
        in bench.column("SELECT text FROM sentences WHERE source = ? ORDER BY start_s", str(path))[0]
    )


def test_a_read_that_fails_once_is_not_remembered(bench, monkeypatch):
    def fail(*_):
        raise BadRecording(RejectionReason.UNREADABLE, "Input/output error")

    path = write_speech(bench.audio / "en" / "new.wav")
    with monkeypatch.context() as patch, pytest.raises(MosscapError, match=r"new\.wav .* could not be read"):
        patch.setattr("mosscap_assets.alignment.aligner._Aligner.sentences", fail)
        bench.run()
    assert last_run(Store.of_project(bench.project)).state == "failed"
    bench.run()
    assert bench.column("SELECT count(*) FROM sentences WHERE source = ?", str(path)) == [1]
    assert last_run(Store.of_project(bench.project)).state == "finished"


def test_files_of_the_store_that_were_cut_short_are_named_and_redone(bench, ran):
    before, store = bench.exported_bytes(), Store.of_project(bench.project)
    part = store.part_file("sentence_scores", store.parts("sentence_scores")[0])
    cut = [part, store.current_file("alignments", "en"), store.current_file("named_speakers", "en")]
    cut.append(store.current_file("inspections", EVERY_LANGUAGE))
    empties = [store.current_file("captions", "_empty"), store.part_file("captions", "_empty")]
    for path, size in zip([*cut, *empties], (300, 0, 4, 99, 20, 20), strict=True):
        os.truncate(path, size)
    for _ in range(2):
        planned = bench.mosscap("plan")
        assert all(f"{path.relative_to(bench.project)} was damaged" in planned for path in cut)
    with pytest.raises(MosscapError, match="Redo it first"):
        bench.mosscap("clean", "--yes")
    bench.run()
    assert set(ran) == {"sentence_scores"} and bench.exported_bytes() == before
    assert "Nothing to do" in bench.mosscap("plan")


def test_clean_keeps_what_an_unfinished_run_has_stored(bench, ran):
    Store.of_project(bench.project).withdraw("alignments", "en")
    assert "deletes" not in bench.mosscap("clean")
    bench.run()
    assert not ran


@pytest.mark.history
def test_a_run_waits_while_another_has_models_loaded(bench, ran):
    bench.edit("mosscap.toml", "warmth = 3", "warmth = 4")
    with open_instance(Project.open(bench.project)) as instance, ThreadPoolExecutor() as pool:
        with hold_lock(bench.project / "store", MODELS_LOCK):
            run = pool.submit(DagsterUser(bench, instance).materialize, ["sentence_scores"], "en")
            until(
                lambda: any(
                    "Waiting" in each.user_message
                    for each in instance.all_logs(instance.get_runs(limit=1)[0].run_id)
                )
            )
            assert not ran
        assert run.result().success and set(ran) == {"sentence_scores"}
    assert not is_busy(bench.project / "store")


def test_a_newer_format_is_refused(bench):
    (bench.project / "store" / "format.json").write_text('{"version": 99}')
    with pytest.raises(MosscapError, match="format 99"):
        bench.run()


@pytest.mark.parametrize(
    ("stage", "damage", "check"),
    [
        ("alignments", pl.col("end_s") + 100, "times_in_order"),
        ("sentence_scores", pl.col("AROU") * float("inf"), "scores_finite_and_in_range"),
        ("captions", pl.col("sentence_id") + "0", "kept_plus_rejected_equals_input"),
        ("training_prompts", pl.lit("unclosed bracket").alias("problem"), "every_prompt_meets_the_contract"),
    ],
)
def test_a_failed_check_stops_every_run_and_blocks_the_export(bench, monkeypatch, stage, damage, check):
    before, add = bench.exported_bytes(), Store.add
    monkeypatch.setattr(
        Store,
        "add",
        lambda store, name, keys, rows: add(
            store, name, keys, rows.with_columns(damage) if name == stage else rows
        ),
    )
    write_speech(bench.audio / "en" / "new.wav")
    for _ in range(2):
        with pytest.raises(MosscapError, match=check):
            bench.run()
    assert bench.exported_bytes() == before
