"""The age that a speaker is heard to be, stated only where the heads are sure."""

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.groups import Floats

CHILD, UNSURE = "child", "unsure"
P_MAYBE_CHILD = 0.25
P_CHILD, P_CHILD_POOLED, POOLED_SENTENCES = 0.7, 0.5, 3
"""One odd sentence can make a woman sound like a child. It cannot carry a median of three."""
YEAR_BANDS = {"young": (0.0, 29.0), "mature": (48.0, 54.0)}
"""The estimates that are right four times in five. None tells an old voice from a middle-aged one so well."""
TRUE_YEARS = {"young": (0, 35), "mature": (40, 65)}
"""The ages at which each of those is right."""
AGEV_BANDS = {CHILD: (0.0, 0.8), "young": (1.8, 3.0), "mature": (3.7, 4.5), "old": (4.9, 6.0)}
"""AGEV has 0 for an infant, 2 for a teenager and 4 for a mature voice. Between bands no age is stated."""


def heard_ages(
    p_child: Floats, age_years: Floats, agev: Floats, sentences: NDArray[np.number]
) -> list[str | None]:
    """Each speaker's band, from their medians over this many sentences. NaN is unknown.

    None is an adult whose band is not sure. UNSURE may be a child, and so is neither a man nor a woman.
    """
    no_head = np.isnan(p_child) & np.isnan(age_years)
    pooled = sentences >= POOLED_SENTENCES
    bands = _bands(age_years, YEAR_BANDS)
    # A young voice sounds older for as long as it is strained or weary.
    bands[(bands == "mature") & ~pooled] = None
    bands[no_head] = _bands(agev, AGEV_BANDS)[no_head]
    bands[p_child >= P_MAYBE_CHILD] = UNSURE
    bands[p_child >= np.where(pooled, P_CHILD_POOLED, P_CHILD)] = CHILD
    return bands.tolist()


def _bands(values: Floats, limits: dict[str, tuple[float, float]]) -> NDArray[np.object_]:
    bands = np.full(len(values), None, dtype=object)
    for band, (low, high) in limits.items():
        bands[(values >= low) & (values <= high)] = band
    return bands
