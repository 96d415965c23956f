"""Fitting, on features with planted signals."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from mosscap_assets.fitting.dataset.examples import Example
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.dataset.segments import SegmentKind
from mosscap_assets.fitting.heads.labels import (
    emotion_class,
    emotion_present,
    fittable_emotions,
    is_child,
    score_targets,
)
from mosscap_assets.fitting.heads.reference_baseline import reference_of
from mosscap_assets.fitting.heads.selection import fit_heads
from mosscap_assets.fitting.heads.solvers import NO_FOLD, multinomial, ridge, speaker_folds
from mosscap_resources.records import AudioRef
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.emotion_classes import EMOTION_SPREAD
from mosscap_resources.scorers.probe.features import FEATURE_COUNT

SPEAKERS, CLIPS = 40, 360


def example(speaker="a", collection="set", **known):
    return Example(AudioRef("unused"), "0", speaker, collection, **known)


def table_of(examples, *signals, seed=0):
    """A sentence an example, whose features mix the signals with noise."""
    rng = np.random.default_rng(seed)
    features = np.column_stack(signals) @ rng.normal(size=(len(signals), FEATURE_COUNT))
    features += rng.normal(size=features.shape)
    cut = np.full(len(examples), SegmentKind.WHOLE | SegmentKind.SENTENCE, np.uint8)
    return FeatureTable(examples, np.arange(len(examples)), cut, features.astype(np.float32))


@pytest.fixture(scope="module")
def planted():
    """AROU, AGEV, anger and gender are audible. WARM is a speaker's own number: only memory gives it."""
    rng = np.random.default_rng(0)
    speaker = np.arange(CLIPS) % SPEAKERS
    arousal, angry, male = rng.normal(3, 1, CLIPS), rng.random(CLIPS) < 0.3, speaker % 2 == 0
    warmth = rng.normal(3, 1, SPEAKERS)[speaker]
    features = np.column_stack([arousal, angry * 2, male * 2]) @ rng.normal(size=(3, FEATURE_COUNT))
    features += rng.normal(size=(SPEAKERS, FEATURE_COUNT))[speaker] + rng.normal(size=features.shape)
    examples = [
        example(
            f"s{speaker[i]}",
            scores={"AROU": arousal[i], "AGEV": arousal[i], "WARM": warmth[i], "EXPL": 0.0},
            emotion="Anger" if angry[i] else "neutral",
            is_male=bool(male[i]),
        )
        for i in range(CLIPS)
    ]
    cut = np.full(CLIPS, SegmentKind.WHOLE | SegmentKind.SENTENCE, np.uint8)
    table = FeatureTable(examples, np.arange(CLIPS), cut, features.astype(np.float32))
    return table, fit_heads(table), arousal, angry, male


def test_only_heads_that_carry_over_to_new_speakers_are_kept(planted):
    description = planted[1].heads.description
    assert {head.name for head in description.heads} == {"AROU", "Anger", "p_male"}
    assert {head.name for head in description.left_out} == {"WARM", "EXPL"}


def test_the_folded_heads_give_back_the_labels(planted):
    table, fit, arousal, angry, male = planted
    values, voice = fit.heads.predict(table.features, np.full(CLIPS, 3.0))
    assert np.abs(values[:, COLUMN["AROU"]] - arousal).mean() < 0.15
    np.testing.assert_array_equal(values[:, COLUMN["Anger"]] > 1.5 * EMOTION_SPREAD, angry)
    np.testing.assert_array_equal(voice["p_male"] > 0.9, male)
    assert np.isnan(values[:, COLUMN["WARM"]]).all()


def test_a_very_short_cut_stays_nearer_the_average(planted):
    table, fit, *_ = planted
    long, short = (
        fit.heads.predict(table.features, np.full(CLIPS, s))[0][:, COLUMN["AROU"]] for s in (3, 0.4)
    )
    assert short.std() < long.std() / 2


def test_the_baseline_holds_no_acted_emotion(planted):
    table, fit, _, angry, _ = planted
    scores = reference_of(table, fit).scores
    assert scores.keys() == {"AROU", "Anger"}
    assert scores["AROU"].n == (~angry).sum()
    assert (scores["AROU"].median, scores["AROU"].spread) == pytest.approx((3, 1), abs=0.2)
    assert (scores["Anger"].median, scores["Anger"].spread) == pytest.approx((0, EMOTION_SPREAD), abs=0.02)


