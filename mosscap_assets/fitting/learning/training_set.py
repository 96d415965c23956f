"""What a classifier is fitted on: the user's examples, and stand-ins for the classes that they left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.linear_model import LogisticRegression

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.labels.learnt import PLAIN, LinearModel, in_domain
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.lexicon import concept_of, slot_for
from mosscap_assets.fitting.learning.sample import Sample
from mosscap_resources.records import Floats
from mosscap_resources.scorers.base import EMBEDDING_SIZE, EMBEDDING_STEPS
from mosscap_resources.scorers.emotion_classes import CLASSES, LOG_ODDS

FEWEST_EXAMPLES, ENOUGH_EXAMPLES = 2, 5
INVERSE_PENALTY = 30.0
ORDINARY_WEIGHT, LABELLED_WEIGHT = 60.0, 25.0
STAND_INS, RARE_SHARE = 5, 0.03
SAME_WORDING = 0.8

Classes = NDArray[np.intp]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class TrainingSet:
    """`labels` has a slot, NEUTRAL or None for each sentence of the sample. Rows are the sample's."""

    sample: Sample
    labels: Sequence[str | None]

    @cached_property
    def examples(self) -> dict[str, Rows]:
        """By slot. A concept is one class at any strength, and is worded as most of its labels are."""
        concepts = np.array([label and (concept_of(label) or NEUTRAL) for label in self.labels], object)
        examples = {}
        for concept in sorted(set(concepts) - {None}):
            rows = np.flatnonzero(concepts == concept)
            [(slot, count)] = Counter(self.labels[row] or "" for row in rows.tolist()).most_common(1)
            examples[slot if count > SAME_WORDING * len(rows) else slot_for(concept)] = rows
        return examples

    @cached_property
    def slots(self) -> list[str]:
        """Those of the classes that can be tried, with plain speech first."""
        enough = (slot for slot, rows in self.examples.items() if len(rows) >= FEWEST_EXAMPLES)
        return list(dict.fromkeys([NEUTRAL, *enough]))

    @property
    def can_be_fitted(self) -> bool:
        return len(self.slots) > 1

    @cached_property
    def unlabelled(self) -> Rows:
        is_kept = self.sample.sentences["rejected"].is_null().to_numpy()
        return np.flatnonzero(is_kept & np.array([label is None for label in self.labels], bool))

    @cached_property
    def domain(self) -> LinearModel:
        """A few labels from one studio say nothing of other speech, which the classes must leave alone."""
        labelled = np.concatenate([self.examples[slot] for slot in self.slots[1:]])
        own = self.sample.features.speaker_mean[labelled, :EMBEDDING_SIZE]
        ordinary = self.sample.scorer.ordinary_embeddings() / EMBEDDING_STEPS
        sizes = [len(ordinary), len(own)]
        weights = np.repeat(np.divide([ORDINARY_WEIGHT, LABELLED_WEIGHT], sizes), sizes)
        both = fitted(np.vstack([ordinary, own]), np.repeat([0, 1], sizes), 2, weights)
        return LinearModel(weights=both.weights[1:], intercepts=both.intercepts[1:])

    @cached_property
    def pool(self) -> Rows:
        """The unlabelled sentences that the classes will be applied to."""
        return self.unlabelled[in_domain(self.domain, self.sample.features.take(self.unlabelled))]

    @cached_property
    def members(self) -> list[Rows]:
        """The examples of each of `slots`, and then of the scorer's emotions that the user did not label.

        Without those, every emotion in the corpus would pass for the nearest class. The sentences that the
        scorer is surest of stand in for them, and for plain speech if too little is labelled neutral.
        """
        members, pool = [self.examples.get(slot, self.pool[:0]) for slot in self.slots], self.pool
        log_odds = np.nan_to_num(score_matrix(self.sample.sentences, LOG_ODDS), nan=-20)
        if len(members[PLAIN]) < FEWEST_EXAMPLES:
            ranked = pool[np.argsort(special.logsumexp(log_odds[pool], axis=1), kind="stable")]
            plainest = ranked[: max(len(ranked) // 10, STAND_INS)]
            members[PLAIN] = np.r_[members[PLAIN], np.random.default_rng(0).permutation(plainest)[:STAND_INS]]
        heard = self.sample.sentences["heard"].to_numpy()
        for column, emotion in enumerate(CLASSES):
            rows = pool[heard[pool] == emotion]
            is_taken = emotion in map(concept_of, self.slots) or any(
                (heard[own] == emotion).mean() > 0.5 for own in self.examples.values()
            )
            if len(rows) >= max(STAND_INS, RARE_SHARE * len(pool)) and not is_taken:
                members.append(rows[np.argsort(-log_odds[rows, column], kind="stable")[:STAND_INS]])
        return members

    @cached_property
    def rows(self) -> Rows:
        return np.concatenate(self.members)

    @cached_property
    def classes(self) -> Classes:
        """One for each of `rows`."""
        return np.repeat(np.arange(len(self.members)), list(map(len, self.members)))

    def groups(self, unit: str) -> NDArray[np.object_]:
        column = {"speaker": "person", "recording": "recording_id", "sentence": "sentence_id"}[unit]
        return self.sample.sentences[column].to_numpy()


def balanced(classes: Classes) -> NDArray[np.floating]:
    counts = np.bincount(classes)
    return len(classes) / np.count_nonzero(counts) / counts[classes]


def fitted(
    features: Floats, classes: Classes, count: int, weights: NDArray[np.floating] | None = None
) -> LinearModel:
    """Logistic regression for `count` classes. One that has no example is never likely."""
    rows, intercepts = np.zeros((count, features.shape[1])), np.full(count, -30.0)
    intercepts[present := np.unique(classes)] = 0
    if len(present) > 1:
        model = LogisticRegression(C=INVERSE_PENALTY, max_iter=500)
        model.fit(features, classes, balanced(classes) if weights is None else weights)
        own = present[-len(model.coef_) :]  # Of two classes, the first is the reference.
        rows[own], intercepts[own] = model.coef_, model.intercept_
    return LinearModel(weights=rows.round(5).tolist(), intercepts=intercepts.round(5).tolist())
