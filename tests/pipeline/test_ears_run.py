"""The ears scorer through the commands, on a small generated release."""

import json
import re

import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers import published
from tests.resources.ears.checkpoints import write_release


@pytest.fixture(autouse=True)
def nothing_published(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "REPOSITORY", (tmp_path / "nowhere").as_uri())
    monkeypatch.setattr(published, "user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def ears(tmp_path, monkeypatch):
    monkeypatch.setenv("MOSSCAP_CACHE", str(tmp_path / "cache"))
    folder = write_release(tmp_path / "ears")
    limits = ("quality.min_background_score=0", "quality.min_recording_score=0")
    return "scoring.scorer=ears", f"ears.folder={folder}", *limits


def test_switching_to_it_redoes_the_scores_onward_and_nothing_before(bench, ran, ears):
    [sentences] = bench.column("SELECT count(*) FROM sentence_scores")
    bench.run(*ears)
    assert {"sentence_scores", "baseline_stats", "captions"} <= set(ran)
    assert not {"inspections", "alignments"} & set(ran)
    query = 'SELECT scorer, count(blend), count("Jealousy & Envy") FROM sentence_scores GROUP BY 1'
    assert bench.sql(query) == [("ears", sentences, sentences)]
    assert bench.sql("SELECT scorer, count(*) FROM baseline_stats GROUP BY 1") == [("ears", 99)]
    assert bench.rows()

    (bench.root / "scores.jsonl").write_text(json.dumps({"id": "a", "TEMP": 3.0, "STNC": 4.2}))
    caption = json.loads(bench.mosscap("caption", bench.root / "scores.jsonl").splitlines()[-1])["caption"]
    assert re.fullmatch(r"extremely (assertive|dominant|domineering)", caption)


def test_without_weights_the_run_names_the_model_and_stops(bench, ran, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    before = bench.exported_bytes()
    with pytest.raises(MosscapError, match="laion/humaneness-ears-base-medium"):
        bench.run("scoring.scorer=ears")
    assert not ran and bench.exported_bytes() == before
