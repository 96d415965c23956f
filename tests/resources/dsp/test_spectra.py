import numpy as np
import pytest
from transformers.audio_utils import mel_filter_bank

from mosscap_resources.dsp.levels import band_levels_db, frame_power
from mosscap_resources.dsp.spectra import log_scale, mel_filters


@pytest.mark.parametrize(("size", "bands"), [(400, 80), (512, 128)])
def test_mel_filters_are_those_of_transformers(size, bands):
    slaney = mel_filter_bank(size // 2 + 1, bands, 0, 8000, 16_000, "slaney", "slaney")
    kaldi = mel_filter_bank(
        size // 2 + 1, 40, 20, 8000, 16_000, None, "kaldi", triangularize_in_mel_space=True
    )
    assert mel_filters(size, bands) == pytest.approx(slaney, abs=1e-9)
    assert mel_filters(size, 40, log_scale(700), (20, 8000), kaldi=True) == pytest.approx(kaldi, abs=1e-6)


def test_the_levels_of_a_tone_agree_in_time_and_in_frequency():
    tone = (0.1 * np.sin(2 * np.pi * 1000 * np.arange(3200) / 16_000)).astype(np.float32)
    whole, above = band_levels_db(tone.reshape(-1, 320), [0, 40])
    assert whole == pytest.approx(10 * np.log10(frame_power(tone, 320)), abs=0.01)
    assert whole == pytest.approx(-23.01, abs=0.01) and (above < -100).all()
