"""Links the speakers of different recordings who are one person."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.records import Floats

SAME_PERSON = 0.45
"""The least mean cosine. It errs towards linking, which only gives the validation split fewer choices."""
SURELY_SAME_PERSON = 0.75
"""Pools were pure from 0.6 up, even among actors in one studio. Sound effects make voices more alike."""
MAX_AT_ONCE = 4000


def link_speakers(embeddings: Floats, least_cosine: float = SAME_PERSON) -> list[int]:
    """For each unit vector, the first row of the same person.

    Average linkage, since joining every close pair would chain a large corpus into one person.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    people = np.arange(len(embeddings))
    for rows in _neighbourhoods(embeddings, people.copy()):
        if len(rows) > 1:
            labels = fcluster(linkage(embeddings[rows], "average", "cosine"), 1 - least_cosine, "distance")
            _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
            people[rows] = rows[first[inverse]]
    return people.tolist()


def _neighbourhoods(embeddings: Floats, rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Groups of similar embeddings, each small enough to compare all its pairs."""
    if len(rows) <= MAX_AT_ONCE:
        yield rows
        return
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # Its sums depend on the number of threads.
        side = KMeans(2, random_state=0).fit_predict(embeddings[rows]) == 1
    if side.all() or not side.any():
        side = np.arange(len(rows)) < len(rows) / 2
    yield from _neighbourhoods(embeddings, rows[side])
    yield from _neighbourhoods(embeddings, rows[~side])
