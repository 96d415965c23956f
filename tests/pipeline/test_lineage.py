"""Each kind of edit redoes exactly what follows it, judged by what was really computed."""

import os
import shutil

import pytest

from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import Request
from mosscap_resources.store.store import Store
from tests.pipeline.workbench import write_speech
from tests.resources.scorers.laion.checkpoints import write_checkpoints

CAPTIONS_ON = {"captions", "training_prompts"}
GATE_ON = {"gated_emotions", *CAPTIONS_ON}
BASELINE_ON = {"baseline_stats", *GATE_ON}
PER_RECORDING = {"alignments", "sentence_scores", *GATE_ON}
CORPUS = ("baseline.source=corpus", "baseline.min_group_size=2")
NO_SCORE_LIMITS = ("quality.min_background_score=0", "quality.min_recording_score=0")


def planned(bench, *settings):
    lines = bench.mosscap("plan", *(f"--set={setting}" for setting in settings)).splitlines()
    return {line.split()[0] for line in lines} & {stage.name for stage in GRAPH.stages}


def run_count(bench):
    with open_instance(Project.open(bench.project)) as instance:
        return instance.get_runs_count()


def add_german(bench):
    # The ASR hears the same whatever it is told, so the folder's name is enough.
    write_speech(bench.audio / "de" / "a.wav", seconds=8.5)


@pytest.mark.history
def test_nothing_or_a_timestamp_redoes_nothing(bench, ran):
    runs = run_count(bench)
    for path in (bench.audio / "en").iterdir():
        os.utime(path, (1, 1))
    bench.edit("lexicon.toml", "\n", "\n# a comment\n")
    assert planned(bench) == set()
    assert "Nothing to do" in bench.run()
    assert not ran and run_count(bench) == runs


@pytest.mark.parametrize(
    ("settings", "redone"),
    [
        (["augment.seed=7"], {"training_prompts"}),
        (["captions.top_k=1"], CAPTIONS_ON),
        (["captions.template=narration"], CAPTIONS_ON),
        (["quality.min_confidence=0.01"], CAPTIONS_ON),
        (["gate.mode=soft"], GATE_ON),
        (CORPUS, BASELINE_ON),
    ],
)
def test_a_setting_redoes_what_follows_it_and_reuses_the_clips(bench, ran, settings, redone):
    clips = {clip: clip.stat().st_ino for clip in bench.export.rglob("*.flac")}
    assert planned(bench, *settings) == redone
    assert planned(bench) == set()
    bench.run(*settings)
    assert set(ran) == redone
    assert {clip: clip.stat().st_ino for clip in bench.export.rglob("*.flac")} == clips
    assert planned(bench) == set()


def test_an_export_setting_only_rewrites_the_export(bench, ran):
    assert planned(bench, "export.per_language=false") == {"training_prompts"}
    bench.run("export.per_language=false")
    assert not ran
    assert not (bench.export / "train.en.jsonl").exists()


def test_the_lexicon_redoes_captions_onward_and_the_plan_says_why(bench, ran):
    bench.reword_lexicon()
    assert "the lexicon changed" in bench.mosscap("plan")
    assert "gate.mode changed from 'delivery' to 'hard'" in bench.mosscap("plan", "--set=gate.mode=hard")
    bench.run()
    assert set(ran) == CAPTIONS_ON


def test_a_file_added_changed_or_removed_redoes_only_its_rows(bench, ran):
    before = bench.exported_bytes()
    for gain in (1.0, 0.9):
        path = write_speech(bench.audio / "en" / "new.wav", gain=gain)
        ran.clear()
        bench.run()
        new = set(bench.column("SELECT recording_id FROM raw_audio WHERE source = ?", str(path)))
        assert {stage: ids for stage, ids in ran.items() if stage != "baseline_stats"} == dict.fromkeys(
            PER_RECORDING, new
        )
        assert bench.column("SELECT count(DISTINCT recording_id) FROM alignments") == [3]
    path.unlink()
    ran.clear()
    bench.run()
    assert not ran
    assert bench.exported_bytes() == before


def test_a_corpus_baseline_that_moves_recaptions_the_others_without_a_model(bench, ran):
    bench.run(*CORPUS)
    write_speech(bench.audio / "en" / "new.wav")
    ran.clear()
    bench.run()
    assert (len(ran["sentence_scores"]), len(ran["captions"])) == (1, 3)


def test_a_renamed_file_changes_its_path_only(bench, ran):
    clips = {clip: clip.stat().st_ino for clip in bench.export.rglob("*.flac")}
    (bench.audio / "en" / "synthetic_workshop.ogg").rename(bench.audio / "en" / "a.ogg")
    assert planned(bench) == {"raw_audio"}
    bench.run()
    assert not ran and {clip: clip.stat().st_ino for clip in bench.export.rglob("*.flac")} == clips
    assert "en/a.ogg" in {row["source"] for row in bench.rows()}
    assert "a.ogg" in bench.column("SELECT parse_filename(source) FROM raw_audio")


def test_another_scorer_redoes_scores_onward_and_going_back_needs_no_model_until_clean(bench, ran):
    before, sentences = bench.exported_bytes(card=False), bench.column("SELECT count(*) FROM sentence_scores")
    write_checkpoints(bench.root / "models")
    laion = (
        "scoring.scorer=laion",
        "scoring.self_check=false",
        f"laion.folder={bench.root / 'models'}",
        *CORPUS,
        *NO_SCORE_LIMITS,
    )

    bench.run(*laion)
    assert set(ran) == {"sentence_scores", *BASELINE_ON}
    assert bench.sql("SELECT scorer, count(*), count(blend) FROM sentence_scores GROUP BY 1") == [
        ("laion", *sentences * 2)
    ]

    ran.clear()
    bench.run("scoring.scorer=toy", "baseline.source=reference")
    assert set(ran) == BASELINE_ON and bench.exported_bytes(card=False) == before

    bench.mosscap("clean", "--yes")
    assert planned(bench) == set()
    bench.run(*laion)
    assert len(ran["sentence_scores"]) == 2


