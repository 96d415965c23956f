"""Weighted multinomial logistic regression, cross-validated by speaker."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, special

from mosscap_assets.fitting.ridge import Linear
from mosscap_resources.scorers.probe.heads import Floats

# The penalty leaves next to no weight on the directions beyond these, and they would be most of the work.
_COMPONENTS = 512


def multinomial(
    design: Floats,
    possible: NDArray[np.bool_],
    row_weights: Floats,
    folds: NDArray[np.intp],
    penalty: Floats,
    ignored: Floats,
) -> Linear:
    """Each class's log-odds against the first. `design` ends in a column of ones, which is not penalised.

    `possible` marks the classes that each row may be. No output moves along a row of `ignored`.
    """
    known = possible.any(axis=1) & ~possible.all(axis=1) & (row_weights > 0)
    axes, variances = _principal_axes(design[known], row_weights[known], penalty, ignored)
    # With the curvature near 1 along every axis, L-BFGS needs tens of steps and not hundreds.
    step = (1 + variances / 20) ** -0.5
    basis = np.column_stack([axes * step, np.eye(len(axes))[-1] * (row_weights[known].sum() / 20) ** -0.5])
    inputs, decay = design @ basis.astype(np.float32), np.r_[step**2, 0][:, None]

    def fitted(rows: NDArray[np.bool_]) -> Floats:
        weights = _solve(inputs[rows], possible[rows], row_weights[rows], decay)
        return weights[:, 1:] - weights[:, :1]

    unseen = np.zeros((len(design), possible.shape[1] - 1), np.float32)
    for fold in np.unique(folds):
        unseen[folds == fold] = inputs[folds == fold] @ fitted(known & (folds != fold))
    return Linear(basis @ fitted(known), unseen)


def _principal_axes(
    design: Floats, row_weights: Floats, penalty: Floats, ignored: Floats
) -> tuple[Floats, Floats]:
    """Of the centred features, scaled so that the penalty is 1 along each."""
    mean = np.average(design[:, :-1], axis=0, weights=row_weights)
    root = penalty[:-1] ** -0.5
    weighted = ((design[:, :-1] - mean) * root * np.sqrt(row_weights)[:, None]).astype(np.float32)
    blind = linalg.orth((ignored[:, :-1] * root).T).astype(np.float32)
    weighted -= weighted @ blind @ blind.T
    variances, axes = linalg.eigh(weighted.T @ weighted, driver="evd")
    axes = axes[:, -_COMPONENTS:]
    axes = (axes - blind @ (blind.T @ axes)) * root[:, None]
    return np.vstack([axes, -mean @ axes]), np.maximum(variances[-_COMPONENTS:], 0)


def _solve(inputs: Floats, possible: NDArray[np.bool_], row_weights: Floats, decay: Floats) -> Floats:
    """scikit-learn's takes neither open labels nor a penalty per input."""
    shape = (inputs.shape[1], possible.shape[1])

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(shape)
        logits = (inputs @ weights.astype(np.float32)).astype(float)
        allowed = np.where(possible, logits, -np.inf)
        total, within = (special.logsumexp(each, axis=1, keepdims=True) for each in (logits, allowed))
        misses = (np.exp(logits - total) - np.exp(allowed - within)) * row_weights[:, None]
        value = (decay * weights**2).sum() / 2 + row_weights @ (total - within)[:, 0]
        return value, (inputs.T @ misses.astype(np.float32) + decay * weights).ravel()

    found = optimize.minimize(
        loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}
    )
    return found.x.reshape(shape)
