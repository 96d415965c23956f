"""Statistics over groups of rows, such as a clip's sentences, without a Python loop over the groups."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.records import Floats


class Groups:
    """A group's result depends on its own rows alone."""

    def __init__(self, labels: NDArray[np.integer]) -> None:
        _, self.first, self.of_row, self.sizes = np.unique(
            labels, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.argsort(self.of_row, kind="stable")
        starts = np.cumsum(self.sizes) - self.sizes
        # Groups of one size stack into a regular array.
        self._stacks = []
        for size in np.unique(self.sizes):
            groups = np.flatnonzero(self.sizes == size)
            self._stacks.append((groups, order[starts[groups, None] + np.arange(size)]))

    def reduce(self, values: NDArray[np.generic], statistic: Callable[[Floats], Floats]) -> Floats:
        """`statistic` maps [groups, rows, columns] to [groups, columns]."""
        result = np.empty((len(self.sizes), values.shape[1]), dtype=np.float32)
        for groups, rows in self._stacks:
            result[groups] = statistic(values[rows].astype(np.float32, copy=False))
        return result

    def median(self, values: Floats) -> Floats:
        """Of the values that are not NaN."""
        return self.reduce(values, _median)

    def mean(self, values: NDArray[np.generic]) -> Floats:
        return self.reduce(values, lambda stack: stack.mean(axis=1))

    def scatter(self, values: Floats, medians: Floats) -> Floats:
        """The mean distance from the group's median, which one odd row sways less than it does a variance."""
        return self.mean(np.abs(values - medians[self.of_row]))


def _median(stack: Floats) -> Floats:
    if stack.shape[1] == 1:
        return stack[:, 0]
    ordered = np.sort(stack, axis=1)
    known = np.count_nonzero(~np.isnan(stack), axis=1, keepdims=True)
    lower = np.take_along_axis(ordered, np.maximum(known - 1, 0) // 2, axis=1)
    return ((lower + np.take_along_axis(ordered, known // 2, axis=1)) / 2)[:, 0]
