"""Finds the recordings that are one take in another format, at another level or with other margins."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.audio.spectral_analysis import FINGERPRINT, PATTERN_RMS

MAX_DISTANCE = 0.35
"""As a share of a pattern's size. Lossy copies lie within about 0.3, and two takes of a line beyond 0.5."""
MAX_SPREAD_RATIO = 1.04
ORDERS, BITS = 24, 10
PATTERNS_AT_ONCE = 20_000


def find_originals(fingerprints: Sequence[bytes]) -> NDArray[np.intp]:
    """For each fingerprint, the index of the first that is the same take: its own if there is no earlier one.

    They are sorted several times, by a short random hash and then their spread, and only neighbours
    are compared. Copies share a hash in most of those orders, and next to nothing else shares their spread.
    """
    prints = np.frombuffer(b"".join(fingerprints), FINGERPRINT)
    count, spreads = len(prints), prints["spread_s"]
    if count < 2:
        return np.arange(count)
    pairs = []
    for hashes in _hashes(prints["pattern"]).T:
        order = np.lexsort((spreads, hashes))
        left, right = order[:-1], order[1:]
        near = (hashes[left] == hashes[right]) & (spreads[right] < MAX_SPREAD_RATIO * spreads[left])
        pairs.append(_similar_pairs(prints["pattern"], left[near], right[near]))
    left, right = np.hstack(pairs)
    if not len(left):
        return np.arange(count)
    # Slow to import, and every run comes here.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, takes = connected_components(coo_array((np.ones(len(left)), (left, right)), (count, count)), False)
    return np.unique(takes, return_index=True)[1][takes]


def _hashes(patterns: NDArray[np.int8]) -> NDArray[np.int32]:
    """[patterns, ORDERS]. The sums are of small whole numbers, so they are exact on any machine."""
    planes = np.random.RandomState(0).choice(
        np.array([-1, 1], np.float32), (patterns.shape[1], ORDERS * BITS)
    )
    hashes = []
    for first in range(0, len(patterns), PATTERNS_AT_ONCE):
        sides = patterns[first : first + PATTERNS_AT_ONCE] @ planes > 0
        hashes.append(sides.reshape(-1, ORDERS, BITS) @ (1 << np.arange(BITS, dtype=np.int32)))
    return np.vstack(hashes)


def _similar_pairs(
    patterns: NDArray[np.int8], left: NDArray[np.intp], right: NDArray[np.intp]
) -> NDArray[np.intp]:
    limit = patterns.shape[1] * (MAX_DISTANCE * PATTERN_RMS) ** 2
    alike = np.zeros(len(left), bool)
    for some in (slice(first, first + PATTERNS_AT_ONCE) for first in range(0, len(left), PATTERNS_AT_ONCE)):
        differences = patterns[left[some]].astype(np.float32) - patterns[right[some]]
        alike[some] = np.einsum("pc,pc->p", differences, differences) < limit
    return np.stack([left[alike], right[alike]])
