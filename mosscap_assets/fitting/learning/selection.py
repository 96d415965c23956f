"""Chooses the sentence whose label would teach most."""

from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.fitting.learning.learner import CENTRING, Learner
from mosscap_assets.fitting.learning.training_set import FEWEST_EXAMPLES
from mosscap_resources.records import Floats
from mosscap_resources.scorers.catalog import EMOTIONS

COMPARED = 500
"""How many of the unlabelled sentences stand for them all."""
EXPLORING_LABELS = 30
LIKELIEST_SHARE = 0.05


def next_to_label(learner: Learner, slots: Sequence[str], heard: Container[str]) -> int | None:
    """The row of the sample that is typical of much unlabelled speech, and of which the classifier is unsure.

    While one of the wanted `slots` has too few examples, every other choice is a guess at one.
    """
    training = learner.training
    ids = training.sample.sentences["sentence_id"].to_list()
    if not len(rows := np.array([row for row in training.unlabelled if ids[row] not in heard], np.intp)):
        return None
    features = training.sample.features.centred(CENTRING)
    done = np.flatnonzero([label is not None for label in training.labels])
    labelled = {concept_of(slot): own for slot, own in training.examples.items()}
    examples = {name: labelled.get(name, done[:0]) for name in map(concept_of, slots)}
    lacking = [name for name, own in examples.items() if len(own) < FEWEST_EXAMPLES]
    worth, turn = _coverage(features[rows], features[done]), len(ids) - len(rows)
    if lacking and turn % 2:
        name = lacking[turn // 2 % len(lacking)]
        if len(own := examples[name]):
            worth *= _is_among_likeliest(-euclidean_distances(features[own], features[rows])[0])
        elif name in EMOTIONS:
            worth *= _is_among_likeliest(
                np.nan_to_num(score_matrix(training.sample.sentences, [name])[rows, 0])
            )
    elif training.can_be_fitted and (not lacking or len(done) >= EXPLORING_LABELS):
        *_, second, first = np.sort(learner.probabilities[rows], axis=1).T
        worth *= (1 - first + second) ** 4
    return int(rows[worth.argmax()])


def _coverage(candidates: Floats, labelled: Floats) -> NDArray[np.floating]:
    """How much nearer a labelled sentence each candidate would bring the others."""
    compared = np.random.default_rng(0).permutation(len(candidates))[:COMPARED]
    distances = euclidean_distances(candidates[compared], candidates)
    nearest = (
        euclidean_distances(candidates[compared], labelled).min(axis=1)
        if len(labelled)
        else distances.max(axis=1)
    )
    gains = np.maximum(nearest[:, None] - distances, 0)
    gains[np.arange(len(compared)), compared] = 0
    return gains.sum(axis=0) + 1e-6


def _is_among_likeliest(scores: NDArray[np.floating]) -> NDArray[np.bool_]:
    return scores >= np.quantile(scores, 1 - LIKELIEST_SHARE)