def test_a_scorer_brings_its_own_settings_scores_and_baseline(bench, ran):
    assert "[toy]\n# What every sentence scores on WARM." in (bench.project / "mosscap.toml").read_text()
    assert planned(bench, "probe.heads=elsewhere.safetensors") == set()
    bench.run("toy.warmth=6", "augment.enabled=false")
    assert set(ran) == {"sentence_scores", *BASELINE_ON}
    assert bench.sql("SELECT DISTINCT scorer, WARM, blend FROM sentence_scores") == [("toy", 6, None)]
    assert bench.sql("SELECT scorer, median FROM baseline_stats WHERE score = 'WARM'") == [("toy", 3)]
    warm = Project.open(bench.project).lexicon.words.dimensions["WARM"].high
    assert {any(word in row["instruction"] for word in warm) for row in bench.rows()} == {True}


def test_going_back_to_an_earlier_asr_model_needs_no_model(bench, ran):
    before = bench.exported_bytes()
    bench.run("asr.model=toy/shouting")
    assert len(ran["alignments"]) == 2 and "FERRY" in (bench.export / "train.jsonl").read_text()
    ran.clear()
    bench.run("asr.model=")
    assert set(ran) == GATE_ON and bench.exported_bytes() == before


def test_one_language_runs_alone_and_the_export_stays_whole(bench, ran):
    english = bench.rows()
    add_german(bench)
    bench.mosscap("run", "--only", "German", "--set=augment.seed=3")
    assert set().union(*(ran[stage] for stage in PER_RECORDING)) == set(
        bench.column("SELECT recording_id FROM raw_audio WHERE language = 'de'")
    )
    assert (
        [row for row in bench.rows() if row["language"] == "English"]
        == english
        == bench.rows("train.en.jsonl")
    )
    assert bench.rows("train.de.jsonl")
    assert planned(bench) == {"training_prompts"}


def test_a_per_language_baseline_leaves_english_alone_and_a_corpus_one_needs_it(bench, ran):
    bench.run("baseline.source=language", "baseline.min_group_size=2")
    add_german(bench)
    ran.clear()
    bench.run()
    assert ran["baseline_stats"] == {"de"} and len(ran["captions"]) == 1

    write_speech(bench.audio / "en" / "new.wav")
    with pytest.raises(MosscapError, match="out of date for en"):
        bench.mosscap("run", "--only", "de", "--set=baseline.source=corpus")
    assert Project.open(bench.project).settings.baseline.source == "language"


def test_a_saved_baseline_gives_the_same_captions(bench):
    bench.run(*CORPUS)
    before = bench.exported_bytes(card=False)
    bench.mosscap("save-baseline", bench.root / "saved.json")
    bench.run(f"baseline.source={bench.root / 'saved.json'}")
    assert bench.column("SELECT DISTINCT baseline FROM baseline_stats") == ["file"]
    assert bench.exported_bytes(card=False) == before


def test_a_named_speakers_new_recording_redoes_their_captions_and_nobody_elses(bench, ran):
    def add_take(number, speaker, gender=""):
        write_speech(bench.audio / "en" / f"{number}.wav", gain=1 - number / 10)
        with (bench.audio / "en" / "cast.csv").open("a") as manifest:
            manifest.write("audio,speaker,gender\n" * (number == 0) + f"{number}.wav,{speaker},{gender}\n")

    add_take(0, "Bo")
    add_take(1, "Al")
    bench.run("augment.enabled=false")
    add_take(2, "Bo", "male")
    ran.clear()
    bench.run()
    assert ran["captions"] == set(bench.column("SELECT recording_id FROM raw_audio WHERE speaker = 'Bo'"))
    who = "SELECT speaker, count(*) FROM clips WHERE instruction LIKE 'A man %' GROUP BY 1"
    assert bench.sql(who) == [("Bo", 2)]
    assert bench.sql("SELECT speaker, gender FROM named_speakers ORDER BY 1") == [
        ("Al", None),
        ("Bo", "male"),
    ]


@pytest.mark.models
def test_no_window_is_heard_twice_and_the_result_is_that_of_a_fresh_run(real, tmp_path, monkeypatch):
    bench, asked, run = real.copy_to(tmp_path / "again"), [], Request.run
    settings = ("speakers.count=2", "alignment.split_silence_s=0.8", "alignment.recheck=none")
    words = bench.column("SELECT text FROM sentences WHERE contains(source, 'light') ORDER BY start_s")
    (bench.audio / "en" / "synthetic_lighthouse.txt").write_text(" ".join(words))
    bench.mosscap("clean", "--yes")
    with monkeypatch.context() as patch:
        patch.setattr(Request, "run", lambda request: asked.append(request.model.__name__) or run(request))
        bench.run(*settings)
    assert asked and not {"transcribe", "layer_means"} & set(asked)
    again = bench.exported_bytes()
    shutil.rmtree(bench.project / "store")
    bench.run()
    assert bench.exported_bytes() == again


def test_long_files_are_inspected_in_shards_of_their_own(bench):
    store = Store.of_project(bench.project)
    before = len(store.parts("inspections"))
    for number in range(3):
        (bench.audio / "en" / f"book{number}.mp3").write_bytes(bytes([number + 1]) * 20_000_000)
    assert "Models run on the CPU" in bench.run()
    assert len(store.parts("inspections")) == before + 3
