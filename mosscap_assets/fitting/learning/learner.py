"""Fits a classifier to a few labels, and keeps the classes that hold up in cross-validation."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import StratifiedGroupKFold

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.labels.learnt import PLAIN, LearntLabels, LinearModel, in_domain, likeliest
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.lexicon import concept_of, slot_for
from mosscap_assets.fitting.learning.sample import Sample
from mosscap_resources.records import Floats
from mosscap_resources.scorers.base import EMBEDDING_SIZE, EMBEDDING_STEPS
from mosscap_resources.scorers.emotion_classes import CLASSES, LOG_ODDS

FEWEST_EXAMPLES, ENOUGH_EXAMPLES = 2, 5
FOLDS = 5
INVERSE_PENALTY, DOMAIN_INVERSE_PENALTY = 30.0, 30.0
CENTRING = 0.9
CLEARLY_BETTER = 0.15
"""Centring is given up for this much more recall, as where each speaker has one style throughout."""
ORDINARY_WEIGHT, DOMAIN_WEIGHT = 60.0, 25.0
STAND_INS, RARE_SHARE = 5, 0.03
SELF_TRAINING_ROUNDS, SELF_TRAINING_WEIGHT, SURE_SHARE = 3, 4.0, 0.8
LARGEST_BONUS = 2.0
BY_LUCK, BY_LUCK_IF_FEW, CLASS_BY_LUCK = 0.003, 0.015, 0.1
"""The largest p-values: for the classes together, and for each."""
SHUFFLES, SHUFFLED_EXAMPLES = 2000, 20
LOWEST_PRECISION, CLEARLY = 0.6, 0.05
"""A class goes if its precision is under the first, at this p-value."""

Classes = NDArray[np.intp]
Rows = NDArray[np.intp]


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
        verdict = f"left out: {self.problem}" if self.problem else "holds up" * self.holds_up
        return "; ".join(filter(None, [verdict, self.caution]))


class _Validation(NamedTuple):
    logits: NDArray[np.floating]
    recall: float


@dataclass(frozen=True)
class Learner:
    """`labels` has a slot, NEUTRAL or None for each sentence of the sample."""

    sample: Sample
    labels: Sequence[str | None]

    def reports(self) -> list[ClassReport]:
        """One for each labelled class, from cross-validation."""
        few, tried = f"it needs about {ENOUGH_EXAMPLES} examples", self.slots if len(self.slots) > 1 else []
        return [
            self._report(tried.index(slot))
            if slot in tried and len(rows) >= FEWEST_EXAMPLES
            else ClassReport(slot, len(rows), problem=None if slot == NEUTRAL else few)
            for slot, rows in self.examples.items()
        ]

    def learnt(self) -> LearntLabels | None:
        """None if no class holds up."""
        if not (kept := {each.slot for each in self.reports() if each.holds_up}):
            return None
        classifier = self._self_trained()
        return LearntLabels(
            embedding=self.sample.scorer.embedding_identity(),
            slots=[slot if slot in kept else None for slot, _ in zip_longest(self.slots, self._members)],
            centring=self._centring,
            classifier=classifier,
            plain_bonus=self._plain_bonus,
            domain=self._domain,
        )

    @cached_property
    def slots(self) -> list[str]:
        """Those of the classes that can be tried, with plain speech first."""
        enough = (slot for slot, rows in self.examples.items() if len(rows) >= FEWEST_EXAMPLES)
        return list(dict.fromkeys([NEUTRAL, *enough]))

    @cached_property
    def unit(self) -> str:
        """What cross-validation leaves out: the largest unit of which every class has several."""
        units = (unit for unit in ("speaker", "recording") if min(self._distinct(unit)) > 1)
        return next(units, "sentence")

    @cached_property
    def probabilities(self) -> NDArray[np.floating]:
        """Of each of `slots`, for every sentence of the sample."""
        features = self.sample.features.centred(self._centring)
        return special.softmax(
            _fitted(features[self._rows], self._classes, len(self._members)).logits(features), axis=1
        )

    @cached_property
    def examples(self) -> dict[str, Rows]:
        """A concept is one class at any strength, and is worded as most of its labels are."""
        concepts = np.array([label and (concept_of(label) or NEUTRAL) for label in self.labels], object)
        examples = {}
        for concept in sorted(set(concepts) - {None}):
            rows = np.flatnonzero(concepts == concept)
            slots = Counter(self.labels[row] or "" for row in rows.tolist())
            slot, count = slots.most_common(1)[0]
            examples[slot if count > 0.8 * len(rows) else slot_for(concept)] = rows
        return examples

    @cached_property
    def unlabelled(self) -> Rows:
        is_kept = self.sample.sentences["rejected"].is_null().to_numpy()
        return np.flatnonzero(is_kept & np.array([label is None for label in self.labels], bool))

    @cached_property
    def _pool(self) -> Rows:
        """The unlabelled sentences that the classes will be applied to."""
        return self.unlabelled[in_domain(self._domain, self.sample.features.take(self.unlabelled))]

    @cached_property
    def _members(self) -> list[Rows]:
        """The examples of each of `slots`, and then of the scorer's emotions that the user did not label.

        Without those, every emotion in the corpus would pass for the nearest class. The sentences that the
        scorer is surest of stand in for them, and for plain speech if too little is labelled neutral.
        """
        members = [self.examples.get(slot, np.empty(0, np.intp)) for slot in self.slots]
        log_odds = np.nan_to_num(score_matrix(self.sample.sentences, LOG_ODDS), nan=-20)
        if len(members[PLAIN]) < FEWEST_EXAMPLES:
            ranked = self._pool[np.argsort(special.logsumexp(log_odds[self._pool], axis=1), kind="stable")]
            plainest = ranked[: max(len(ranked) // 10, STAND_INS)]
            members[PLAIN] = np.r_[members[PLAIN], np.random.default_rng(0).permutation(plainest)[:STAND_INS]]
        heard = self.sample.sentences["heard"].to_numpy()
        for column, emotion in enumerate(CLASSES):
            rows = self._pool[heard[self._pool] == emotion]
            is_taken = emotion in map(concept_of, self.slots) or any(
                (heard[own] == emotion).mean() > 0.5 for own in self.examples.values()
            )
            if len(rows) >= max(STAND_INS, RARE_SHARE * len(self._pool)) and not is_taken:
                members.append(rows[np.argsort(-log_odds[rows, column], kind="stable")[:STAND_INS]])
        return members

    @property
    def _rows(self) -> Rows:
        return np.concatenate(self._members)

    @property
    def _classes(self) -> Classes:
        return np.repeat(np.arange(len(self._members)), list(map(len, self._members)))

    def _groups(self, unit: str) -> NDArray[np.object_]:
        column = {"speaker": "person", "recording": "recording_id", "sentence": "sentence_id"}[unit]
        return self.sample.sentences[column].to_numpy()

    def _distinct(self, unit: str) -> list[int]:
        return [len(set(self._groups(unit)[rows])) for rows in self._members if len(rows)]

    @cached_property
    def _domain(self) -> LinearModel:
        """A few labels from one studio say nothing of other speech, which the classes must leave alone."""
        marked = np.concatenate([self.examples[slot] for slot in self.slots[1:]])
        own = self.sample.features.speaker_mean[marked, :EMBEDDING_SIZE]
        ordinary = self.sample.scorer.ordinary_embeddings() / EMBEDDING_STEPS
        sizes = [len(ordinary), len(own)]
        weights = np.repeat(np.divide([ORDINARY_WEIGHT, DOMAIN_WEIGHT], sizes), sizes)
        model = LogisticRegression(C=DOMAIN_INVERSE_PENALTY, max_iter=500)
        model.fit(np.vstack([ordinary, own]), np.repeat([0, 1], sizes), weights)
        return LinearModel(
            weights=model.coef_.round(5).tolist(), intercepts=model.intercept_.round(5).tolist()
        )

    @cached_property
    def _validations(self) -> dict[float, _Validation]:
        rows, classes, groups = self._rows, self._classes, self._groups(self.unit)[self._rows]
        with warnings.catch_warnings(action="ignore"):  # that a class has fewer examples than there are folds
            splitter = StratifiedGroupKFold(min(FOLDS, len(set(groups)), np.bincount(classes).max()))
            folds = list(splitter.split(rows, classes, groups))
        validations = {}
        for centring in (CENTRING, 0.0):
            features = self.sample.features.take(rows).centred(centring)
            logits = np.zeros((len(rows), len(self._members)))
            for fitted, tested in folds:
                logits[tested] = _fitted(features[fitted], classes[fitted], len(self._members)).logits(
                    features[tested]
                )
            hits = np.bincount(classes, logits.argmax(axis=1) == classes) / np.bincount(classes).clip(1)
            validations[centring] = _Validation(logits, float(hits.mean()))
        return validations

    @cached_property
    def _centring(self) -> float:
        centred, plain = (self._validations[each].recall for each in (CENTRING, 0.0))
        return 0.0 if plain > centred + CLEARLY_BETTER else CENTRING

    @cached_property
    def _plain_bonus(self) -> float:
        """Labels are about balanced, but most corpora are mostly plain. Their share is estimated by EM."""
        probabilities, bonus = self.probabilities[self._pool], 0.0
        for _ in range(20 * bool(len(probabilities))):
            plain = special.expit(special.logit(probabilities[:, PLAIN]) + bonus).mean()
            bonus = float(np.clip(special.logit(plain) + np.log(len(self._members) - 1), 0, LARGEST_BONUS))
        return round(bonus, 3)

    def _self_trained(self) -> LinearModel:
        """The unlabelled sentences that it is surest of join the examples of their class."""
        features, rows, classes = self.sample.features.centred(self._centring), self._rows, self._classes
        pool, count = self._pool, len(self._members)
        model = _fitted(features[rows], classes, count)
        # Where most speech is plain, too much of what would join an emotion is plain too.
        for _ in range(SELF_TRAINING_ROUNDS * (len(pool) > len(rows) and self._plain_bonus < 1)):
            logits = special.log_softmax(model.logits(features[pool]), axis=1)
            guessed = likeliest(logits, self._plain_bonus)
            ranked = [
                sorted(np.flatnonzero(guessed == each), key=lambda row: -logits[row, guessed[row]])
                for each in range(count)
            ]
            sure = np.array([row for own in ranked for row in own[: int(SURE_SHARE * len(own))]], np.intp)
            weights = np.r_[
                _balanced(classes), SELF_TRAINING_WEIGHT * len(rows) / len(sure) * _balanced(guessed[sure])
            ]
            model = _fitted(features[np.r_[rows, pool[sure]]], np.r_[classes, guessed[sure]], count, weights)
        return model

    @cached_property
    def _judged(self) -> Rows:
        """The places in `_rows` that count in validation. Stand-ins count only if there is no other class."""
        is_labelled = np.array([self.labels[row] is not None for row in self._rows])
        return np.flatnonzero(is_labelled | (len(set(self._classes[is_labelled])) < 2))

    def _report(self, index: int) -> ClassReport:
        logits = special.log_softmax(self._validations[self._centring].logits[self._judged], axis=1)
        classes, rows = self._classes[self._judged], self.examples[self.slots[index]]
        is_own, is_named = classes == index, likeliest(logits, self._plain_bonus) == index
        hits, named = int((is_own & is_named).sum()), int(is_named.sum())
        problem = None
        if index != PLAIN:
            ranks = logits[is_own, index], logits[~is_own, index]
            if (
                not self._beats_chance
                or stats.mannwhitneyu(*ranks, alternative="greater").pvalue > CLASS_BY_LUCK
            ):
                problem = "it is told from the others no better than by chance"
            elif stats.binom.cdf(hits, named, LOWEST_PRECISION) < CLEARLY:
                problem = "it is too often wrong"
        sole = next(
            (unit for unit in ("recording", "speaker") if len(set(self._groups(unit)[rows])) == 1), None
        )
        caution = sole and f"all its examples are one {sole}, which may be all that was learnt"
        precision, recall = hits / named if named else None, hits / int(is_own.sum())
        return ClassReport(self.slots[index], len(rows), precision, recall, problem, caution)

    @cached_property
    def _beats_chance(self) -> bool:
        """Whether examples of one class are more alike than those of shuffled classes."""
        rng = np.random.default_rng(0)
        places = rng.permutation(self._judged)
        own_classes = (
            places[self._classes[places] == each][:SHUFFLED_EXAMPLES] for each in set(self._classes)
        )
        places = np.concatenate(list(own_classes))
        rows, classes = self._rows[places], self._classes[places]
        features, groups = (
            self.sample.features.take(rows).centred(self._centring),
            self._groups(self.unit)[rows],
        )
        similarity = cosine_similarity(features - features.mean(axis=0)) * (groups[:, None] != groups)
        labellings = (classes, *(rng.permutation(classes) for _ in range(SHUFFLES)))
        own, *others = (similarity[each[:, None] == each].sum() for each in labellings)
        # A dozen labels can be shuffled in too few ways to reach the smaller p-value.
        return bool(
            np.mean(np.array(others) >= own - 1e-6) <= (BY_LUCK if len(rows) > 12 else BY_LUCK_IF_FEW)
        )


def _balanced(classes: Classes) -> NDArray[np.floating]:
    counts = np.bincount(classes)
    return len(classes) / np.count_nonzero(counts) / counts[classes]


def _fitted(
    features: Floats, classes: Classes, count: int, weights: NDArray[np.floating] | None = None
) -> LinearModel:
    """Of `count` classes. One that has no example is never likely."""
    rows, intercepts = np.zeros((count, features.shape[1])), np.full(count, -30.0)
    intercepts[present := np.unique(classes)] = 0
    if len(present) > 1:
        model = LogisticRegression(C=INVERSE_PENALTY, max_iter=500)
        model.fit(features, classes, _balanced(classes) if weights is None else weights)
        fitted = present[-len(model.coef_) :]  # Of two classes, the first is the reference.
        rows[fitted], intercepts[fitted] = model.coef_, model.intercept_
    return LinearModel(weights=rows.round(5).tolist(), intercepts=intercepts.round(5).tolist())
