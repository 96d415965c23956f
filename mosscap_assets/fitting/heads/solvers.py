"""Weighted ridge and logistic regression, cross-validated by speaker."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from mosscap_resources.scorers.probe.heads import FloatArray
from mosscap_resources.system.hashing import digest

FOLDS = 10
NO_FOLD = FOLDS
"""The fold of rows that are never left out."""
# The penalty leaves next to no weight on the directions beyond these, and they would be most of the work.
_COMPONENTS = 512
_NEVER = -30.0

Folds = NDArray[np.intp]
Mask = NDArray[np.bool_]


class LinearFit(NamedTuple):
    """Linear heads, a column for each."""

    weights: FloatArray
    """There is a row for each feature, and a last one for the intercept."""
    out_of_fold: FloatArray
    """Each row's outputs under weights that were fitted without its speaker."""

    def head(self, column: int) -> "LinearFit":
        return LinearFit(self.weights[:, [column]], self.out_of_fold[:, [column]])


class _RidgeProblem(NamedTuple):
    """Both solvers yield the weights from all rows and then without each fold. They differ only in cost."""

    design: FloatArray
    targets: FloatArray
    row_weights: FloatArray
    folds: Folds

    def primal(self, penalties: Sequence[FloatArray]) -> Iterator[list[FloatArray]]:
        """X'WX and X'WY add up over rows, so a fold is left out by subtracting its own."""
        root = np.sqrt(self.row_weights[:, None])
        grams, products = [], []
        for fold in range(FOLDS + 1):
            rows = self.folds == fold
            weighted = self.design[rows] * root[rows]
            grams.append(weighted.T @ weighted)
            products.append(weighted.T @ (self.targets[rows] * root[rows]))
        gram, product = reduce(np.add, grams), reduce(np.add, products)
        for penalty in penalties:
            left_out = zip([0, *grams[:FOLDS]], [0, *products[:FOLDS]], strict=True)
            yield [_solve(gram - own_gram, penalty, product - own) for own_gram, own in left_out]

    def dual(self, penalties: Sequence[FloatArray]) -> Iterator[list[FloatArray]]:
        design, targets, row_weights, folds = self
        for penalty in penalties:
            basis = design / penalty
            kernel = basis @ design.T
            yield [
                basis[kept].T @ _solve(kernel[np.ix_(kept, kept)], 1 / row_weights[kept], targets[kept])
                for kept in (folds != fold for fold in range(-1, FOLDS))
            ]


def speaker_folds(speakers: Sequence[str]) -> Folds:
    """A fold for each entry, the same for all of a speaker's and whatever the order of the input."""
    shuffled = sorted(set(speakers), key=digest)
    fold_of = {speaker: place % FOLDS for place, speaker in enumerate(shuffled)}
    return np.array([fold_of[speaker] for speaker in speakers], np.intp)


def predict_out_of_fold(folds: Folds, predict: Callable[[Mask], FloatArray]) -> FloatArray:
    """`predict` gets the rows of one fold, and returns their outputs under a fit to the other rows."""
    by_fold = np.concatenate([predict(folds == fold) for fold in np.unique(folds)])
    in_order = np.empty_like(by_fold)
    in_order[np.argsort(folds, kind="stable")] = by_fold
    return in_order


def compose(first: FloatArray, model: LogisticRegression) -> FloatArray:
    """The weights of one linear head that applies `model` to the outputs of the weights `first`."""
    weights = first @ model.coef_.T
    weights[-1] += model.intercept_
    return weights


def ridge(
    design: FloatArray,
    targets: FloatArray,
    row_weights: FloatArray,
    folds: Folds,
    penalties: Sequence[FloatArray],
) -> list[LinearFit]:
    """One fit for each penalty, which has a value for each column of `design`. A NaN target is unknown."""
    shape = design.shape[1], targets.shape[1]
    fits = [LinearFit(np.zeros(shape), np.zeros(targets.shape, np.float32)) for _ in penalties]
    known = np.isfinite(targets) & (row_weights > 0)[:, None]
    heads_by_rows: dict[bytes, list[int]] = {}
    for head, rows in enumerate(known.T):
        heads_by_rows.setdefault(rows.tobytes(), []).append(head)

    for heads in heads_by_rows.values():
        used = known[:, heads[0]]
        problem = _RidgeProblem(design[used], targets[used][:, heads], row_weights[used], folds[used])
        solve = problem.dual if used.sum() < design.shape[1] else problem.primal
        for fit, (complete, *without_fold) in zip(fits, solve(penalties), strict=True):
            fit.weights[:, heads] = complete
            for fold, weights in enumerate(without_fold):
                rows = np.flatnonzero(folds == fold)
                fit.out_of_fold[rows[:, None], heads] = design[rows] @ weights.astype(np.float32)
    return fits


def multinomial(
    design: FloatArray,
    classes: FloatArray,
    row_weights: FloatArray,
    folds: Folds,
    penalty: FloatArray,
    ignored: FloatArray,
) -> LinearFit:
    """Each class's log-odds against class 0. A NaN class is unknown, and `design` ends in a column of ones.

    No output moves along a row of `ignored`.
    """
    known = np.isfinite(classes) & (row_weights > 0)
    axes = _principal_axes(design[known], row_weights[known], penalty, ignored)
    inputs = design @ axes.astype(np.float32)

    def fitted(rows: Mask) -> FloatArray:
        model = LogisticRegression(solver="newton-cg", tol=1e-5)
        found = compose(axes, model.fit(inputs[rows], classes[rows], row_weights[rows]))
        weights = np.zeros((len(axes), int(np.nanmax(classes))))
        weights[-1] = _NEVER  # for a class that these rows lack
        against_first = found if len(model.classes_) == 2 else found[:, 1:] - found[:, :1]
        weights[:, model.classes_[1:].astype(int) - 1] = against_first
        return weights

    complete = fitted(known)
    out_of_fold = predict_out_of_fold(
        folds, lambda test: design[test] @ (fitted(known & ~test) if (known & ~test).any() else complete)
    )
    return LinearFit(complete, out_of_fold.astype(np.float32))


def _principal_axes(
    design: FloatArray, row_weights: FloatArray, penalty: FloatArray, ignored: FloatArray
) -> FloatArray:
    """The principal axes of the centred features, scaled so that the penalty is 1 along each."""
    mean = np.average(design[:, :-1], axis=0, weights=row_weights)
    root = penalty[:-1] ** -0.5
    weighted = ((design[:, :-1] - mean) * root * np.sqrt(row_weights)[:, None]).astype(np.float32)
    blind = linalg.orth((ignored[:, :-1] * root).T).astype(np.float32)
    weighted -= weighted @ blind @ blind.T
    _, axes = linalg.eigh(weighted.T @ weighted, driver="evd")
    axes = axes[:, -_COMPONENTS:]
    axes = (axes - blind @ (blind.T @ axes)) * root[:, None]
    return np.vstack([axes, -mean @ axes])


def _solve(symmetric: FloatArray, diagonal: FloatArray, right: FloatArray) -> FloatArray:
    """Overwrites `symmetric`."""
    symmetric[np.diag_indices_from(symmetric)] += diagonal
    factor = linalg.cho_factor(symmetric.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right, check_finite=False)
