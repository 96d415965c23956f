"""Heads that give a calibrated chance: of an emotion, a man's voice, a whisper."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from mosscap_assets.fitting.cuts import Cut
from mosscap_assets.fitting.labels import (
    MIN_CLIPS,
    balanced_weights,
    emotion_present,
    emotion_strength,
    fittable_emotions,
    gender_is_fittable,
    is_male,
)
from mosscap_assets.fitting.regression import Candidate, Regression, reported, side_by_side
from mosscap_assets.fitting.ridge import Linear
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.heads import GENDER, WHISPER, Floats, Head
from mosscap_resources.scorers.probe.measures import MEASURES

PENALTY = 3.0
# Real corpora are mostly plain speech, and the fitting sets are mostly acted.
ORDINARY_WEIGHT = 2.0
# Voicing, and whether the recording is clear enough for its absence to mean anything.
_WHISPER_MEASURES = ("voiced_share", "voiced_share_when_loud", "ripple_when_loud", "dynamic_range", "attack")


def emotion_heads(regression: Regression, mood: list[Linear]) -> Iterator[Candidate]:
    table = regression.table
    names = fittable_emotions(table.examples)
    if not names:
        return
    row_weights = balanced_weights(table, lambda example: example.collection)
    strength = table.per_row(lambda example: [emotion_strength(example, name) for name in names])
    # Each emotion is weighed against its rivals, valence and arousal, which tells anger from loud joy.
    evidence = side_by_side([*regression.ridge(strength, row_weights, [PENALTY]), *mood])
    present = table.per_row(lambda example: [emotion_present(example, name) for name in names])
    plain = table.per_row(lambda example: example.is_unlabelled, bool)
    acted = table.per_row(lambda example: not example.is_ordinary, bool)
    row_weights = row_weights * np.where(plain, ORDINARY_WEIGHT, 1)
    candidates = [
        Candidate(
            Head(name=name, kind="emotion", metric="AUC", figure=0),
            regression.calibrated(evidence, labels, row_weights),
        )
        for name, labels in zip(names, present.T, strict=True)
    ]
    scores = reported(candidates)
    for candidate, labels in zip(candidates, present.T, strict=True):
        score = scores[:, COLUMN[candidate.head.name]]
        yield candidate.rated(figure=_auc(score, labels, acted & table.as_recorded))


def gender_head(regression: Regression) -> Iterator[Candidate]:
    table = regression.table
    if not gender_is_fittable(table.examples):
        return
    row_weights = balanced_weights(table, lambda example: example.speaker)
    [margin] = regression.ridge(table.per_row(is_male)[:, None], row_weights, [PENALTY])
    labels = table.per_row(lambda example: example.is_male)
    # Calibrated with each set near an equal say, or it would be as sure everywhere as in the largest set.
    by_set = balanced_weights(table, lambda example: example.collection)
    fit = regression.calibrated(margin, labels, by_set)
    figure = _auc(fit.unseen[:, 0], labels, table.as_recorded)
    yield Candidate(Head(name=GENDER, kind="gender", metric="AUC", figure=figure), fit)


def whisper_head(regression: Regression) -> Iterator[Candidate]:
    """Its examples are synthetic, so it reads only direct measures: the encoder would learn the artefacts."""
    whispered = regression.table.having(Cut.WHISPERED)
    if whispered.sum() < MIN_CLIPS or len(set(regression.folds[whispered])) < 2:
        return
    labels = whispered.astype(float)
    evidence = regression.features([MEASURES.index(name) for name in _WHISPER_MEASURES])
    fit = regression.calibrated(evidence, labels, np.ones(len(labels)))
    figure = _auc(fit.unseen[:, 0], labels, regression.table.having(Cut.SENTENCE))
    yield Candidate(Head(name=WHISPER, kind="whisper", metric="AUC", figure=figure), fit)


def _auc(score: Floats, labels: Floats, rows: NDArray[np.bool_]) -> float:
    known = rows & np.isfinite(labels)
    return round(float(roc_auc_score(labels[known], score[known])), 4)
