import io
import shutil

import numpy as np
import polars as pl
import pytest
import soundfile

from mosscap_assets.stages import training_prompts as stage
from mosscap_assets.training_prompts.export.split import validation_recordings, with_people
from mosscap_resources.errors import MosscapError
from tests.pipeline.workbench import Workbench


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


def test_another_process_hash_seed_and_file_order_give_the_same_bytes(finished, tmp_path, monkeypatch):
    other = Workbench(tmp_path)
    other.audio.mkdir(parents=True)
    for name, path in zip("ba", sorted(finished.audio.rglob("*.ogg")), strict=True):
        shutil.copy(path, other.audio / f"{name}.ogg")
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    output = other.start("run", other.audio, "--language=en").communicate()[0]
    assert other.exported_bytes() == finished.exported_bytes(), output


def test_datasets_loads_both_splits_with_their_audio(bench, tmp_path):
    import datasets

    bench.run("export.parquet=true", "export.validation_share=0.5")
    files = {
        split: list(map(str, (bench.export / "parquet").glob(f"{split}-*")))
        for split in ("train", "validation")
    }
    for split, [file] in files.items():
        loaded = datasets.Dataset.from_parquet(str(shutil.copy(file, tmp_path)), cache_dir=tmp_path / "cache")
        assert isinstance(loaded.features["audio"], datasets.Audio)
        rows = list(loaded.cast_column("audio", datasets.Audio(decode=False)))
        assert [row["text"] for row in rows] == [row["text"] for row in bench.rows(f"{split}.jsonl")]
        assert soundfile.info(io.BytesIO(rows[0]["audio"]["bytes"])).duration > 1


def clips_of(*rows):
    return pl.DataFrame(rows, schema=["recording_id", "content_id", "speaker"], orient="row")


def test_validation_shares_no_speaker_and_no_file_even_through_a_third():
    rows = [(f"r{n}", f"f{n // 2}", f"s{(n + 1) // 2 % 400}" if n % 10 else None) for n in range(2000)]
    clips = clips_of(*rows)
    chosen = validation_recordings(clips, 0.1)
    held, rest = (clips.filter(pl.col("recording_id").is_in(chosen) == side) for side in (True, False))
    assert 0.1 <= held.height / clips.height <= 0.15
    for column in ("content_id", "speaker"):
        assert not set(held[column].drop_nulls()) & set(rest[column])
    assert set(validation_recordings(clips.reverse(), 0.1)) == set(chosen)


def episodes(*hosts):
    """Each has its host, who speaks first or second, and a guest of its own."""
    axes = np.eye(len(hosts) + 4).tolist()
    rows = [
        (f"r{n}", f"r{n}", f"voice-{1 + (n + seat) % 2}", axes[person])
        for n, host in enumerate(hosts)
        for seat, person in enumerate((host, 4 + n))
    ]
    voices = pl.DataFrame(rows, schema=["recording_id", "content_id", "speaker", "voiceprint"], orient="row")
    return with_people(voices.drop("voiceprint"), voices)


def test_a_detected_host_stays_on_one_side():
    chosen = validation_recordings(episodes(*[0, 1, 2, 3] * 5), 0.2)
    assert len(chosen) == 5 and len({int(name[1:]) % 4 for name in chosen}) == 1


def test_one_host_throughout_is_split_by_recording_with_a_warning(caplog):
    assert len(validation_recordings(episodes(*[0] * 10), 0.2)) == 2
    assert "on both sides" in caplog.text


def test_one_speaker_cannot_be_split():
    with pytest.raises(MosscapError, match="none can be held out"):
        validation_recordings(clips_of(("a", "a", "lee"), ("b", "b", "lee")), 0.5)
