"""What the fits of all heads share: standardised features, folds by speaker, and the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.heads.solvers import (
    NO_FOLD,
    LinearFit,
    Mask,
    compose,
    multinomial,
    predict_out_of_fold,
    ridge,
    speaker_folds,
)
from mosscap_resources.scorers.catalog import DIMENSIONS
from mosscap_resources.scorers.probe.features import FEATURE_COUNT, MEASURE_COUNT
from mosscap_resources.scorers.probe.heads import FloatArray, Head, read_out, standardised

BARS = {"r": 0.6, "AUC": 0.9}
SENTENCE_BAR = 0.4
"""A score must also reach this r on sentence-length pieces, which is what it is used on."""
_ENOUGH_FOR_A_MEAN = 20

_WIDTH = (FEATURE_COUNT - MEASURE_COUNT) // 2
# How much each block of features may explain, however many it has: measures, means, deviations, intercept.
_BLOCKS = ((MEASURE_COUNT, 0.08), (_WIDTH, 0.75), (_WIDTH, 0.25), (1, 1e4))
_PENALTY = np.concatenate([np.full(count, count / share) for count, share in _BLOCKS])


@dataclass(frozen=True)
class Candidate:
    """A fitted head, which is kept if its figure reaches the bar."""

    head: Head
    fit: LinearFit

    @property
    def holds_up(self) -> bool:
        on_sentences = self.head.sentence_figure
        return self.head.figure >= BARS[self.head.metric] and (
            on_sentences is None or on_sentences >= SENTENCE_BAR
        )

    def rated(self, **figures: float) -> "Candidate":
        rounded = {name: round(float(figure), 4) for name, figure in figures.items()}
        return Candidate(self.head.model_copy(update=rounded), self.fit)


class Regression:
    """Fits heads on one table. Every fit also says what each row scores with its speaker left out."""

    def __init__(self, table: FeatureTable) -> None:
        self.table = table
        # Scored clips set the scale where there are any: they are the most varied, and the fewest.
        scored = table.where(lambda example: not example.scores.keys().isdisjoint(DIMENSIONS))
        typical = table.features[scored] if scored.any() else table.features
        self.centre, self.scale = typical.mean(axis=0), np.maximum(typical.std(axis=0), 1e-4)
        self.design = standardised(table.features, self.centre, self.scale)
        self.folds = speaker_folds([example.speaker for example in table.examples])[table.owner]

    def ridge(
        self, targets: FloatArray, row_weights: FloatArray, strengths: Sequence[float]
    ) -> list[LinearFit]:
        return ridge(self.design, targets, row_weights, self.folds, [_PENALTY * each for each in strengths])

    def invariant_to(
        self, directions: FloatArray, target: FloatArray, row_weights: FloatArray, strength: float
    ) -> LinearFit:
        """One head whose output does not move along these directions in feature space."""
        count = len(directions)
        [fit] = ridge(
            np.vstack([self.design, directions]),
            np.r_[target, np.zeros(count)][:, None],
            np.r_[row_weights, np.full(count, row_weights.sum())],
            np.r_[self.folds, np.full(count, NO_FOLD)],
            [_PENALTY * strength],
        )
        return LinearFit(fit.weights, fit.out_of_fold[:-count])

    def classes(
        self,
        labels: FloatArray,
        row_weights: FloatArray,
        strength: float,
        ignored: FloatArray,
        by_speaker: bool = True,
    ) -> LinearFit:
        """Each class's log-odds against class 0, which do not move along the `ignored` directions.

        Unless `by_speaker`, there is one fit, and only the rows that have no weight are out of it.
        """
        folds = self.folds if by_speaker else np.zeros_like(self.folds)
        return multinomial(self.design, labels, row_weights, folds, _PENALTY * strength, ignored)

    def between_sets(self, alike: Mask) -> FloatArray:
        """How these rows differ from set to set. A head that should rate them alike must ignore that."""
        sets, alike = self.table.collections, alike & self.table.recorded_sentences
        means = [
            self.design[rows].mean(axis=0)
            for rows in (alike & (sets == name) for name in np.unique(sets))
            if len(np.unique(self.table.owner[rows])) >= _ENOUGH_FOR_A_MEAN
        ]
        return np.reshape([mean - means[0] for mean in means[1:]], (-1, self.design.shape[1]))

    def features(self, columns: Sequence[int]) -> LinearFit:
        """Single features, in the form of heads."""
        picks = np.arange(FEATURE_COUNT + 1)[:, None] == np.array(columns)
        return LinearFit(picks.astype(float), self.design[:, columns])

    def calibrated(self, evidence: LinearFit, labels: FloatArray, row_weights: FloatArray) -> LinearFit:
        """Log-odds from other heads' outputs, folded back into one linear head."""
        inputs, known = evidence.out_of_fold.astype(float), np.isfinite(labels)

        def fitted(rows: Mask) -> LogisticRegression:
            model = LogisticRegression(C=100, solver="newton-cholesky")
            return model.fit(inputs[rows], labels[rows], row_weights[rows])

        # A row without a label is never fitted on, but it is scored like the rest of its fold.
        log_odds = predict_out_of_fold(
            self.folds, lambda test: fitted(known & ~test).decision_function(inputs[test])
        )
        return LinearFit(compose(evidence.weights, fitted(known)), log_odds[:, None])


def side_by_side(fits: Sequence[LinearFit]) -> LinearFit:
    return LinearFit(np.hstack([fit.weights for fit in fits]), np.hstack([fit.out_of_fold for fit in fits]))


def read_out_of_fold(candidates: Sequence[Candidate]) -> tuple[FloatArray, dict[str, FloatArray]]:
    return read_out([c.head for c in candidates], side_by_side([c.fit for c in candidates]).out_of_fold)


def reported(candidates: Sequence[Candidate]) -> FloatArray:
    """The 99 scores as the scorer would report them for unseen speakers. Figures are taken on these."""
    return read_out_of_fold(candidates)[0]


def auc(score: FloatArray, labels: FloatArray, rows: Mask) -> float:
    known = rows & np.isfinite(labels)
    return round(float(roc_auc_score(labels[known], score[known])), 4)


def correlation(guess: FloatArray, truth: FloatArray, rows: Mask | bool = True) -> float:
    """Pearson's r over those of the rows whose truth is known, or 0 where it would say nothing."""
    known = rows & np.isfinite(truth)
    guess, truth = guess[known], truth[known]
    if len(truth) < 3 or not np.ptp(truth) or not np.ptp(guess):
        return 0.0
    return float(np.corrcoef(guess, truth)[0, 1])
