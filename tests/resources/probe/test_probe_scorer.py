import json
import shutil
from dataclasses import replace
from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import COLUMN, DIMENSIONS, RANGES, SCORES
from mosscap_resources.scorers.probe import scorer
from mosscap_resources.scorers.probe.heads import EMOTION_SPREAD, Head, Heads, read_out
from mosscap_resources.scorers.probe.scorer import ProbeSettings
from mosscap_resources.section import ComputeSettings

FIVE = ("Anger", "Disgust", "Fear", "Elation", "Sadness")


@pytest.fixture(scope="module")
def shipped():
    return Heads.read(scorer.SHIPPED_HEADS)


@pytest.fixture(scope="module")
def probe():
    return scorer.load(ProbeSettings(), ComputeSettings())


def head(name, kind):
    return Head(name=name, kind=kind, metric="AUC", figure=1)


def test_shipped_heads_meet_their_bars(shipped):
    figure = {head.name: head.figure for head in shipped.description.heads}
    dimensions = [figure[name] for name in DIMENSIONS if name in figure]
    assert len(dimensions) >= 45
    assert median(dimensions) >= 0.75
    assert min(*dimensions, figure["genuineness"]) >= 0.6
    assert min(figure[name] for name in FIVE) >= 0.9
    assert "AGEV" not in figure
    assert not {"librivox", "thorsten"} & shipped.description.fitted_on.keys()
    assert "CC BY-NC" in shipped.description.note


def test_shipped_baseline_belongs_to_the_shipped_heads(shipped):
    baseline = json.loads(scorer.reference_baseline(ProbeSettings()).read_text("utf-8"))
    assert baseline["scorer"] == scorer.scorer_name(scorer.SHIPPED_HEADS)
    assert baseline["scores"].keys() == {head.name for head in shipped.description.heads} & set(SCORES)


@given(st.lists(st.floats(-50, 50), min_size=5, max_size=5))
def test_opposite_emotions_are_never_both_salient(log_odds):
    [values], _ = read_out([head(name, "emotion") for name in FIVE], np.array([log_odds]))
    salient = {name for name in FIVE if values[COLUMN[name]] > 1.5 * EMOTION_SPREAD}
    assert "Elation" not in salient or len(salient) == 1


@pytest.mark.parametrize(("chance", "z"), [(0.6, 1.5), (0.8, 2.0)])
def test_an_emotions_z_stands_for_a_chance(chance, z):
    [values], _ = read_out([head("Anger", "emotion")], np.log([[chance / (1 - chance)]]))
    assert values[COLUMN["Anger"]] / EMOTION_SPREAD == pytest.approx(z)


def test_only_a_whisper_tops_the_whisper_scale_and_its_gender_is_not_stated():
    heads = [head("S_WHIS", "score"), head("whisper", "whisper"), head("p_male", "gender")]
    values, p_male = read_out(heads, np.array([[6.0, -9, 9], [2.0, 9, 9]]))
    assert values[0, COLUMN["S_WHIS"]] < 4.5 < 5.9 < values[1, COLUMN["S_WHIS"]]
    assert p_male[1] < 0.9 < p_male[0]


def other_features(heads):
    return replace(heads, description=heads.description.model_copy(update={"features": "v0"}))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path, _: None, "does not exist"),
        (lambda path, _: path.write_text("not tensors"), "not a heads file"),
        (lambda path, _: save_file({"weights": np.zeros(3)}, path), "not a heads file"),
        (lambda path, _: path.write_bytes(scorer.SHIPPED_HEADS.read_bytes()[:-9]), "not a heads file"),
        (lambda path, heads: other_features(heads).save(path), "other features"),
        (lambda path, heads: replace(heads, weights=heads.weights[:, 1:]).save(path), "damaged"),
        (lambda path, heads: replace(heads, weights=heads.weights * np.nan).save(path), "damaged"),
    ],
)
def test_a_wrong_heads_file_is_refused_by_name(tmp_path, shipped, write, cause):
    write(tmp_path / "mine.safetensors", shipped)
    with pytest.raises(MosscapError, match=rf"mine\.safetensors.*{cause}"):
        scorer.prepare(ProbeSettings(heads=str(tmp_path / "mine.safetensors")))


def test_heads_without_their_baseline_say_so(tmp_path):
    copy = shutil.copy(scorer.SHIPPED_HEADS, tmp_path / "mine.safetensors")
    with pytest.raises(MosscapError, match=r"mine\.baseline\.json is missing"):
        scorer.reference_baseline(ProbeSettings(heads=str(copy)))


def test_identity_follows_content_and_precision_only(tmp_path, shipped):
    path = shutil.copy(scorer.SHIPPED_HEADS, tmp_path / "mine.safetensors")
    mine, default = ProbeSettings(heads=str(path)), scorer.identity(ProbeSettings(), ComputeSettings())
    assert scorer.identity(mine, ComputeSettings(threads=3, batch_seconds=5)) == default
    assert scorer.identity(mine, ComputeSettings(precision="float32")) != default
    replace(shipped, weights=shipped.weights * 2).save(path)
    assert scorer.identity(mine, ComputeSettings()) != default


@pytest.mark.models
def test_scores_depend_on_neither_batch_nor_gain(probe, shared_data):
    one, other = (load_audio(shared_data / f"speech/thorsten/{name}.flac") for name in ("angry", "sample03"))
    alone, together = probe.score([one]), probe.score([other, one, one / 64])
    np.testing.assert_array_equal(together.values[1], alone.values[0])
    np.testing.assert_allclose(together.values[2], alone.values[0], atol=0.1)
    assert together.p_male[1] == alone.p_male[0] > 0.9


@pytest.mark.models
def test_odd_waves_get_scores_in_range(probe, shipped):
    noise = np.random.default_rng(0).standard_normal(28 * 16_000).astype(np.float32) / 9
    scored = probe.score([np.zeros(0, np.float32), np.zeros(4800, np.float32), noise[:4800], noise])
    names = {head.name for head in shipped.description.heads}
    for name, values in zip(SCORES, scored.values.T, strict=True):
        low, high = RANGES[name]
        assert ((low <= values) & (values <= high)).all() if name in names else np.isnan(values).all()
    assert probe.score([]).values.shape == (0, len(SCORES))


@pytest.mark.models
def test_a_speaker_never_fitted_on_reads_as_he_speaks(probe, shared_data):
    takes = ("neutral", "whisper", "sleepy", "angry")
    values = probe.score([load_audio(shared_data / f"speech/thorsten/{take}.flac") for take in takes]).values
    assert (values[:, COLUMN["S_WHIS"]] > 5).tolist() == [False, True, False, False]
    assert values[:, COLUMN["Anger"]].argmax() == takes.index("angry")
    assert values[0, [COLUMN[name] for name in FIVE]].max() < EMOTION_SPREAD
