"""Weighted ridge regression, cross-validated by speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from mosscap_resources.scorers.probe.heads import FloatArray
from mosscap_resources.system.hashing import digest

FOLDS = 10
NO_FOLD = FOLDS
"""For rows that are never left out."""
# The penalty leaves next to no weight on the directions beyond these, and they would be most of the work.
_COMPONENTS = 512


@dataclass(frozen=True)
class LinearFit:
    """Heads side by side, with what each row scored under heads that never met its speaker."""

    weights: FloatArray
    """One row a feature and a last one for the intercept; one column a head."""
    out_of_fold: FloatArray


def speaker_folds(speakers: Sequence[str]) -> NDArray[np.intp]:
    """A fold for each entry, the same for all of a speaker's and whatever the order of the input."""
    shuffled = sorted(set(speakers), key=digest)
    fold_of = {speaker: place % FOLDS for place, speaker in enumerate(shuffled)}
    return np.array([fold_of[speaker] for speaker in speakers], np.intp)


def ridge(
    design: FloatArray,
    targets: FloatArray,
    row_weights: FloatArray,
    folds: NDArray[np.intp],
    penalties: Sequence[FloatArray],
) -> list[LinearFit]:
    """One fit per penalty, a value for each column of `design`. A NaN target is unknown."""
    fits = [
        LinearFit(np.zeros((design.shape[1], targets.shape[1])), np.zeros(targets.shape, np.float32))
        for _ in penalties
    ]
    known = np.isfinite(targets) & (row_weights > 0)[:, None]
    heads_by_rows: dict[bytes, list[int]] = {}
    for head, rows in enumerate(known.T):
        heads_by_rows.setdefault(rows.tobytes(), []).append(head)

    for heads in heads_by_rows.values():
        used = known[:, heads[0]]
        solve = _solve_dual if used.sum() < design.shape[1] else _solve_primal
        solutions = solve(design[used], targets[used][:, heads], row_weights[used], folds[used], penalties)
        for fit, (complete, *without_fold) in zip(fits, solutions, strict=True):
            fit.weights[:, heads] = complete
            for fold, weights in enumerate(without_fold):
                rows = np.flatnonzero(folds == fold)
                fit.out_of_fold[rows[:, None], heads] = design[rows] @ weights.astype(np.float32)
    return fits


# Both give, per penalty, the weights from all rows and then without each fold. They differ only in cost.


def _solve_primal(
    design: FloatArray,
    targets: FloatArray,
    row_weights: FloatArray,
    folds: NDArray[np.intp],
    penalties: Sequence[FloatArray],
) -> Iterator[list[FloatArray]]:
    """X'WX and X'WY add up over rows, so a fold is left out by subtracting its own."""
    root = np.sqrt(row_weights[:, None])
    grams, products = [], []
    for fold in range(FOLDS + 1):
        rows = folds == fold
        weighted = design[rows] * root[rows]
        grams.append(weighted.T @ weighted)
        products.append(weighted.T @ (targets[rows] * root[rows]))
    gram, product = reduce(np.add, grams), reduce(np.add, products)
    for penalty in penalties:
        left_out = zip([0, *grams[:FOLDS]], [0, *products[:FOLDS]], strict=True)
        yield [_solve(gram - own_gram, penalty, product - own) for own_gram, own in left_out]


def _solve_dual(
    design: FloatArray,
    targets: FloatArray,
    row_weights: FloatArray,
    folds: NDArray[np.intp],
    penalties: Sequence[FloatArray],
) -> Iterator[list[FloatArray]]:
    for penalty in penalties:
        basis = design / penalty
        kernel = basis @ design.T
        yield [
            basis[kept].T @ _solve(kernel[np.ix_(kept, kept)], 1 / row_weights[kept], targets[kept])
            for kept in (folds != fold for fold in range(-1, FOLDS))
        ]


def _solve(symmetric: FloatArray, diagonal: FloatArray, right: FloatArray) -> FloatArray:
    """Overwrites `symmetric`."""
    symmetric[np.diag_indices_from(symmetric)] += diagonal
    factor = linalg.cho_factor(symmetric.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right, check_finite=False)


def multinomial(
    design: FloatArray,
    classes: FloatArray,
    row_weights: FloatArray,
    folds: NDArray[np.intp],
    penalty: FloatArray,
    ignored: FloatArray,
) -> LinearFit:
    """Each class's log-odds against class 0. A NaN class is unknown, and `design` ends in a column of ones.

    No output moves along a row of `ignored`.
    """
    known = np.isfinite(classes) & (row_weights > 0)
    axes = _principal_axes(design[known], row_weights[known], penalty, ignored)
    inputs = design @ axes.astype(np.float32)

    def fitted(rows: NDArray[np.bool_]) -> FloatArray:
        model = LogisticRegression(solver="newton-cg", tol=1e-5).fit(
            inputs[rows], classes[rows], row_weights[rows]
        )
        weights = axes @ model.coef_.T
        weights[-1] += model.intercept_
        return weights if len(model.classes_) == 2 else weights[:, 1:] - weights[:, :1]

    weights = fitted(known)
    unseen = np.zeros((len(design), weights.shape[1]), np.float32)
    for fold in np.unique(folds):
        unseen[folds == fold] = design[folds == fold] @ fitted(known & (folds != fold))
    return LinearFit(weights, unseen)


def _principal_axes(
    design: FloatArray, row_weights: FloatArray, penalty: FloatArray, ignored: FloatArray
) -> FloatArray:
    """Of the centred features, scaled so that the penalty is 1 along each."""
    mean = np.average(design[:, :-1], axis=0, weights=row_weights)
    root = penalty[:-1] ** -0.5
    weighted = ((design[:, :-1] - mean) * root * np.sqrt(row_weights)[:, None]).astype(np.float32)
    blind = linalg.orth((ignored[:, :-1] * root).T).astype(np.float32)
    weighted -= weighted @ blind @ blind.T
    _, axes = linalg.eigh(weighted.T @ weighted, driver="evd")
    axes = axes[:, -_COMPONENTS:]
    axes = (axes - blind @ (blind.T @ axes)) * root[:, None]
    return np.vstack([axes, -mean @ axes])
