import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mosscap_resources.scorers.probe.acoustic_features import ACOUSTIC_FEATURES, acoustic_features

RATE = 16_000


def voice(pitch_hz, seconds=2.0, syllables_per_s=4, rolloff=1.0):
    """Harmonics in syllable-sized swells. `pitch_hz` is one value, or the start and end of a glide."""
    time = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(np.geomspace(*np.broadcast_to(pitch_hz, 2), len(time))) / RATE
    harmonics = sum(np.sin(n * phase) / n**rolloff for n in range(1, int(7000 / np.max(pitch_hz))))
    return (0.1 * harmonics * np.sin(np.pi * syllables_per_s * time) ** 2).astype(np.float32)


@pytest.mark.parametrize("pitch_hz", [75, 110, 220, 340, 520])
def test_pitch_is_found_without_octave_errors(pitch_hz):
    measured = acoustic_features(voice(pitch_hz))
    assert 100 * 2 ** (measured["pitch"] / 12) == pytest.approx(pitch_hz, rel=0.02)
    assert measured["voiced_share"] > 0.7


def test_a_glide_has_range_and_direction():
    level, rising = acoustic_features(voice(150)), acoustic_features(voice((120, 240)))
    assert rising["pitch_high"] - rising["pitch_low"] == pytest.approx(9.6, abs=1.5)
    assert level["pitch_high"] - level["pitch_low"] < 0.3
    assert rising["pitch_drift"] == pytest.approx(6, abs=1)


@pytest.mark.parametrize("rate", [2, 4, 6])
def test_syllable_rate(rate):
    assert acoustic_features(voice(150, 4, rate))["syllable_rate"] == pytest.approx(rate, rel=0.15)


def test_a_bright_voice_tilts_upwards():
    assert (
        acoustic_features(voice(150, rolloff=0.5))["tilt"]
        > acoustic_features(voice(150, rolloff=2))["tilt"] + 10
    )


def test_noise_in_syllables_is_unvoiced_but_keeps_its_rate():
    swells = np.sin(np.pi * 4 * np.arange(3 * RATE) / RATE) ** 2
    measured = acoustic_features(
        (np.random.default_rng(0).standard_normal(3 * RATE) * swells).astype(np.float32)
    )
    assert measured["voiced_share"] == 0
    assert measured["syllable_rate"] == pytest.approx(4, rel=0.2)


def test_gain_changes_nothing():
    assert acoustic_features(voice((120, 200)) / 128) == pytest.approx(
        acoustic_features(voice((120, 200))), abs=0.01
    )


@pytest.mark.filterwarnings("error")
@given(arrays(np.float32, st.integers(0, 6000), elements=st.floats(-1, 1, width=32)))
def test_every_measure_is_finite_on_any_wave(wave):
    measured = acoustic_features(wave)
    assert tuple(measured) == ACOUSTIC_FEATURES
    assert np.isfinite(list(measured.values())).all()
