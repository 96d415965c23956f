"""Heads that give a calibrated chance: of a man's voice, and of a whisper."""

from collections.abc import Iterator

import numpy as np

from mosscap_assets.fitting.dataset.segments import Cut
from mosscap_assets.fitting.heads.labels import MIN_CLIPS, balanced_weights, gender_is_fittable, is_male
from mosscap_assets.fitting.heads.regression import Candidate, Regression, auc
from mosscap_resources.scorers.probe.acoustic_features import ACOUSTIC_FEATURES
from mosscap_resources.scorers.probe.heads import GENDER, WHISPER, Head

PENALTY = 3.0
# Voicing, and whether the recording is clear enough for its absence to mean anything.
_WHISPER_MEASURES = ("voiced_share", "voiced_share_when_loud", "ripple_when_loud", "dynamic_range", "attack")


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
    figure = auc(fit.unseen[:, 0], labels, table.as_recorded)
    yield Candidate(Head(name=GENDER, kind="gender", metric="AUC", figure=figure), fit)


def whisper_head(regression: Regression) -> Iterator[Candidate]:
    """Its examples are synthetic, so it reads only direct measures: the encoder would learn the artefacts."""
    whispered = regression.table.having(Cut.WHISPERED)
    if whispered.sum() < MIN_CLIPS or len(set(regression.folds[whispered])) < 2:
        return
    labels = whispered.astype(float)
    evidence = regression.features([ACOUSTIC_FEATURES.index(name) for name in _WHISPER_MEASURES])
    fit = regression.calibrated(evidence, labels, np.ones(len(labels)))
    figure = auc(fit.unseen[:, 0], labels, regression.table.having(Cut.SENTENCE))
    yield Candidate(Head(name=WHISPER, kind="whisper", metric="AUC", figure=figure), fit)
