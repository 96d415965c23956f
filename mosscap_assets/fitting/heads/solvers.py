"""Weighted ridge regression, cross-validated by speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from mosscap_resources.scorers.probe.heads import FloatArray
from mosscap_resources.system.hashing import digest

FOLDS = 10
NO_FOLD = FOLDS
"""For rows that are never left out."""


@dataclass(frozen=True)
class Linear:
    """Heads side by side, with what each row scored under heads that never met its speaker."""

    weights: FloatArray
    """One row a feature and a last one for the intercept; one column a head."""
    unseen: FloatArray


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
) -> list[Linear]:
    """One fit per penalty, a value for each column of `design`. A NaN target is unknown."""
    fits = [
        Linear(np.zeros((design.shape[1], targets.shape[1])), np.zeros(targets.shape, np.float32))
        for _ in penalties
    ]
    known = np.isfinite(targets) & (row_weights > 0)[:, None]
    heads_by_rows: dict[bytes, list[int]] = {}
    for head, rows in enumerate(known.T):
        heads_by_rows.setdefault(rows.tobytes(), []).append(head)

    for heads in heads_by_rows.values():
        used = known[:, heads[0]]
        solve = _by_rows if used.sum() < design.shape[1] else _by_features
        solutions = solve(design[used], targets[used][:, heads], row_weights[used], folds[used], penalties)
        for fit, (complete, *without_fold) in zip(fits, solutions, strict=True):
            fit.weights[:, heads] = complete
            for fold, weights in enumerate(without_fold):
                rows = np.flatnonzero(folds == fold)
                fit.unseen[rows[:, None], heads] = design[rows] @ weights.astype(np.float32)
    return fits


# Both give, per penalty, the weights from all rows and then without each fold. They differ only in cost.


def _by_features(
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


def _by_rows(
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
