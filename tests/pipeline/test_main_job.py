import json
import math
import re
import subprocess
import sys
from collections import Counter

import duckdb
import pytest
import soundfile

from mosscap_assets.training_prompts.contract import check_file
from mosscap_assets.training_prompts.stored_clips import StoredClips
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.database import named_queries
from mosscap_resources.upgrades.lexicon import RELEASED
from tests.pipeline.workbench import Workbench, write_speech

VIEWS = {
    "raw_audio": "recording_id source language duration_s",
    "alignments": "sentence_id recording_id start_s end_s text speaker pause_after_s",
    "sentence_scores": "sentence_id AROU Anger genuineness blend",
    "baseline_stats": "baseline score median spread n",
    "gated_emotions": "sentence_id emotion z decision",
    "captions": "sentence_id clip_id caption",
    "training_prompts": "id clip_id audio instruction text tokens language",
    "rejections": "stage source sentence_id reason",
}


@pytest.mark.models
def test_the_sample_becomes_rows_that_the_trainer_accepts(real):
    rows = real.rows()
    assert "repair an old wooden chair" in " ".join(row["text"] for row in rows)
    assert "whisper" in real.column("SELECT caption FROM captions WHERE text = 'Nobody came.'")[0]
    assert {row["language"] for row in rows} == {"English"}
    report = check_file(real.export / "train.jsonl")
    assert (report.rows, report.problems) == (len(rows), [])
    assert StoredClips(real.project).row(0, variant=0)["text"] == rows[0]["text"]


def test_clips_keep_the_source_rate_and_are_whole_frames(finished):
    clips = finished.sql("SELECT DISTINCT audio, c.tokens FROM training_prompts JOIN clips c USING (clip_id)")
    assert clips
    for audio, tokens in clips:
        info = soundfile.info(finished.export / audio)
        assert (info.samplerate, info.frames) == (22050, math.ceil(tokens * 22050 / 12.5))


def test_the_database_has_the_fixed_names_from_any_folder_and_after_a_move(bench, monkeypatch):
    moved = bench.root.rename(bench.root.with_name("moved [2]")) / "project"
    monkeypatch.chdir("/")
    with duckdb.connect(moved / "mosscap.duckdb", read_only=True) as client:
        for view, columns in VIEWS.items():
            assert set(columns.split()) <= set(client.view(view).columns)
        assert client.execute("SELECT count(*) FROM raw_audio").fetchone() == (2,)
        assert client.execute("SELECT count(*) FROM z_scores").fetchone() == (10 * 7,)


def test_a_users_own_table_in_the_database_survives_a_move(bench):
    with duckdb.connect(bench.project / "mosscap.duckdb") as client:
        client.execute("CREATE TABLE notes AS SELECT 42")
    moved = Workbench(bench.root.rename(bench.root.with_name("elsewhere")))
    moved.run()
    with duckdb.connect(moved.project / "mosscap.duckdb") as client:
        assert client.sql("FROM notes").fetchall() == [(42,)]


def test_each_named_query_gives_its_figures(bench):
    bench.run("quality.max_syllables_per_s=4.5", "gate.mode=median")
    found = {
        name: json.loads(bench.mosscap("sql", name, "--json"))
        for name in named_queries()
        if name != "z_scores"
    }
    [rejected] = found.pop("rejected")
    kept = bench.column("SELECT count(*) FROM captions")[0]
    assert (rejected["reason"], rejected["sentences"]) == ("speaking_rate", 10 - kept)
    dropped = {(row["text"], row["emotion"], row["reason"]) for row in found.pop("gate_dropped")}
    assert dropped == {("They were all safe.", "Sadness", "far_below_median")}
    by_emotion = {row["emotion"]: row["sentences"] for row in found.pop("quality_by_emotion")}
    assert by_emotion == {"Sadness": 1, "Anger": 4, "(none)": 5}
    captions = dict(bench.sql("SELECT sentence_id, phrases FROM captions WHERE caption IS NOT NULL"))
    phrases = Counter(phrase for each in captions.values() for phrase in each)
    assert phrases and {row["phrase"]: row["sentences"] for row in found.pop("phrases")} == phrases
    expressive = found.pop("most_expressive")
    assert {row["sentence_id"] for row in expressive} == set(captions)
    assert expressive[0]["top_z"] > expressive[-1]["top_z"]
    by_view = bench.sql("""
        SELECT sentence_id, round(max(abs(z)), 2) FROM z_scores JOIN captions USING (sentence_id)
        WHERE caption IS NOT NULL AND score NOT IN ('RCQL', 'BKGN', 'EXPL', 'GEND', 'AGEV', 'REGS')
        GROUP BY 1 ORDER BY sum(z ** 4) DESC, 1
    """)
    assert [(row["sentence_id"], row["top_z"]) for row in expressive] == by_view
    assert sum(row["clips"] for row in found.pop("hours")) == len(bench.rows())
    assert not found


