"""Fits and rates the heads for LAION's scores, gender, whisper, child and age."""

from collections.abc import Iterator

import numpy as np

from mosscap_assets.fitting.dataset.segments import SegmentKind
from mosscap_assets.fitting.heads.labels import (
    MIN_CLIPS,
    age_is_fittable,
    balanced_weights,
    child_is_fittable,
    fittable_scores,
    gender_is_fittable,
    grown_age,
    is_child,
    is_male,
    score_targets,
    score_weights,
)
from mosscap_assets.fitting.heads.regression import Candidate, Regression, auc, correlation, reported
from mosscap_assets.fitting.heads.solvers import LinearFit
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.acoustic_features import ACOUSTIC_FEATURES
from mosscap_resources.scorers.probe.heads import AGE, CHILD, GENDER, WHISPER, Head

SCORE_PENALTIES = (0.05, 0.2, 0.8)
GENDER_PENALTY, CHILD_PENALTY, AGE_PENALTY = 3.0, 0.1, 3.0
# These measure voicing, and whether the recording is clear enough for its absence to mean anything.
_WHISPER_MEASURES = ("voiced_share", "voiced_share_when_loud", "ripple_when_loud", "dynamic_range", "attack")


def score_heads(regression: Regression, whisper: list[Candidate]) -> Iterator[Candidate]:
    table = regression.table
    names = fittable_scores(table.examples)
    if not names:
        return
    labels = table.per_row(lambda example: [example.scores.get(name) for name in names])
    row_weights, whole = score_weights(table), table.having(SegmentKind.WHOLE)
    targets = score_targets(table, names, labels)

    def total_r(fit: LinearFit) -> float:
        return sum(correlation(*pair, whole) for pair in zip(fit.out_of_fold.T, labels.T, strict=True))

    # All heads share one penalty, since choosing it head by head would flatter every figure.
    tried = zip(SCORE_PENALTIES, regression.ridge(targets, row_weights, SCORE_PENALTIES), strict=True)
    penalty, best = max(tried, key=lambda pair: total_r(pair[1]))

    # Actors' neutral takes are equally rehearsed everywhere. Left free, genuineness rates a dry studio below
    # a live room, and the gate then drops emotions for where they were recorded.
    studios = regression.between_sets(table.where(lambda example: example.is_acted_neutral))

    for column, (name, truth) in enumerate(zip(names, labels.T, strict=True)):
        fit = best.head(column)
        if name == "genuineness" and len(studios):
            fit = regression.invariant_to(studios, targets[:, column], row_weights, penalty)
        candidate = Candidate(Head(name=name, kind="score", metric="r", figure=0), fit)
        score = reported([candidate, *whisper])[:, COLUMN[name]]
        yield candidate.rated(
            figure=correlation(score, truth, whole),
            sentence_figure=correlation(score, truth, table.recorded_sentences),
            error=np.sqrt(np.nanmean((score - truth)[whole] ** 2)),
        )


def gender_head(regression: Regression) -> Iterator[Candidate]:
    table = regression.table
    if not gender_is_fittable(table.examples):
        return
    row_weights = balanced_weights(table.speakers)
    [margin] = regression.ridge(table.per_row(is_male)[:, None], row_weights, [GENDER_PENALTY])
    labels = table.per_row(lambda example: example.is_male)
    # Sets weigh about equally in the calibration, or it would be as sure everywhere as in the largest set.
    fit = regression.calibrated(margin, labels, balanced_weights(table.collections))
    figure = auc(fit.out_of_fold[:, 0], labels, table.as_recorded)
    yield Candidate(Head(name=GENDER, kind="gender", metric="AUC", figure=figure), fit)


def whisper_head(regression: Regression) -> Iterator[Candidate]:
    """Its examples are synthetic, so it reads only direct measures: the encoder would learn the artefacts."""
    whispered = regression.table.having(SegmentKind.WHISPERED)
    if whispered.sum() < MIN_CLIPS or len(set(regression.folds[whispered])) < 2:
        return
    # A clip that was chosen for its delivery, and so scored, may hold a real whisper.
    labels = np.where(regression.table.where(lambda example: bool(example.scores)), np.nan, whispered)
    evidence = regression.features([ACOUSTIC_FEATURES.index(name) for name in _WHISPER_MEASURES])
    fit = regression.calibrated(evidence, labels, np.ones(len(labels)))
    figure = auc(fit.out_of_fold[:, 0], labels, regression.table.having(SegmentKind.SENTENCE))
    yield Candidate(Head(name=WHISPER, kind="whisper", metric="AUC", figure=figure), fit)


def child_head(regression: Regression) -> Iterator[Candidate]:
    table = regression.table
    if not child_is_fittable(table.examples):
        return
    labels = table.per_row(is_child)
    # Children tend to come from one corpus, whose accent and microphone must not count. Women are the
    # voices nearest a child's, so it is they who are held alike in every set.
    women = (labels == 0) & table.where(
        lambda e: e.is_male is False and (e.is_ordinary or e.is_acted_neutral)
    )
    voiced = 1.0 * ~table.having(SegmentKind.WHISPERED)
    fit = regression.classes(labels, voiced, CHILD_PENALTY, regression.between_sets(women))
    # Rated within the children's own sets where those have adults, since other sets are easy to tell apart.
    sets = table.collections
    peers = np.isin(sets, np.unique(sets[labels == 1]))
    rated = table.as_recorded & (peers | ~(labels[peers] == 0).any())
    figure = auc(fit.out_of_fold[:, 0], labels, rated)
    yield Candidate(Head(name=CHILD, kind="child", metric="AUC", figure=figure), fit)


def age_head(regression: Regression) -> Iterator[Candidate]:
    table = regression.table
    if not age_is_fittable(table.examples):
        return
    years = table.per_row(grown_age)
    row_weights = balanced_weights(table.speakers) * ~table.having(SegmentKind.WHISPERED)
    [fit] = regression.ridge(years[:, None], row_weights, [AGE_PENALTY])
    figure = correlation(fit.out_of_fold[:, 0], years, table.recorded_sentences)
    yield Candidate(Head(name=AGE, kind="age", metric="r", figure=round(figure, 4)), fit)
