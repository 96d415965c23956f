"""The export's settings, on a corpus of named speakers in two languages."""

import io
import json
import os
import re
import shutil
import statistics
import sys
from collections import defaultdict
from html import unescape
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt
from pyloudnorm import Meter
from typer.testing import CliRunner

from mosscap_assets.cli.main import app
from mosscap_assets.engine import recording_stage
from mosscap_assets.project import Project
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.stages.training_prompts import TRAINING_PROMPTS
from mosscap_assets.training_prompts.contract import check_file
from mosscap_assets.training_prompts.export import write
from mosscap_assets.training_prompts.export.layout import TRAINER_FIELDS
from mosscap_assets.training_prompts.stored_clips import StoredClips
from mosscap_resources.errors import MosscapError
from tests.pipeline.conftest import toys
from tests.pipeline.workbench import Workbench, sample

ODD = "Bo | <b>x</b> [y](z) *w* `v`"
SECRET = "secret-folder"
TAKES = [
    ("ada/1.wav", "lighthouse", 0.02, "Ada", "en"),
    ("ada/2.wav", "workshop", 1.0, "Ada", "en"),
    ("bo/1.wav", "lighthouse", 0.3, ODD, "en"),
    ("bo/2.wav", "workshop", 0.1, ODD, "en"),
    ("cy.wav", "lighthouse", 0.6, "Cy", "hr"),
]
EVERYTHING = ("export.validation_share=0.3", "export.reference_share=1", "augment.variants=2")