def test_the_summary_counts_the_emotions(bench):
    counts = {
        mode: re.search(r"Emotions: (\d+) written .*, (\d+) dropped", bench.run(f"gate.mode={mode}")).groups()
        for mode in ("median", "off")
    }
    written, dropped = map(int, counts["median"])
    assert written and dropped and counts["off"] == (str(written + dropped), "0")


def test_an_earlier_lexicon_is_updated_on_request(bench):
    earlier = RELEASED[-1].read_text("utf-8").replace('"furious"', '"fuming"')
    (bench.project / "lexicon.toml").write_text(earlier, "utf-8")
    assert "mosscap update-lexicon" in bench.run()
    bench.mosscap("update-lexicon")
    assert (bench.project / "lexicon.old-1.toml").read_text("utf-8") == earlier
    assert all(word in (bench.project / "lexicon.toml").read_text("utf-8") for word in ("fuming", "shouting"))
    assert "update-lexicon" not in bench.run() and "Nothing to do" in bench.mosscap("update-lexicon")


def test_sql_and_explain_agree_on_a_sentences_z(bench):
    bench.run("captions.min_z=0", "captions.split=false")
    [sentence] = bench.column("SELECT min(sentence_id) FROM captions WHERE caption IS NOT NULL")
    scores = json.loads(bench.mosscap("sql", "z_scores", sentence, "--json"))
    inline = bench.mosscap("explain", sentence).split("Inline:")[1].split("\n\n")[0]
    assert any(
        f"{row['score']}) {row['value']:.2f}" in inline and f"z {row['z']:+.2f}" in inline for row in scores
    )


def test_hours_add_up_to_the_export(finished):
    hours = json.loads(finished.mosscap("sql", "hours", "--json"))
    seconds = sum(soundfile.info(clip).duration for clip in finished.export.rglob("*.flac"))
    assert sum(row["hours"] for row in hours) * 3600 == pytest.approx(seconds, abs=0.5)


@pytest.mark.models
def test_bad_files_are_named_and_set_aside_and_copies_are_not_exported_twice(tmp_path):
    bench = Workbench(tmp_path, real_models=True)
    good = write_speech(bench.audio / "x" / "take.wav")
    write_speech(bench.audio / "y" / "take.wav", "lighthouse")
    (bench.audio / "y" / "copy.WAV").write_bytes(good.read_bytes())
    (bench.audio / "notes.wav").write_text("not audio")
    soundfile.write(bench.audio / "blip.wav", [0.1] * 400, 16000)
    soundfile.write(bench.audio / "silence.wav", [0.0] * 48000, 16000)
    before = {path: path.read_bytes() for path in bench.audio.rglob("*.*")}

    output = bench.mosscap("run", bench.audio)

    aside = dict(bench.sql("SELECT parse_filename(source), reason FROM rejections WHERE sentence_id IS NULL"))
    assert set(aside) == {"copy.WAV", "notes.wav", "blip.wav", "silence.wav"}
    assert (aside["copy.WAV"], aside["silence.wav"]) == ("duplicate", "no_speech")
    assert all(name in output for name in aside) and "6 inputs" in output
    assert len(bench.rows()) == 2
    assert {path: path.read_bytes() for path in bench.audio.rglob("*.*")} == before


@pytest.mark.parametrize("language", [pytest.param([], marks=pytest.mark.models), ["--language", "en"]])
def test_a_run_that_exports_nothing_fails(tmp_path, language):
    soundfile.write(tmp_path / "silence.wav", [0.0] * 48000, 16000)
    with pytest.raises(MosscapError, match="nothing could be exported"):
        Workbench(tmp_path).mosscap("run", tmp_path / "silence.wav", *language)
    assert not (tmp_path / "project" / "export" / "train.jsonl").exists()


def test_a_missing_folder_is_one_message_and_is_not_remembered(bench):
    settings = (bench.project / "mosscap.toml").read_text()
    process = bench.start("run", bench.root / "nowhere")
    output = process.communicate()[0]
    assert process.returncode == 1 and "nowhere" in output and "Traceback" not in output
    assert (bench.project / "mosscap.toml").read_text() == settings


def test_a_model_that_cannot_be_had_stops_the_run_before_any_work(bench, ran):
    write_speech(bench.audio / "en" / "new.wav")
    with pytest.raises(MosscapError, match="no-models"):
        bench.run(
            "scoring.scorer=laion", f"laion.folder={bench.root / 'no-models'}", "baseline.source=corpus"
        )
    assert not ran


@pytest.mark.parametrize("command", ["--help", "sql", "check", "run"])
def test_light_commands_import_no_model_library_and_no_dagster(finished, command):
    arguments = {
        "--help": [],
        "sql": ["-p", finished.project, "hours"],
        "check": [finished.export / "train.jsonl"],
        "run": ["-p", finished.project],
    }[command]
    line = [sys.executable, "-X", "importtime", "-m", "mosscap_assets.cli", command, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "onnxruntime", "dagster"}
