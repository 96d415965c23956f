"""Fitting, on features with planted signals."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from mosscap_assets.fitting.cuts import Cut
from mosscap_assets.fitting.examples import Example
from mosscap_assets.fitting.feature_table import Table
from mosscap_assets.fitting.labels import emotion_present, score_targets
from mosscap_assets.fitting.reference_baseline import reference_of
from mosscap_assets.fitting.ridge import NO_FOLD, ridge, speaker_folds
from mosscap_assets.fitting.selection import fit_heads
from mosscap_resources.records import AudioRef
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.features import FEATURE_COUNT
from mosscap_resources.scorers.probe.heads import EMOTION_SPREAD

SPEAKERS, CLIPS = 40, 360


def example(speaker="a", collection="set", **known):
    return Example(AudioRef("unused"), "0", speaker, collection, **known)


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
    cut = np.full(CLIPS, Cut.WHOLE | Cut.SENTENCE, np.uint8)
    table = Table(examples, np.arange(CLIPS), cut, features.astype(np.float32))
    return table, fit_heads(table), arousal, angry, male


def test_only_heads_that_carry_over_to_new_speakers_are_kept(planted):
    description = planted[1].heads.description
    assert {head.name for head in description.heads} == {"AROU", "Anger", "p_male"}
    assert {head.name for head in description.left_out} == {"WARM", "EXPL"}


def test_the_folded_heads_give_back_the_labels(planted):
    table, fit, arousal, angry, male = planted
    values, p_male = fit.heads.predict(table.features, np.full(CLIPS, 3.0))
    assert np.abs(values[:, COLUMN["AROU"]] - arousal).mean() < 0.15
    np.testing.assert_array_equal(values[:, COLUMN["Anger"]] > 2 * EMOTION_SPREAD, angry)
    np.testing.assert_array_equal(p_male > 0.9, male)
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
    table = Table(
        examples, np.arange(160), np.full(160, Cut.WHOLE | Cut.SENTENCE, np.uint8), features.astype("f")
    )
    scores = fit_heads(table).unseen_scores
    gap = scores[130:].mean(axis=0) - scores[100:130].mean(axis=0)
    assert abs(gap[COLUMN["genuineness"]]) < 0.05 < 0.15 < gap[COLUMN["AROU"]]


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
            fit.unseen[folds == 3, head], without.predict(design[folds == 3]), atol=1e-4
        )


def test_a_cut_teaches_only_what_is_still_true_of_it():
    cuts = np.array([Cut.WHOLE, Cut.SENTENCE, Cut.SENTENCE | Cut.DISTURBED], np.uint8)
    table = Table([example()], np.zeros(3, np.intp), cuts, np.zeros((3, 1), np.float32))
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
