"""The emotions, as classes of one model beside plain speech."""

from collections.abc import Iterator, Sequence

import numpy as np

from mosscap_assets.fitting.dataset.segments import Cut
from mosscap_assets.fitting.heads.labels import emotion_class, emotion_present, fittable_emotions
from mosscap_assets.fitting.heads.regression import Candidate, Regression, auc, reported
from mosscap_assets.fitting.heads.solvers import Linear
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.heads import Head

PENALTY = 0.5
_SMALL_SET = 150


def emotion_heads(regression: Regression, valence: list[Candidate]) -> Iterator[Candidate]:
    """An emotion that does not hold up joins plain speech, or its takes would pass for the nearest other."""
    names = fittable_emotions(regression.table.examples)
    while names:
        candidates = list(_classes(regression, names, valence))
        if all(candidate.holds_up for candidate in candidates):
            yield from candidates
            return
        weakest = min(candidates, key=lambda candidate: candidate.head.figure)
        names.remove(weakest.head.name)
        yield weakest


def _classes(regression: Regression, names: Sequence[str], valence: list[Candidate]) -> Iterator[Candidate]:
    table = regression.table
    classes = table.per_row(lambda example: emotion_class(example, names))
    plain = table.per_row(lambda example: example.is_unlabelled or example.is_acted_neutral, bool)
    acted = table.per_row(lambda example: not example.is_ordinary, bool)
    # A large set of readers would drown the conversations, and the quieter emotions too.
    sets = table.per_row(lambda example: example.collection, object)
    _, member_of, sizes = np.unique(sets, return_inverse=True, return_counts=True)
    say = np.minimum(np.sqrt(_SMALL_SET / sizes[member_of]), 1)
    row_weights = np.where(acted, 1, say * table.having(Cut.SENTENCE))
    # Actors come with a studio and a script. Left free, the model would take those for a sign of emotion,
    # and name little anywhere else.
    fit = regression.classes(classes, row_weights, PENALTY, regression.between_sets(plain))
    candidates = [
        Candidate(
            Head(name=name, kind="emotion_class", metric="AUC", figure=0),
            Linear(fit.weights[:, [column]], fit.unseen[:, [column]]),
        )
        for column, name in enumerate(names)
    ]
    scores = reported([*candidates, *valence])
    present = table.per_row(lambda example: [emotion_present(example, name) for name in names])
    for candidate, labels in zip(candidates, present.T, strict=True):
        yield candidate.rated(
            figure=auc(scores[:, COLUMN[candidate.head.name]], labels, acted & table.as_recorded)
        )