def test_genuineness_ignores_the_room_even_where_the_scored_clips_confound_them():
    rng = np.random.default_rng(2)
    felt = np.r_[rng.normal(0, 1, 100), np.zeros(60)]
    room = np.r_[felt[:100] + rng.normal(0, 0.3, 100), np.full(30, -1), np.full(30, 1)]
    features = np.column_stack([felt, room]) @ rng.normal(size=(2, FEATURE_COUNT))
    features += rng.normal(size=features.shape)
    examples = [
        example(f"s{i}", scores={"genuineness": 3 + felt[i], "AROU": 3 + felt[i]}) for i in range(100)
    ]
    examples += [
        example(f"s{i}", "dry" if room[i] < 0 else "live", emotion="neutral") for i in range(100, 160)
    ]
    table = FeatureTable(
        examples,
        np.arange(160),
        np.full(160, SegmentKind.WHOLE | SegmentKind.SENTENCE, np.uint8),
        features.astype("f"),
    )
    scores = fit_heads(table).out_of_fold_scores
    gap = scores[130:].mean(axis=0) - scores[100:130].mean(axis=0)
    assert abs(gap[COLUMN["genuineness"]]) < 0.05 < 0.15 < gap[COLUMN["AROU"]]


def test_an_emotion_learnt_in_one_studio_is_named_outside_it():
    """The last 40 clips are not fitted on: angry speech from the plain set's room."""
    angry = np.r_[np.ones(100), np.zeros(340), np.ones(40)]
    studio = np.arange(480) < 140
    examples = [example(f"s{i}", "studio", emotion="Anger" if angry[i] else "neutral") for i in range(140)]
    examples += [example(f"s{i}", "home") for i in range(140, 480)]
    heard = angry + np.random.default_rng(3).normal(0, 0.25, 480)
    whole = table_of(examples, heard, studio)
    fitted = FeatureTable(examples[:440], whole.owner[:440], whole.kind[:440], whole.features[:440])
    values, _ = fit_heads(fitted).heads.predict(whole.features, np.full(480, 3.0))
    named = values[:, COLUMN["Anger"]] > 1.5 * EMOTION_SPREAD
    assert named[440:].mean() > 0.85
    assert named[140:440].mean() < 0.05


def test_an_emotion_that_cannot_be_heard_is_left_out_and_the_rest_stay():
    meant = np.array(["Anger", "Fear", "neutral"] * 60)
    examples = [example(f"s{i % 20}", emotion=str(name)) for i, name in enumerate(meant)]
    fit = fit_heads(table_of(examples, meant == "Anger"))
    kinds = [(head.name, head.kind) for head in fit.heads.description.heads]
    assert kinds == [("Anger", "emotion_class"), ("not Fear", "other_emotion")]
    assert [head.name for head in fit.heads.description.left_out] == ["Fear"]
    np.testing.assert_array_equal(
        fit.out_of_fold_scores[:, COLUMN["Anger"]] > 1.5 * EMOTION_SPREAD, meant == "Anger"
    )


def test_a_further_label_is_a_class_that_is_never_named():
    meant = np.array(["Elation", "surprise", "neutral"] * 60)
    examples = [example(f"s{i % 20}", emotion=str(name)) for i, name in enumerate(meant)]
    fit = fit_heads(table_of(examples, meant != "neutral", meant == "surprise"))
    np.testing.assert_array_equal(
        fit.out_of_fold_scores[:, COLUMN["Elation"]] > 1.5 * EMOTION_SPREAD, meant == "Elation"
    )


def test_leaving_out_a_set_shows_an_emotion_that_does_not_carry_over():
    """Anger sounds one way in two studios, and another way in the third."""
    studio, angry = np.arange(360) // 120, np.arange(360) % 2
    examples = [
        example(f"s{i // 12}", "abc"[studio[i]], emotion=["neutral", "Anger"][angry[i]]) for i in range(360)
    ]
    description = fit_heads(table_of(examples, angry * (studio < 2), angry * (studio == 2))).heads.description
    named = {name: description.checks[f"With {name} left out: its emotional takes named"] for name in "ac"}
    assert named["a"] == (60, 60) and named["c"][0] < 10
    assert description.plain_log_odds["log_odds_Anger"] < 0


def test_a_child_is_told_by_the_voice_and_not_by_the_childrens_corpus():
    """The last 40 clips are not fitted on: children recorded among the adults."""
    rng = np.random.default_rng(4)
    years = np.r_[np.full(100, 8), rng.uniform(20, 70, 340), np.full(40, 8)]
    school, child = np.arange(480) < 140, years < 13
    examples = [
        example(f"s{i}", "school" if school[i] else "home", age=float(years[i]), is_male=False)
        for i in range(480)
    ]
    whole = table_of(examples, child + rng.normal(0, 0.25, 480), school, np.where(child, 45, years) / 30)
    fitted = FeatureTable(examples[:440], whole.owner[:440], whole.kind[:440], whole.features[:440])
    _, voice = fit_heads(fitted).heads.predict(whole.features, np.full(480, 3.0))
    assert (voice["p_child"][440:] > 0.5).mean() > 0.85
    assert (voice["p_child"][~child] > 0.5).mean() < 0.05
    assert np.abs(voice["age_years"] - years)[~child].mean() < 3


@pytest.mark.parametrize(
    ("known", "child"),
    [
        ({"age": 12}, True),
        ({"age": 15}, None),
        ({"age": 18}, False),
        ({}, False),
        ({"scores": {"AGEV": 0.5}}, None),
    ],
)
def test_who_teaches_the_child_head(known, child):
    assert is_child(example(**known)) is child