def write_corpus(folder, takes):
    for name, text, gain, _, _ in takes:
        wave, rate = sample(text)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, wave * gain, rate)
    rows = [{"audio": name, "speaker": who, "language": code} for name, _, _, who, code in takes]
    rows.append({"audio": str(folder / "gone.wav")})
    (folder / "list.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "list.jsonl"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Takes the place of the usual one under `bench`."""
    made = Workbench(tmp_path_factory.mktemp(SECRET))
    with toys():
        made.mosscap("run", write_corpus(made.audio, TAKES), "--set=captions.max_clip_s=7")
    return made


def export(bench, *settings):
    """For settings that change no stored row, without the seconds that Dagster takes."""
    settings_file().save(bench.project, settings_file().parse(settings))
    return TRAINING_PROMPTS.output.write(GRAPH.lineage(Project.open(bench.project)))


def heard(bench, row):
    wave, rate = soundfile.read(bench.export / row["audio"])
    return Meter(rate).integrated_loudness(wave), 10 * np.log10(np.mean(wave**2))


def levels_by_source(bench):
    """The clips' LUFS and RMS. Only RMS follows a gain exactly, since LUFS leaves out what is very quiet."""
    levels = defaultdict(list)
    for row in bench.rows():
        levels[row["source"]].append(heard(bench, row))
    return {source: np.array(own).T for source, own in levels.items()}


def test_each_speaker_reaches_the_target_with_one_gain(bench):
    even = levels_by_source(bench)
    export(bench, "export.even_levels=false")
    natural = levels_by_source(bench)
    assert np.ptp([statistics.median(lufs) for lufs, _ in natural.values()]) > 30
    for source, (lufs, rms_db) in even.items():
        assert statistics.median(lufs) == pytest.approx(-29, abs=1)
        assert len(lufs) > 2 and np.ptp(rms_db - natural[source][1]) < 0.05


@pytest.mark.parametrize("lufs", [-29, -23, -10])
def test_the_trainers_own_levelling_keeps_every_difference_and_clips_nothing(bench, lufs):
    def trained_on():
        for row in bench.rows():
            wave, _ = soundfile.read(bench.export / row["audio"])
            level_db = 10 * np.log10(np.mean(wave**2))
            yield row["source"], level_db, np.clip(-20 - level_db, -3, 3), np.abs(wave).max()

    export(bench, "export.even_levels=false")
    natural = list(trained_on())
    export(bench, "export.even_levels=true", f"export.level_lufs={lufs}")
    moved = defaultdict(list)
    for (source, level_db, gain_db, peak), (_, before_db, *_) in zip(trained_on(), natural, strict=True):
        moved[source].append(level_db + gain_db - before_db)
        assert peak * 10 ** (gain_db / 20) < 0.9
    assert all(np.ptp(own) < 0.2 for own in moved.values())
    card = (bench.export / "README.md").read_text("utf-8")
    assert ("for their loudest clips" in card) == (lufs > -29)
    assert ("for their loudest clips: 5 voices" in card) == (lufs == -10)


def test_a_row_says_where_its_audio_came_from(bench):
    export(bench, "export.even_levels=false")
    assert {(row["source"], row["speaker"]) for row in bench.rows()} == {(t[0], t[3]) for t in TAKES}
    for row in bench.rows():
        (clip, rate), (whole, _) = map(
            soundfile.read, (bench.export / row["audio"], bench.audio / row["source"])
        )
        span = whole[round(row["start_s"] * rate) : round(row["end_s"] * rate)]
        assert np.array_equal(clip[200 : len(span) - 200], span[200:-200])
        assert row["duration_s"] == pytest.approx(len(clip) / rate, abs=1e-3)


def test_cloning_rows_and_a_split_that_covers_each_language(bench):
    bench.run(*EVERYTHING)
    sides = {split: bench.rows(f"{split}.jsonl") for split in ("train", "validation")}
    for split, rows in sides.items():
        speakers = {row["audio"]: row["speaker"] for row in rows}
        english = [row for row in rows if row["language"] == "English"]
        assert len({row["speaker"] for row in english}) == 1 and len(english) < len(rows)
        assert all(speakers[row["ref_audio"]] == row["speaker"] for row in english)
        report = check_file(bench.export / f"{split}.jsonl")
        assert not report.problems and "Croatian" in report.note and "English" not in report.note
        fresh = StoredClips(bench.project, split)
        drawn = [fresh.row(index, variant) for index in range(len(fresh)) for variant in range(2)]
        assert json.loads(json.dumps(drawn).replace(f"{bench.export}/", "")) == rows
    card = (bench.export / "README.md").read_text("utf-8")
    assert re.search("Held out in English: .* whole speakers", card)
    assert re.search("Held out in Croatian: 1 of .* clips of recordings .*: cy.wav", card)
    assert "Not among MOSS-TTS's 31 languages: Croatian" in card


@pytest.mark.parametrize(
    ("condition", "sql"),
    [
        ("speaker <> 'Ada' -- asked to go", "speaker <> 'Ada'"),
        ("language = 'en' AND source LIKE 'bo/%'", "speaker LIKE 'Bo%'"),
        (
            "text NOT LIKE '%Nobody%'",
            "clip_id NOT IN (SELECT clip_id FROM captions WHERE text LIKE 'Nobody%')",
        ),
        (
            "AROU IS NOT NULL AND syllables_per_s > 4.2",
            "clip_id NOT IN (SELECT clip_id FROM captions JOIN alignments USING (sentence_id) "
            "WHERE syllables_per_s <= 4.2)",
        ),
        ("clip_id IN (SELECT clip_id FROM training_prompts WHERE language = 'Croatian')", "speaker = 'Cy'"),
    ],
)
def test_a_condition_chooses_clips_and_counts_the_rest(bench, condition, sql):
    everything = {row["id"] for row in bench.rows()}
    if "training_prompts" in condition:  # What the last export left out must have no say.
        export(bench, "export.where=speaker = 'Ada'")
    export(bench, f"export.where={condition}")
    wanted = set(bench.column(f"SELECT clip_id || '-0' FROM clips WHERE {sql}"))
    assert (
        {row["id"] for row in bench.rows()} == wanted == set(bench.column("SELECT id FROM training_prompts"))
    )
    assert len(list(bench.export.rglob("*.flac"))) == len(wanted) < len(everything)
    assert (
        f"Left out by export.where: {len(everything - wanted)} clip"
        in (bench.export / "README.md").read_text()
    )


@pytest.mark.parametrize("condition", ["speakr = 'Ada'", "1 = 1; DROP VIEW clips", "speaker", "count(*) > 1"])
def test_a_condition_that_cannot_work_is_refused_and_not_saved(bench, condition):
    before = bench.exported_bytes(), (bench.project / "mosscap.toml").read_text("utf-8")
    with pytest.raises(MosscapError, match=r"export\.where"):
        bench.run(f"export.where={condition}")
    assert (bench.exported_bytes(), (bench.project / "mosscap.toml").read_text("utf-8")) == before


def test_a_condition_that_nothing_meets_leaves_the_export_alone(bench):
    before = bench.exported_bytes()
    with pytest.raises(MosscapError, match="no clip meets it"):
        export(bench, "export.where=language = 'English'")
    assert bench.exported_bytes() == before


def test_each_setting_redoes_training_prompts_alone(bench):
    settings = (
        *("reference_share=0.5", "even_levels=false", "level_lufs=-20", "validation_share=0.2"),
        *("split=within_speakers", "where=snr_db > 1", "max_speaker_hours=1", "rare_emotion_factor=3"),
        *("notation=script", "license=mit"),
    )
    for setting in settings:
        planned = bench.mosscap("plan", f"--set=export.{setting}")
        assert {stage.name for stage in GRAPH.stages if stage.name in planned} == {"training_prompts"}, (
            setting
        )


def test_the_script_notation_a_cap_and_rare_emotions_need_no_other_stage_and_no_audio(bench, ran):
    clips = {path: path.stat().st_mtime_ns for path in bench.export.rglob("*.flac")}
    bench.run("export.notation=script", "export.max_speaker_hours=0.006", "export.rare_emotion_factor=3")
    assert set(ran) == {"training_prompts"} and not check_file(bench.export / "train.jsonl").problems
    assert {(path, path.stat().st_mtime_ns) for path in bench.export.rglob("*.flac")} < clips.items()
    assert all(row["instruction"].startswith("GENERAL: ") for row in bench.rows())
    seconds = bench.column(
        "SELECT sum(tokens) / 12.5 FROM clips SEMI JOIN training_prompts USING (clip_id) GROUP BY speaker"
    )
    assert len(seconds) == 3 and all(14 < each <= 21.6 for each in seconds)


def test_the_card_is_valid_counts_what_is_there_and_keeps_text_as_text(bench, monkeypatch):
    monkeypatch.setattr("mosscap_assets.training_prompts.export.card.LEARNABLE_CLIPS", 1)
    export(bench, "export.license=cc-by-4.0", "export.credit=<script>x</script>\n# www.example.com")
    card = DatasetCard((bench.export / "README.md").read_text("utf-8"))
    assert (card.data.language, card.data.license) == (["en", "hr"], "cc-by-4.0")
    html = MarkdownIt("commonmark").enable("table").render(card.text)
    assert f"<td>{ODD.replace('<', '&lt;').replace('>', '&gt;')}</td>" in html
    assert not re.search("<(script|b|a|em)[ >]", html) and html.count("<h1>") == 1
    assert "model-labelled" in html and "<td>missing_audio</td>" in html
    counts = re.findall(r"^\| (.+?) \| ([1-9]\d*) \| \d+ \| \d+ \|$", card.text, re.MULTILINE)
    captions = [each for row in bench.rows() for each in re.findall(r"\((.*?)\)", row["text"])]
    written = ", ".join(captions).split(", ")
    assert {phrase: int(count) for phrase, count in counts} == {each: written.count(each) for each in written}


def test_the_card_opens_with_a_row_and_the_licence_and_folds_its_long_tables(bench):
    text = DatasetCard((bench.export / "README.md").read_text("utf-8")).text
    opening = MarkdownIt("commonmark").enable("table").render(text.partition("\n## ")[0])
    assert "licence is unknown" in opening and any(row["text"] in unescape(opening) for row in bench.rows())
    unfolded = re.sub(r"(?s)<details>.*?</details>", "", text)
    assert len(unfolded.splitlines()) < 70 and "top_k" in text and "top_k" not in unfolded


def test_the_blind_audit_goes_on_the_card(bench):
    assert "No listener has checked" in (bench.export / "README.md").read_text("utf-8")
    said = bench.sql("SELECT sentence_id, unnest(concepts) FROM sentences ORDER BY ALL LIMIT 4")
    answers = [
        {"sentence_id": sentence_id, "concept": concept, "decoy": "Fear", "chose": chose}
        for (sentence_id, concept), chose in zip(said, ("ours", "ours", "ours", "decoy"), strict=True)
    ]
    (bench.project / "audit.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    export(bench)
    assert "| all | 4 | 3 | 0 | 75% | 30% to 95% |" in (bench.export / "README.md").read_text("utf-8")


def test_no_file_names_a_folder_of_the_users(bench):
    shutil.copy(Path(__file__).parents[1] / "toys" / "baseline.json", bench.project / f"{SECRET}.json")
    bench.run(
        f"baseline.source={bench.project / SECRET}.json",
        f"asr.whisper_model={bench.project / SECRET}",
        f"export.where=path NOT LIKE '/{SECRET}/%'",
        "export.parquet=true",
    )
    for name, data in bench.exported_bytes().items():
        assert not re.search(f"{SECRET}|{bench.root.parent.name}|project/".encode(), data), name


@pytest.mark.parametrize("parquet", ["false", "true"])
def test_datasets_opens_the_published_folder_with_its_splits_and_audio(bench, tmp_path, monkeypatch, parquet):
    import datasets

    if not datasets.config.TORCHCODEC_AVAILABLE:
        # datasets imports it to list audio files, though nothing is decoded here.
        for module in ("torchcodec", "torchcodec.encoders"):
            monkeypatch.setitem(sys.modules, module, Mock())
    export(bench, *EVERYTHING[:2], f"export.parquet={parquet}")
    published = shutil.copytree(bench.export, tmp_path / "published")
    loaded = datasets.load_dataset(str(published), cache_dir=tmp_path / "cache")
    assert list(loaded) == ["train", "validation"]
    for split, rows in loaded.items():
        for field in ("audio", "ref_audio"):
            assert isinstance(rows.features[field], datasets.Audio)
            rows = rows.cast_column(field, datasets.Audio(decode=False))
        for row, line in zip(rows, bench.rows(f"{split}.jsonl"), strict=True):
            assert {key for key, value in row.items() if value is not None} == line.keys()
            for key, value in line.items():
                if key.endswith("audio"):
                    data = row[key]["bytes"] or Path(row[key]["path"]).read_bytes()
                    assert data == (bench.export / value).read_bytes() and soundfile.info(io.BytesIO(data))
                else:
                    assert row[key] == value


@pytest.mark.parametrize("batches_for_a_process", [1, 1000], ids=["processes", "threads"])
def test_batches_side_by_side_give_the_bytes_of_one(bench, tmp_path, monkeypatch, batches_for_a_process):
    monkeypatch.setattr(recording_stage, "BATCHES_FOR_A_PROCESS", batches_for_a_process)
    other = bench.copy_to(tmp_path / "other")
    bench.run(*EVERYTHING, "captions.min_z=0.5", "compute.threads=1")
    monkeypatch.setattr(recording_stage, "BATCH_SECONDS", 1)
    monkeypatch.setattr(write, "ROWS_AT_ONCE", 3)
    other.run(*EVERYTHING, "captions.min_z=0.5", "compute.threads=2")
    assert len(list(other.project.glob("store/parts/captions/*"))) > len(TAKES) / 2
    texts = [
        {k: v for k, v in each.exported_bytes().items() if k.endswith(".jsonl")} for each in (bench, other)
    ]
    assert texts[0] == texts[1] and len(other.rows()) > 3


def test_the_files_hold_the_views_rows_however_they_are_batched(bench, monkeypatch):
    monkeypatch.setattr(write, "ROWS_AT_ONCE", 3)
    bench.run(*EVERYTHING, "export.max_speaker_hours=0.008", "export.rare_emotion_factor=2")
    with GRAPH.connect(bench.project) as connection:
        view = connection.sql("FROM training_prompts ORDER BY id").pl()
        assert connection.view("stored_training_prompts").shape[0] > view.height
    for split in ("train", "validation"):
        wanted = view.filter(split=split).select(TRAINER_FIELDS).to_dicts()
        lines = (bench.export / f"{split}.jsonl").read_text("utf-8").splitlines()
        assert wanted and [{f: json.loads(line).get(f) for f in TRAINER_FIELDS} for line in lines] == wanted
    assert view["ref_audio"].n_unique() > 2


def test_another_folder_order_process_and_thread_count_give_the_same_bytes(bench, tmp_path):
    settings = (*EVERYTHING, "export.max_speaker_hours=0.008", "export.rare_emotion_factor=2")
    bench.run(*settings, "compute.threads=1")
    other = Workbench(tmp_path / "other")
    manifest = write_corpus(tmp_path / "elsewhere", TAKES[::-1])
    given = (*settings, "captions.max_clip_s=7", "compute.threads=3", "workers.shard_minutes=0.2")
    run = other.start(
        "run", manifest, *(f"--set={each}" for each in given), env=os.environ | {"PYTHONHASHSEED": "12345"}
    )
    output = run.communicate()[0]
    assert other.exported_bytes() == bench.exported_bytes(), output


def test_each_of_laions_models_gets_the_rows_that_it_expects(bench):
    bench.run("export.notation=sft3")
    assert all(row["instruction"].endswith("SCRIPT:\n" + row["text"]) for row in bench.rows())
    assert CliRunner().invoke(app, ["check", str(bench.export / "train.jsonl")]).exit_code == 0
    bench.run("export.notation=script", "export.reference_share=1", "captions.max_clip_s=8")
    lengths = {row["audio"]: row["duration_s"] for row in bench.rows()}
    used = [lengths[row["ref_audio"]] for row in bench.rows() if "ref_audio" in row]
    assert used and min(used) >= 5 > min(lengths.values())
