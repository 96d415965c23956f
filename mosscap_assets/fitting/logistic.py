"""Weighted multinomial logistic regression, cross-validated by speaker."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from mosscap_assets.fitting.heads.solvers import Linear
from mosscap_resources.scorers.probe.heads import FloatArray

# The penalty leaves next to no weight on the directions beyond these, and they would be most of the work.
_COMPONENTS = 512


def multinomial(
    design: FloatArray,
    classes: FloatArray,
    row_weights: FloatArray,
    folds: NDArray[np.intp],
    penalty: FloatArray,
    ignored: FloatArray,
) -> Linear:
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
    return Linear(weights, unseen)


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