def test_a_large_set_of_readers_does_not_make_a_small_conversation_extreme():
    rng = np.random.default_rng(5)
    casual = np.r_[rng.normal(1, 0.2, 300), rng.normal(4, 0.2, 30)]
    examples = [
        example(f"s{i}", "read" if i < 300 else "talk", scores={"S_CASU": value})
        for i, value in enumerate(casual)
    ]
    table = table_of(examples, casual)
    stats = reference_of(table, fit_heads(table)).scores["S_CASU"]
    assert (4 - stats.median) / stats.spread < 1.5
    assert stats.n == 330


def test_the_multinomial_model_matches_scikit_learn():
    rng = np.random.default_rng(6)
    features = rng.normal(1, [1, 2, 3, 4], size=(200, 4))
    classes = (features[:, :3] + rng.normal(0, 2, (200, 3))).argmax(axis=1)
    weights, folds = rng.random(200) + 0.1, np.arange(200) % 4
    design, labels = np.c_[features, np.ones(200)].astype("f"), classes.astype(float)
    labels[:20] = np.nan
    fit = multinomial(design, labels, weights, folds, np.full(5, 5.0), np.zeros((0, 5)))
    for rows, ours in ((folds >= 0, design @ fit.weights), (folds != 3, fit.out_of_fold)):
        known = rows & (np.arange(200) >= 20)
        model = LogisticRegression(C=1 / 5, tol=1e-8).fit(features[known], classes[known], weights[known])
        logits = model.decision_function(features)
        np.testing.assert_allclose(ours[folds == 3], (logits[:, 1:] - logits[:, :1])[folds == 3], atol=0.02)


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        ({"emotion": "Elation"}, 2),
        ({"votes": {"Anger": 0.7, "Elation": 0.1}}, 1),
        ({"emotion": "boredom"}, None),
        ({"emotion": "unknown"}, None),
        ({"emotion": "neutral"}, 0),
        ({"scores": {"VALN": 2.5}, "top_emotions": {"Interest": 2.0}}, 0),
        ({}, 0),
        ({"scores": {"VALN": 0.3}, "top_emotions": {"Anger": 2.0}}, None),
    ],
)
def test_a_clips_class(known, expected):
    assert emotion_class(example(**known), ["Anger", "Elation"]) == expected


def test_emotions_are_not_fitted_without_plain_speech():
    acted = [example(f"s{i % 9}", emotion=["Anger", "Fear"][i % 2]) for i in range(100)]
    assert fittable_emotions(acted) == []
    assert fittable_emotions(acted + [example(f"p{i}") for i in range(40)]) == ["Anger", "Fear"]


@pytest.mark.parametrize("features", [8, 90])
def test_ridge_matches_scikit_learn_with_more_rows_or_more_features(features):
    rng = np.random.default_rng(1)
    design, targets, weights = rng.normal(size=(60, features)), rng.normal(size=(60, 2)), rng.random(60) + 0.1
    targets[:15, 1] = np.nan
    folds = speaker_folds([str(row % 7) for row in range(60)])
    folds[-3:] = NO_FOLD
    [fit] = ridge(design, targets, weights, folds, [np.full(features, 2.0)])
    for head, truth in enumerate(targets.T):
        known = np.isfinite(truth)
        whole, without = (
            Ridge(2.0, fit_intercept=False).fit(design[rows], truth[rows], weights[rows])
            for rows in (known, known & (folds != 3))
        )
        np.testing.assert_allclose(fit.weights[:, head], whole.coef_, atol=1e-6)
        np.testing.assert_allclose(
            fit.out_of_fold[folds == 3, head], without.predict(design[folds == 3]), atol=1e-4
        )


def test_a_cut_teaches_only_what_is_still_true_of_it():
    cuts = np.array(
        [SegmentKind.WHOLE, SegmentKind.SENTENCE, SegmentKind.SENTENCE | SegmentKind.AUGMENTED], np.uint8
    )
    table = FeatureTable([example()], np.zeros(3, np.intp), cuts, np.zeros((3, 1), np.float32))
    taught = np.isfinite(score_targets(table, ["AROU", "RCQL", "DARC"], np.ones((3, 3))))
    assert taught.T.tolist() == [[True, True, True], [True, True, False], [True, False, False]]


@pytest.mark.parametrize(
    ("valence", "top", "anger"),
    [
        (2, {"Anger": 2.6}, 1),
        (2, {"Contempt": 2.0}, None),
        (0.3, {"Pain": 2.0}, None),
        (4, {"Triumph": 2.0}, 0),
    ],
)
def test_an_emotion_missing_from_the_top_three_is_absent_only_where_the_mood_says_so(valence, top, anger):
    assert emotion_present(example(scores={"VALN": valence}, top_emotions=top), "Anger") == anger
