"""Damage, edits, bugs and a machine at its limits: each is named, and a later run puts it right."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

import polars as pl
import pytest

from mosscap_assets.cli.failures import machine_cause
from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_assets.stages.raw_audio import Inspect
from mosscap_resources.errors import MosscapError
from mosscap_resources.store import store as store_module
from mosscap_resources.store.store import Store
from mosscap_resources.store.tables import CHECKED_FILE
from tests.pipeline.dagster_user import until
from tests.pipeline.workbench import MOSSCAP, REPOSITORY, write_speech


def flip_a_bit(path, share=0.3):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 4
    path.write_bytes(data)


def test_damage_inside_any_file_is_named_and_redone(bench):
    before, store = bench.exported_bytes(), Store.of_project(bench.project)
    paths = [path for path in store.folder.rglob("*.parquet") if "baseline" not in str(path)]
    for number, path in enumerate(paths):
        flip_a_bit(path, (number + 1) / (len(paths) + 1))
    damaged = {path: path.read_bytes() for path in paths}
    said = bench.mosscap("sql", "FROM captions")
    assert all(f"{path} is damaged" in said for path in paths)
    assert all(path.read_bytes() == data for path, data in damaged.items())
    bench.run()
    assert bench.exported_bytes() == before and "Nothing to do" in bench.mosscap("plan")


def test_damage_that_leaves_a_files_times_alone_is_found_when_it_is_used(bench):
    store = Store.of_project(bench.project)
    flip_a_bit(part := store.part_file("alignments", store.parts("alignments")[0]))
    later_ns = part.stat().st_ctime_ns + 1
    os.utime(store.folder / CHECKED_FILE, ns=(later_ns, later_ns))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(MosscapError, match=f"{part.name} is damaged"):
        patch.setattr("mosscap_resources.store.tables.time.time_ns", lambda: later_ns + 2 * 10**9)
        bench.run("captions.top_k=1")
    bench.run()
    assert "ferry" in str(bench.rows())


def test_a_read_only_project_can_be_queried_and_planned(bench, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # permissions do not bind root
    shutil.rmtree(bench.project / "store" / "spill")
    write_speech(bench.audio / "en" / "new.wav")
    before = {path: path.stat().st_mtime_ns for path in bench.project.rglob("*")}
    assert "ferry" in bench.mosscap("sql", "FROM captions") and "1 added" in bench.mosscap("plan")
    assert {path: path.stat().st_mtime_ns for path in bench.project.rglob("*")} == before


def test_an_export_that_was_edited_by_hand_is_kept_aside(bench):
    before, clip = bench.exported_bytes(), bench.rows()[0]["audio"]
    for word in ("ferri", "boat"):
        bench.edit("export/train.jsonl", "ferry", word)
        (bench.export / clip).write_bytes(b"denoised")
        said = bench.run()
        assert "train.jsonl was changed outside mosscap" in said and "corrections.toml" in said
        assert bench.exported_bytes() == before
    kept = sorted((bench.project / "edited-exports").rglob("train.jsonl"))
    assert ["ferri" in path.read_text() for path in kept] == [True, False] and "boat" in kept[1].read_text()
    assert {path.read_bytes() for path in bench.project.glob(f"edited-exports/*/{clip}")} == {b"denoised"}


@pytest.mark.history
def test_clean_leaves_nothing_of_a_removed_recording(bench):
    def holding(*words):
        files = (path for path in bench.project.rglob("*") if path.is_file())
        return [path for path in files if any(word in path.read_bytes() for word in words)]

    (bench.audio / "de").mkdir()
    secret = write_speech(bench.audio / "de" / "confidential.wav")
    secret.with_suffix(".txt").write_text("Good morning, and wellcome to the workshop.")
    bench.run("inputs.copies=ignore")
    bench.run("augment.seed=5")
    assert any("dagster" in path.parts for path in holding(b"wellcome"))
    shutil.rmtree(secret.parent)
    bench.mosscap("run", "--forget-missing")
    assert "from the history" in bench.mosscap("clean", "--yes")
    assert not holding(b"wellcome", b"confidential")
    assert not any(
        "wellcome" in str(pl.read_parquet(path.read_bytes()).rows())
        for path in holding(b"PAR1")
        if path.suffix == ".parquet"
    )
    with open_instance(Project.open(bench.project)) as instance:
        assert instance.get_runs()


def test_pseudonyms_hide_every_name_and_stay_the_same(bench):
    def names():
        return {(row["speaker"], row["source"]) for row in bench.rows() + bench.rows("validation.jsonl")}

    rows = [{"audio": f"synthetic_{name}.ogg", "speaker": who} for name, who in WHO.items()]
    (bench.audio / "en" / "metadata.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    where = "export.where=speaker <> 'Quentin'"
    bench.run("export.pseudonyms=true", "export.validation_share=0.4", "export.reference_share=1", where)
    first = names()
    for name, data in bench.exported_bytes().items():
        text = str(pl.read_parquet(data).rows()) if name.endswith("parquet") else data.decode("latin-1")
        assert not any(word in name + text for word in (*WHO.values(), "synthetic_", "Quentin")), name
    traced = bench.sql("SELECT exported_speaker, exported_source, speaker, source FROM pseudonyms")
    assert {row[:2] for row in traced} == first and {row[2] for row in traced} == set(WHO.values())
    bench.run("augment.seed=9")
    assert names() == first and len(first) == 2


WHO = {"workshop": "Zebedee", "lighthouse": "Ottoline"}


def test_one_languages_failed_check_does_not_outlast_its_cause(bench, monkeypatch):
    write_speech(bench.root / "german" / "a.wav", gain=0.5)
    bench.mosscap("run", bench.root / "german", "--language=de")
    with monkeypatch.context() as patch, pytest.raises(MosscapError, match="every_prompt"):
        patch.setattr(
            "mosscap_assets.stages.training_prompts.row_problems",
            lambda row: ["unfit"] * (row["language"] == "English"),
        )
        bench.run("augment.seed=1")
    bench.run("augment.seed=2")
    assert {row["language"] for row in bench.rows()} == {"English", "German"}


def test_an_error_of_ours_is_shown_as_ours_and_tried_again(bench, monkeypatch, ran):
    path, rows = write_speech(bench.audio / "en" / "new.wav"), len(bench.rows())
    with monkeypatch.context() as patch:
        patch.setattr("mosscap_assets.alignment.aligner._Aligner.sentences", lambda _: {}["word"])
        for _ in range(2):
            assert "an error in mosscap, which the next run tries again. KeyError: 'word'" in bench.run()
    assert len(bench.rows()) == rows and "a retry" in bench.mosscap("plan")
    bench.mosscap("clean", "--yes")
    bench.run()
    assert bench.column("SELECT count(clip_id) FROM sentences WHERE source = ?", str(path)) == [1]
    assert len(ran["alignments"]) == 1 and "Nothing to do" in bench.mosscap("plan")


class CrashingDecoder(Inspect):
    def __call__(self, batch, client, advance):
        if batch.recordings["source"].str.contains("cursed").any():
            os.kill(os.getpid(), signal.SIGSEGV)
        return super().__call__(batch, client, advance)


def test_a_file_that_crashes_the_decoder_is_named_and_set_aside(bench, monkeypatch):
    monkeypatch.setattr("mosscap_assets.stages.raw_audio.Inspect", CrashingDecoder)
    for name, gain in (("cursed", 0.5), ("sound", 0.7)):
        write_speech(bench.audio / "en" / f"{name}.wav", gain=gain)
    assert "cursed.wav (crashed_worker" in bench.run()
    assert any("sound.wav" in row["source"] for row in bench.rows())
    assert "Nothing to do" in bench.run()


@pytest.mark.parametrize("line", ["top_k =\u00a03", "top_k\u00a0= 3", "\u00a0top_k = 3", "top_k = 3\u00a0"])
def test_a_no_break_space_in_the_settings_is_named(bench, line):
    bench.edit("mosscap.toml", "top_k = 3", line)
    with pytest.raises(MosscapError, match=r"line \d+.*no-break space"):
        bench.run()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("gib", [0.5, 1.01])
def test_a_cap_on_memory_is_named_in_one_line(bench, gib):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (int(gib * 2**30),) * 2)

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    line = [*MOSSCAP, "run", REPOSITORY / "samples", "-p", bench.root / "capped"]
    done = subprocess.run(line, capture_output=True, text=True, preexec_fn=cap, env=environment, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Memory is capped" in done.stderr.splitlines()[-1]


def test_only_the_machines_faults_lose_their_traceback(tmp_path, monkeypatch):
    assert machine_cause(KeyError("word"), tmp_path) is None
    assert "Memory ran out" in machine_cause(RuntimeError("std::bad_alloc"), tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _, real=shutil.disk_usage: real("/")._replace(free=0))
    assert machine_cause(pl.exceptions.ComputeError("os error 28"), tmp_path).endswith("is full")


def test_clean_frees_what_it_can_on_a_full_disk(bench, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    bench.edit("mosscap.toml", "warmth = 3", "warmth = 4")
    bench.run()
    size = (store := Store.of_project(bench.project)).size()
    monkeypatch.setattr(store_module, "write_table", full)
    with pytest.raises(OSError, match="No space"):
        bench.mosscap("clean", "--yes")
    assert store.size() < size and "Nothing to do" in bench.mosscap("plan")


def test_ctrl_c_gives_one_line(bench):
    write_speech(bench.audio / "en" / "new.wav", seconds=15)
    store, parts = Store.of_project(bench.project), len(Store.of_project(bench.project).parts("inspections"))
    process = bench.start("run", start_new_session=True)
    until(lambda: len(store.parts("inspections")) > parts)
    os.killpg(process.pid, signal.SIGINT)
    device, *said = (line for line in process.communicate()[0].splitlines() if "%" not in line)
    assert "Models run on the" in device
    assert said == ["mosscap: stopped. Finished work is kept; run again to resume."]


def test_the_version_is_that_of_the_changelog_and_the_card(finished):
    number = version("mosscap")
    assert subprocess.check_output([*MOSSCAP, "--version"], text=True) == f"mosscap {number}\n"
    assert (REPOSITORY / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1].startswith(number)
    assert f"mosscap {number}" in (finished.export / "README.md").read_text("utf-8")
