"""The ears scorer through the commands, on a small generated release."""

import json
import re

import pytest
import soundfile

from mosscap_assets.fitting.dataset.examples import project_examples
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers import baseline_download
from mosscap_resources.scorers.base import SoundEvent
from mosscap_resources.scorers.burst_detection import score_sentences
from mosscap_resources.scorers.ears.model import EarsModel
from mosscap_resources.scorers.probe import scorer as probe
from mosscap_resources.scorers.self_check import check_scores, known_speech
from tests.pipeline.test_bursts import RATE, between_two_sentences, left_out
from tests.pipeline.workbench import Workbench
from tests.resources.scorers.ears.checkpoints import write_release


@pytest.fixture(autouse=True)
def nothing_published(tmp_path, monkeypatch):
    monkeypatch.setattr(baseline_download, "REPOSITORY", (tmp_path / "nowhere").as_uri())
    monkeypatch.setattr(baseline_download, "user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def ears(tmp_path, monkeypatch):
    monkeypatch.setenv("MOSSCAP_CACHE", str(tmp_path / "cache"))
    folder = write_release(tmp_path / "ears")
    limits = ("quality.min_background_score=0", "quality.min_recording_score=0")
    return "scoring.scorer=ears", f"ears.folder={folder}", *limits, "scoring.self_check=false"


def test_switching_to_it_redoes_the_scores_onward_and_nothing_before(bench, ran, ears):
    [sentences] = bench.column("SELECT count(*) FROM sentence_scores")
    bench.run(*ears)
    assert {"sentence_scores", "baseline_stats", "captions"} <= set(ran)
    assert not {"inspections", "alignments"} & set(ran)
    query = 'SELECT scorer, count(blend), count("Jealousy & Envy") FROM sentence_scores GROUP BY 1'
    assert bench.sql(query) == [("ears", sentences, sentences)]
    assert bench.sql("SELECT scorer, count(*) FROM baseline_stats GROUP BY 1") == [("ears", 99)]
    assert bench.rows()
    with GRAPH.connect(bench.project) as connection:
        targets = project_examples(connection, bench.project, 100)
    assert [len(target.scores) for target in targets] == [99] * sentences

    (bench.root / "scores.jsonl").write_text(json.dumps({"id": "a", "TEMP": 3.0, "STNC": 4.2}))
    caption = json.loads(bench.mosscap("caption", bench.root / "scores.jsonl").splitlines()[-1])["caption"]
    assert re.fullmatch(r"extremely (assertive|dominant|domineering)", caption)


def test_weights_that_score_known_speech_wrongly_stop_the_run(bench, ran, ears):
    with pytest.raises(MosscapError, match="failed its self-check: it does not tell"):
        bench.run(*ears[:-1])
    assert not ran


@pytest.mark.models
def test_real_weights_pass_the_self_check_and_are_caught_once_scrambled():
    compute, settings = ComputeSettings(), probe.ProbeSettings()
    values = score_sentences(
        "probe", settings, compute, ModelClient.local(compute), known_speech()
    ).scored.values
    scores = json.loads(probe.reference_baseline(settings).read_text())["scores"]
    usual = {name: (each["median"], each["spread"]) for name, each in scores.items()}
    check_scores("probe", values, usual)
    for wrong, message in (
        (values[[2, 3, 0, 1]], "a man"),
        (values[[1, 0, 3, 2]], "fast"),
        (values + 4, "far"),
    ):
        with pytest.raises(MosscapError, match=message):
            check_scores("probe", wrong, usual)


def test_a_burst_between_sentences_becomes_the_note_of_its_class(shared_data, tmp_path, ears, monkeypatch):
    def a_sob_fills_each_gap(self, waves):
        return [[SoundEvent("Quiet Sob", 1.3, len(wave) / RATE - 1.3)] for wave in waves]

    monkeypatch.setattr(EarsModel, "locate", a_sob_fills_each_gap)
    bench = Workbench(tmp_path)
    soundfile.write(tmp_path / "take.wav", between_two_sentences(left_out(shared_data, "cough")), RATE)
    bench.mosscap("run", tmp_path / "take.wav", "--language=en", *(f"--set={each}" for each in ears))
    query = "SELECT left(burst_note, 3), count(*) OVER (PARTITION BY clip_id) FROM stored_captions"
    assert set(bench.sql(f"{query} WHERE rejected IS NULL")) == {(None, 2), ("sob", 2)}


def test_without_weights_the_run_names_the_model_and_stops(bench, ran, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    before = bench.exported_bytes()
    with pytest.raises(MosscapError, match="laion/humaneness-ears-base-medium"):
        bench.run("scoring.scorer=ears")
    assert not ran and bench.exported_bytes() == before
