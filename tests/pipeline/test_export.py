import os
import shutil
import time

import polars as pl
import pytest
import soundfile

from mosscap_assets.project import Project
from mosscap_assets.stages import training_prompts as stage
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.training_prompts.export import audio, ledger
from mosscap_resources.errors import MosscapError
from tests.pipeline.workbench import write_speech


def test_stale_clips_go_and_the_users_files_stay(bench):
    clip = max(bench.export.rglob("*.flac"), key=lambda path: soundfile.info(path).duration)
    own = [bench.export / "train_with_codes.jsonl", clip.with_name("mine.flac")]
    for path in own:
        path.write_text("mine")
    bench.run("captions.max_clip_s=9")
    assert set(bench.export.rglob("*.flac")) == {
        own[1],
        *(bench.export / row["audio"] for row in bench.rows()),
    }
    assert not clip.exists() and [path.read_text() for path in own] == ["mine", "mine"]


def test_a_file_that_mosscap_did_not_write_is_not_replaced(bench):
    (bench.export / "validation.jsonl").write_text("mine")
    with pytest.raises(MosscapError, match=r"validation\.jsonl was not written by mosscap"):
        bench.run("export.validation_share=0.5")
    assert (bench.export / "validation.jsonl").read_text() == "mine"


def test_a_deleted_clip_or_export_comes_back(bench):
    before = bench.exported_bytes()
    next(bench.export.rglob("*.flac")).unlink()
    bench.run()
    assert bench.exported_bytes() == before
    shutil.rmtree(bench.export)
    bench.run()
    assert bench.exported_bytes() == before


def test_a_row_that_breaks_the_contract_blocks_the_export(bench, monkeypatch):
    before, render = bench.exported_bytes(), stage.prompt_rows
    monkeypatch.setattr(
        stage, "prompt_rows", lambda *a: render(*a).with_columns(pl.col("text") + " <|audio|>")
    )
    with pytest.raises(MosscapError, match="every_prompt_meets_the_contract"):
        bench.run("augment.seed=5")
    assert bench.exported_bytes() == before


def write(bench):
    """The export alone, without the seconds that Dagster takes."""
    return stage.TRAINING_PROMPTS.output.write(GRAPH.lineage(Project.open(bench.project)))


def is_current(bench):
    return stage.TRAINING_PROMPTS.output.is_current(GRAPH.lineage(Project.open(bench.project)))


DAMAGE = {
    "cut short": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "overwritten": lambda data: data[:-40] + bytes(40),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_any_damaged_file_is_noticed_and_repaired(bench, damage):
    before = bench.exported_bytes()
    for name in sorted(before.keys() - {ledger.LEDGER, "README.md" if damage == "overwritten" else ""}):
        time.sleep(0.01)  # a tick of the file system's clock
        (bench.export / name).write_bytes(DAMAGE[damage](before[name]))
        assert not is_current(bench), name
        assert write(bench)["clips_cut"] == name.endswith(".flac")
        assert bench.exported_bytes() == before and is_current(bench)


def test_plan_and_run_see_a_file_of_rows_cut_short(bench):
    rows = bench.rows()
    (bench.export / "train.jsonl").write_text((bench.export / "train.jsonl").read_text().splitlines()[0])
    assert "the export" in bench.mosscap("plan")
    assert "Nothing to do" not in bench.run() and bench.rows() == rows


def test_an_idle_run_reads_no_clip_and_a_copy_with_new_times_is_read_once(bench, monkeypatch):
    read, digest = [], ledger.file_digest
    monkeypatch.setattr(ledger, "file_digest", lambda path: read.append(path.suffix) or digest(path))
    assert is_current(bench) and ".flac" not in read
    os.utime(bench.export / ledger.LEDGER, (0, 1))
    assert is_current(bench) and is_current(bench)
    assert read.count(".flac") == len(bench.rows())


def test_a_stopped_export_goes_on_from_the_clips_that_it_cut(bench, monkeypatch):
    before, whole_frames, cut = bench.exported_bytes(), audio._whole_frames, []
    shutil.rmtree(bench.export)

    def full_after_one(*arguments):
        cut.append(arguments)
        if cut[0] is not arguments:
            raise OSError("No space left on device")
        return whole_frames(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(audio, "_whole_frames", full_after_one)
        write(bench)
    assert not is_current(bench)
    assert write(bench)["clips_cut"] == len(list(bench.export.rglob("*.flac"))) - 1
    assert bench.exported_bytes() == before


def test_a_readme_that_the_user_edited_is_kept_and_the_card_goes_beside_it(bench):
    readme, beside = bench.export / "README.md", bench.export / "README.mosscap.md"
    card = readme.read_text("utf-8")
    readme.write_text(card + "Thanks to my choir.")
    for _ in range(2):
        write(bench)
        assert readme.read_text("utf-8").endswith("my choir.") and beside.read_text("utf-8") == card
        assert is_current(bench)
        (bench.export / "train.jsonl").unlink()
    write(bench)
    readme.unlink()
    write(bench)
    assert readme.read_text("utf-8") == card and not beside.exists()


def test_a_split_by_speaker_says_when_named_and_detected_voices_may_be_one_person(bench):
    for number, gain in enumerate((0.4, 0.6)):
        write_speech(bench.audio / "en" / f"named{number}.wav", gain=gain)
    split = ("export.validation_share=0.3", "export.split=by_speaker", "inputs.copies=ignore")
    (bench.audio / "en" / "all.csv").write_text(
        "audio,speaker\nnamed0,a\nnamed1,b\nsynthetic_workshop,c\nsynthetic_lighthouse,d\n"
    )
    assert "on both sides" not in bench.run(*split)
    bench.edit("audio/en/all.csv", "synthetic_workshop,c\n", "")
    assert "one person can be on both sides" in bench.run()
