"""The emotions, as classes of one model beside plain speech."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.fitting.cuts import Cut
from mosscap_assets.fitting.labels import emotion_present, fittable_emotions, possible_classes
from mosscap_assets.fitting.regression import Candidate, Regression, auc, reported
from mosscap_assets.fitting.ridge import Linear
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.heads import Head

PENALTY = 0.5
# A model's scores for a whole clip are a weak label for one of its sentences.
SCORED_WEIGHT = 0.3
LISTLESS_SHARE, LISTLESS_WEIGHT = 0.2, 4.0


def emotion_heads(regression: Regression, mood: list[Candidate]) -> Iterator[Candidate]:
    """An emotion that does not hold up joins plain speech, or its takes would pass for the nearest other."""
    names = fittable_emotions(regression.table.examples)
    while names:
        candidates = list(_classes(regression, names, mood))
        if all(candidate.holds_up for candidate in candidates):
            yield from candidates
            return
        weakest = min(candidates, key=lambda candidate: candidate.head.figure)
        names.remove(weakest.head.name)
        yield weakest


def _classes(regression: Regression, names: Sequence[str], mood: list[Candidate]) -> Iterator[Candidate]:
    table = regression.table
    possible = table.per_row(lambda example: possible_classes(example, names), bool)
    plain = table.per_row(lambda example: example.is_unlabelled or example.is_acted_neutral, bool)
    acted = table.per_row(lambda example: not example.is_ordinary, bool)
    row_weights = np.where(acted | plain, 1, SCORED_WEIGHT) * (acted | table.having(Cut.SENTENCE))
    row_weights[_listless(regression, plain, mood)] *= LISTLESS_WEIGHT
    # Actors come with a studio and a script. Left free, the model would take those for a sign of emotion,
    # and name little anywhere else.
    fit = regression.classes(possible, row_weights, PENALTY, regression.between_sets(plain))
    candidates = [
        Candidate(
            Head(name=name, kind="emotion_class", metric="AUC", figure=0),
            Linear(fit.weights[:, [column]], fit.unseen[:, [column]]),
        )
        for column, name in enumerate(names)
    ]
    scores = reported([*candidates, *mood])
    present = table.per_row(lambda example: [emotion_present(example, name) for name in names])
    for candidate, labels in zip(candidates, present.T, strict=True):
        yield candidate.rated(
            figure=auc(scores[:, COLUMN[candidate.head.name]], labels, acted & table.as_recorded)
        )


def _listless(regression: Regression, plain: NDArray[np.bool_], mood: list[Candidate]) -> NDArray[np.bool_]:
    """The plain speech with the least energy, which teaches that a dull or tired voice is not a sad one."""
    voiced = plain & ~regression.table.having(Cut.WHISPERED)
    arousal = [candidate.fit.unseen[:, 0] for candidate in mood if candidate.head.name == "AROU"]
    if not arousal or not voiced.any():
        return np.zeros_like(plain)
    return voiced & (arousal[0] < np.quantile(arousal[0][voiced], LISTLESS_SHARE))
