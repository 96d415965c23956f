"""Heads for a speaker's age: the chance of a child, and everyone else's years."""

from collections.abc import Iterator

import numpy as np

from mosscap_assets.fitting.dataset.segments import Cut
from mosscap_assets.fitting.heads.labels import (
    age_is_fittable,
    balanced_weights,
    child_is_fittable,
    grown_age,
    is_child,
)
from mosscap_assets.fitting.heads.regression import Candidate, Regression, auc, correlation
from mosscap_resources.scorers.probe.heads import AGE, CHILD, Head

CHILD_PENALTY, AGE_PENALTY = 0.1, 3.0


def child_head(regression: Regression) -> Iterator[Candidate]:
    table = regression.table
    if not child_is_fittable(table.examples):
        return
    labels = table.per_row(is_child)
    # Children tend to come from one corpus, whose accent and microphone must not count. Women are the
    # voices nearest a child's, so it is they who are held alike in every set.
    women = (labels == 0) & table.per_row(
        lambda e: e.is_male is False and (e.is_ordinary or e.is_acted_neutral), bool
    )
    voiced = 1.0 * ~table.having(Cut.WHISPERED)
    fit = regression.classes(labels, voiced, CHILD_PENALTY, regression.between_sets(women))
    # Rated within the children's own sets where those have adults, since other sets are easy to tell apart.
    sets = table.per_row(lambda example: example.collection, object)
    peers = np.isin(sets, np.unique(sets[labels == 1]))
    rated = table.as_recorded & (peers | ~(labels[peers] == 0).any())
    yield Candidate(
        Head(name=CHILD, kind="child", metric="AUC", figure=auc(fit.unseen[:, 0], labels, rated)), fit
    )


def age_head(regression: Regression) -> Iterator[Candidate]:
    table = regression.table
    if not age_is_fittable(table.examples):
        return
    years = table.per_row(grown_age)
    row_weights = balanced_weights(table, lambda example: example.speaker) * ~table.having(Cut.WHISPERED)
    [fit] = regression.ridge(years[:, None], row_weights, [AGE_PENALTY])
    rows = table.recorded_sentences & np.isfinite(years)
    guess, truth = fit.unseen[rows, 0], years[rows]
    yield Candidate(Head(name=AGE, kind="age", metric="r", figure=0), fit).rated(
        figure=correlation(guess, truth)
    )
