"""Cross-validates the classes of a training set, and says which of them hold up."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import StratifiedGroupKFold

from mosscap_assets.captioning.labels.learnt import PLAIN, likeliest
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.fitting.learning.training_set import Rows, TrainingSet, fitted

FOLDS = 5
BY_LUCK, BY_LUCK_IF_FEW, CLASS_BY_LUCK = 0.003, 0.015, 0.1
"""The largest p-values: for the classes together, and for each."""
FEW_LABELS = 12
"""They can be shuffled in too few ways to reach BY_LUCK."""
SHUFFLES, SHUFFLED_EXAMPLES = 2000, 20
LOWEST_PRECISION, CLEARLY = 0.6, 0.05
"""A class goes if its precision is under the first, at this p-value."""


class ClassReport(NamedTuple):
    slot: str
    examples: int
    precision: float | None = None
    recall: float | None = None
    problem: str | None = None
    """Why it is left out."""
    caution: str | None = None

    @property
    def name(self) -> str:
        return concept_of(self.slot) or NEUTRAL

    @property
    def holds_up(self) -> bool:
        return self.slot != NEUTRAL and not self.problem

    @property
    def verdict(self) -> str:
        verdict = f"left out: {self.problem}" if self.problem else "passed" * self.holds_up
        return "; ".join(filter(None, [verdict, self.caution]))


@dataclass(frozen=True)
class Validation:
    training: TrainingSet
    centring: float

    @cached_property
    def unit(self) -> str:
        """What is left out of each fit: the largest unit of which every class has several."""
        members = [rows for rows in self.training.members if len(rows)]
        units = ("speaker", "recording")
        return next((u for u in units if all(self._distinct(u, rows) > 1 for rows in members)), "sentence")

    @property
    def mean_recall(self) -> float:
        classes = self.training.classes
        hits = np.bincount(classes, self._logits.argmax(axis=1) == classes)
        return float(np.mean(hits / np.bincount(classes).clip(1)))

    def report(self, slot: str, plain_bonus: float) -> ClassReport:
        index, rows = self.training.slots.index(slot), self.training.examples[slot]
        logits = special.log_softmax(self._logits[self._judged], axis=1)
        is_own, is_named = (
            self.training.classes[self._judged] == index,
            likeliest(logits, plain_bonus) == index,
        )
        hits, named, problem = int((is_own & is_named).sum()), int(is_named.sum()), None
        if index != PLAIN:
            ranks = logits[is_own, index], logits[~is_own, index]
            if not self._beats_chance or stats.mannwhitneyu(*ranks, alternative="greater")[1] > CLASS_BY_LUCK:
                problem = "it is distinguished from the others no better than chance"
            elif stats.binom.cdf(hits, named, LOWEST_PRECISION) < CLEARLY:
                problem = "its precision is too low"
        sole = next((unit for unit in ("recording", "speaker") if self._distinct(unit, rows) == 1), None)
        caution = sole and f"all its examples are one {sole}, which may be all that was learnt"
        return ClassReport(
            slot, len(rows), hits / named if named else None, hits / len(rows), problem, caution
        )

    def _distinct(self, unit: str, rows: Rows) -> int:
        return len(set(self.training.groups(unit)[rows]))

    @cached_property
    def _features(self) -> NDArray[np.float32]:
        return self.training.sample.features.take(self.training.rows).centred(self.centring)

    @cached_property
    def _groups(self) -> NDArray[np.object_]:
        return self.training.groups(self.unit)[self.training.rows]

    @cached_property
    def _logits(self) -> NDArray[np.floating]:
        features, classes, count = self._features, self.training.classes, len(self.training.members)
        splitter = StratifiedGroupKFold(min(FOLDS, len(set(self._groups)), np.bincount(classes).max()))
        with warnings.catch_warnings(action="ignore"):  # that a class has fewer examples than there are folds
            folds = list(splitter.split(features, classes, self._groups))
        logits = np.zeros((len(classes), count))
        for known, tested in folds:
            logits[tested] = fitted(features[known], classes[known], count).logits(features[tested])
        return logits

    @cached_property
    def _judged(self) -> Rows:
        """The places in the training set that count. Stand-ins count only if there is no other class."""
        is_labelled = np.array([self.training.labels[row] is not None for row in self.training.rows])
        return np.flatnonzero(is_labelled | (len(set(self.training.classes[is_labelled])) < 2))

    @cached_property
    def _beats_chance(self) -> bool:
        """Whether examples of one class are more alike than those of shuffled classes."""
        rng, classes = np.random.default_rng(0), self.training.classes
        places = rng.permutation(self._judged)
        places = np.concatenate(
            [places[classes[places] == each][:SHUFFLED_EXAMPLES] for each in set(classes)]
        )
        features, groups, classes = self._features[places], self._groups[places], classes[places]
        similarity = cosine_similarity(features - features.mean(axis=0)) * (groups[:, None] != groups)
        labellings = (classes, *(rng.permutation(classes) for _ in range(SHUFFLES)))
        own, *others = (similarity[each[:, None] == each].sum() for each in labellings)
        by_luck = float(np.mean(np.array(others) >= own - 1e-6))
        return by_luck <= (BY_LUCK if len(places) > FEW_LABELS else BY_LUCK_IF_FEW)
