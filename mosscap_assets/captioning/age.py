"""The age that a speaker is heard to be, stated only where the heads are sure."""

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.groups import Floats

CHILD, UNSURE = "child", "unsure"
P_MAYBE_CHILD, P_CHILD = 0.25, 0.6
YEAR_BANDS = {"young": (0.0, 27.0), "mature": (50.0, 68.0), "old": (68.0, np.inf)}
AGEV_BANDS = {CHILD: (0.0, 0.8), "young": (1.8, 3.0), "mature": (3.7, 4.5), "old": (4.9, 6.0)}
"""AGEV has 0 for an infant, 2 for a teenager and 4 for a mature voice. Between bands no age is stated."""


def heard_ages(
    p_child: Floats, age_years: Floats, agev: Floats, sentences: NDArray[np.number]
) -> list[str | None]:
    """Each speaker's band, from their medians over this many sentences. NaN is unknown.

    None is an adult whose band is not sure. UNSURE may be a child, and so is neither a man nor a woman.
    """
    bands = np.where(np.isnan(p_child), _bands(agev, AGEV_BANDS), _bands(age_years, YEAR_BANDS))
    bands[p_child >= P_MAYBE_CHILD] = UNSURE
    bands[p_child >= P_CHILD] = CHILD
    return bands.tolist()


def _bands(values: Floats, limits: dict[str, tuple[float, float]]) -> NDArray[np.object_]:
    bands = np.full(len(values), None, dtype=object)
    for band, (low, high) in limits.items():
        bands[(values >= low) & (values <= high)] = band
    return bands
