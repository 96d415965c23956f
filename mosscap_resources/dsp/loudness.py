"""Loudness by ITU-R BS.1770."""

import numpy as np

from mosscap_resources.records import Wave

BLOCK_S = 0.4


def loudness_and_peak(wave: Wave, rate: int) -> tuple[float, float] | tuple[None, None]:
    """In LUFS and dB below full scale. Digital silence has neither."""
    from pyloudnorm import Meter

    if not (peak := float(np.abs(wave).max(initial=0))):
        return None, None
    # Raised, or the meter's gate at -70 LUFS would skip a very quiet recording; repeated to fill one block.
    raised = np.resize(wave / peak, max(len(wave), int(BLOCK_S * rate) + 1))
    peak_db = 20 * float(np.log10(peak))
    return float(Meter(rate).integrated_loudness(raised)) + peak_db, peak_db
