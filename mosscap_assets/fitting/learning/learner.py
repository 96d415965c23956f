"""Fits a classifier to a few labels, and keeps the classes that passed."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mosscap_assets.captioning.labels.learnt import PLAIN, LearntLabels, LinearModel, likeliest
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.fitting.learning.sample import Sample
from mosscap_assets.fitting.learning.training_set import (
    ENOUGH_EXAMPLES,
    FEWEST_EXAMPLES,
    TrainingSet,
    balanced,
    fitted,
)
from mosscap_assets.fitting.learning.validation import ClassReport, Validation
from mosscap_resources.records import Floats

CENTRING = 0.9
CLEARLY_BETTER = 0.15
"""Centring is given up for this much more recall, as where each speaker has one style throughout."""
SELF_TRAINING_ROUNDS, SELF_TRAINING_WEIGHT, SURE_SHARE = 3, 4.0, 0.8
EM_ROUNDS = 20
MOSTLY_PLAIN_BONUS, LARGEST_BONUS = 1.0, 2.0


class Learner:
    def __init__(self, sample: Sample, labels: Sequence[str | None]) -> None:
        self.training = TrainingSet(sample, labels)

    def reports(self) -> list[ClassReport]:
        """One for each labelled class."""
        too_few = f"it needs about {ENOUGH_EXAMPLES} examples"
        return [
            self.validation.report(slot, self._plain_bonus)
            if self.training.can_be_fitted and len(rows) >= FEWEST_EXAMPLES
            else ClassReport(slot, len(rows), problem=None if slot == NEUTRAL else too_few)
            for slot, rows in self.training.examples.items()
        ]

    def learnt(self) -> LearntLabels | None:
        """None if no class holds up."""
        if not (kept := {each.slot for each in self.reports() if each.holds_up}):
            return None
        training = self.training
        return LearntLabels(
            embedding=training.sample.scorer.embedding_identity(),
            slots=[
                slot if slot in kept else None for slot, _ in zip_longest(training.slots, training.members)
            ],
            centring=self.validation.centring,
            classifier=self._self_trained(),
            plain_bonus=self._plain_bonus,
            domain=training.domain,
        )

    @cached_property
    def validation(self) -> Validation:
        centred, uncentred = Validation(self.training, CENTRING), Validation(self.training, 0.0)
        return uncentred if uncentred.mean_recall > centred.mean_recall + CLEARLY_BETTER else centred

    @cached_property
    def probabilities(self) -> NDArray[np.floating]:
        """Of each class, for every sentence of the sample."""
        return special.softmax(self._supervised.logits(self._features), axis=1)

    @cached_property
    def _features(self) -> Floats:
        return self.training.sample.features.centred(self.validation.centring)

    @cached_property
    def _supervised(self) -> LinearModel:
        return fitted(self._features[self.training.rows], self.training.classes, len(self.training.members))

    @cached_property
    def _plain_bonus(self) -> float:
        """Labels are about balanced, but most corpora are mostly plain. Their share is estimated by EM."""
        log_odds, bonus = special.logit(self.probabilities[self.training.pool, PLAIN]), 0.0
        if_balanced = -np.log(len(self.training.members) - 1)
        for _ in range(EM_ROUNDS if len(log_odds) else 0):
            share = special.expit(log_odds + bonus).mean()
            bonus = float(np.clip(special.logit(share) - if_balanced, 0, LARGEST_BONUS))
        return round(bonus, 3)

    def _self_trained(self) -> LinearModel:
        """The unlabelled sentences that it is surest of join the examples of their class."""
        model, training = self._supervised, self.training
        rows, classes, pool, count = training.rows, training.classes, training.pool, len(training.members)
        # Where most speech is plain, too much of what would join an emotion is plain too.
        if len(pool) <= len(rows) or self._plain_bonus >= MOSTLY_PLAIN_BONUS:
            return model
        for _ in range(SELF_TRAINING_ROUNDS):
            logits = special.log_softmax(model.logits(self._features[pool]), axis=1)
            guessed = likeliest(logits, self._plain_bonus)
            surest_first = np.argsort(-logits[np.arange(len(pool)), guessed], kind="stable")
            by_class = (surest_first[guessed[surest_first] == each] for each in range(count))
            sure = np.concatenate([own[: int(SURE_SHARE * len(own))] for own in by_class])
            added = SELF_TRAINING_WEIGHT * len(rows) / len(sure) * balanced(guessed[sure])
            features = self._features[np.r_[rows, pool[sure]]]
            model = fitted(features, np.r_[classes, guessed[sure]], count, np.r_[balanced(classes), added])
        return model
