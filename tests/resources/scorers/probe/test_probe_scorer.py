import json
import shutil
from dataclasses import replace
from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from mosscap_assets.captioning.gate import GateSettings
from mosscap_assets.captioning.lexicon.intensity import intensity_level
from mosscap_assets.fitting.heads import checks
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.catalog import COLUMN, DIMENSIONS, RANGES, SCORES
from mosscap_resources.scorers.emotion_classes import EMOTION_SPREAD
from mosscap_resources.scorers.probe import scorer
from mosscap_resources.scorers.probe.heads import Head, Heads, read_out
from mosscap_resources.scorers.probe.scorer import ProbeSettings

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
    assert min(figure[name] for name in (*FIVE, "p_child")) >= 0.9
    assert figure["age_years"] >= 0.6
    assert "AGEV" not in figure
    assert (
        not {"librivox", "thorsten", "emodb_2s", "dcase2016", "esc10", "music"}
        & shipped.description.fitted_on.keys()
    )
    assert "CC BY-NC" in shipped.description.note


@pytest.mark.parametrize(
    ("check", "low", "high"),
    [
        (checks.PLAIN_WITH_EMOTION, 0, 0.03),
        (checks.STRONG_RIGHT, 0.85, 1),
        ("With its set left out: ordinary speech given an emotion", 0, 0.03),
        ("With emodb left out: its emotion words that are right", 0.75, 1),
        ("With emodb left out: its emotional takes named", 0.35, 1),
        ("With cremad left out: its emotion words that are right", 0.75, 1),
        ("With banglaser left out: its neutral takes given an emotion", 0, 0.06),
        (checks.GENDER_RIGHT, 0.97, 1),
        ("Children up to ten called a child", 0.6, 1),
        ("Children up to ten taken for adults", 0, 0.1),
        ("Adults called a child", 0, 0.04),
        ("Adults acting an emotion called a child", 0, 0.04),
        ("Adults called young who are", 0.8, 1),
        ("Adult speakers called mature who are", 0.7, 1),
    ],
)
def test_shipped_heads_are_seldom_wrong_on_unseen_speakers(shipped, check, low, high):
    cases, total = shipped.description.checks[check]
    assert total >= 10
    assert low <= cases / total <= high


def test_shipped_baseline_belongs_to_the_shipped_heads(shipped):
    baseline = json.loads(scorer.reference_baseline(ProbeSettings()).read_text("utf-8"))
    assert baseline["scorer"] == scorer.scorer_name(scorer.SHIPPED_HEADS)
    assert baseline["scores"].keys() == {head.name for head in shipped.description.heads} & set(SCORES)
    assert baseline["scores"]["AROU"]["n"] > 2000


def emotion_z(log_odds, **dimensions):
    heads = [head(name, "emotion_class") for name in FIVE] + [head(name, "score") for name in dimensions]
    [values], _ = read_out(heads, np.array([[*log_odds, *dimensions.values()]], float))
    return {name: round(float(values[COLUMN[name]]) / EMOTION_SPREAD, 3) for name in FIVE}


@given(st.lists(st.floats(-800, 800), min_size=5, max_size=5))
def test_two_emotions_are_never_both_salient(log_odds):
    z = np.array(list(emotion_z(log_odds).values()))
    assert np.isfinite(z).all()
    assert (z > GateSettings().min_z).sum() <= 1


def anger_rung(chance, effort, valence=2.2):
    dimensions = dict.fromkeys(("AROU", "TENS", "S_DRAM"), effort) | {"VALN": valence}
    z = emotion_z([np.log(chance / (1 - chance)), -30, -30, -30, -30], **dimensions)["Anger"]
    return (z > (cut := GateSettings().min_z)) * intensity_level(np.array(z), cut)


def test_the_chance_says_whether_to_name_an_emotion_and_the_performance_how_strongly():
    assert anger_rung(0.5, 4.5) == 0
    for chance in (0.6, 0.999):
        assert [anger_rung(chance, effort) for effort in (2.2, 3, 3.5, 4.2)] == [1, 2, 3, 4]


def test_cold_anger_is_not_mild():
    assert anger_rung(0.9, 2.2, valence=1.2) == 2


@pytest.mark.parametrize(
    ("name", "valence", "named"),
    [("Anger", 1.0, True), ("Anger", 3.6, False), ("Elation", 3.2, True), ("Elation", 1.0, False)],
)
def test_valence_overrules_even_a_sure_emotion(name, valence, named):
    assert (emotion_z([9 if each == name else -9 for each in FIVE], VALN=valence)[name] > 1.5) == named


def test_only_a_whisper_tops_the_whisper_scale_and_its_gender_is_not_stated():
    heads = [head("S_WHIS", "score"), head("whisper", "whisper"), head("p_male", "gender")]
    values, voice = read_out(heads, np.array([[6.0, -9, 9], [2.0, 9, 9]]))
    assert values[0, COLUMN["S_WHIS"]] < 4.5 < 5.9 < values[1, COLUMN["S_WHIS"]]
    assert voice["p_male"][1] < 0.9 < voice["p_male"][0]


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
    assert together.extras["p_male"][1] == alone.extras["p_male"][0] > 0.9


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


@pytest.mark.models
def test_children_never_fitted_on_are_told_from_the_women_of_their_corpus(probe, shared_data):
    rows = map(json.loads, (shared_data / "voices/manifest.jsonl").read_text("utf-8").splitlines())
    unseen = {
        r["speaker"]: r for r in rows if r["set"] == "speechocean" and r["speaker"][-1] in "05"
    }.values()
    children = [row for row in unseen if row["age"] <= 10]
    women = [row for row in unseen if row["age"] >= 18 and row["gender"] == "female"]
    of_children, of_women = (
        probe.score([load_audio(shared_data / "voices" / row["audio"]) for row in group]).extras["p_child"]
        for group in (children, women)
    )
    assert (of_children > 0.5).mean() >= 0.6
    assert (of_women > 0.5).mean() <= 0.1
