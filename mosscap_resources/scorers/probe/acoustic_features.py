"""Direct acoustic measures of a sentence.

The encoder normalises each mel band over time, so it is nearly deaf to timbre and to whether a voice is
voiced at all. These measures supply that. None depends on gain, and all are finite on whisper and silence.
"""

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.levels import level_db
from mosscap_resources.dsp.pitch import FRAMES_PER_SECOND, FREQUENCIES, PitchFrames, analyse_frames
from mosscap_resources.records import Wave

_BAND_EDGES_HZ = (70, 160, 300, 500, 800, 1200, 1800, 2600, 3600, 5000, 7000)
_BAND_EDGES = FREQUENCIES.searchsorted(_BAND_EDGES_HZ)
_MIDDLE_PITCH = 12 * np.log2(165 / 100)

Values = NDArray[np.floating]


def acoustic_features(wave: Wave) -> dict[str, float]:
    """Pitch is in semitones above 100 Hz, levels are in decibels and rates are per second."""
    frames = analyse_frames(wave)
    # Not a matrix product: that would wake the BLAS threads, which then spin beside the models.
    bands = np.add.reduceat(frames.power, _BAND_EDGES, axis=1)[:, :-1]
    measures = _voicing(frames) | _pitch(frames) | _timbre(frames, bands) | _rhythm(frames, bands)
    return {name: float(value) for name, value in measures.items()}


def _voicing(frames: PitchFrames) -> dict[str, float]:
    periodicity = frames.periodicity[frames.active]
    harmonicity = 10 * np.log10((periodicity + 0.01) / (1.01 - periodicity))
    loud = frames.level_db >= np.percentile(frames.level_db, 75)
    return {
        "voiced_share": frames.voiced[frames.active].mean(),
        "voiced_share_when_loud": frames.voiced[loud].mean(),
        "harmonicity": harmonicity.mean(),
        "best_harmonicity": np.percentile(harmonicity, 85),
        "ripple": frames.ripple[frames.active].mean(),
        "ripple_when_loud": frames.ripple[loud].mean(),
    }


def _pitch(frames: PitchFrames) -> dict[str, float]:
    semitones = 12 * np.log2(frames.pitch_hz / 100)
    # With next to no voicing, pitch fades to a value that suggests neither a high nor a low voice.
    trust = min(1.0, frames.voiced.sum() / 12, frames.voiced[frames.active].mean() / 0.15)
    track = semitones[frames.voiced] if frames.voiced.any() else np.full(1, _MIDDLE_PITCH)
    low, lower, middle, upper, high = _MIDDLE_PITCH + trust * (
        np.percentile(track, [10, 25, 50, 75, 90]) - _MIDDLE_PITCH
    )
    joined = frames.voiced[1:] & frames.voiced[:-1]
    steps = np.clip(np.diff(semitones), -2, 2)
    wobble = np.abs(np.diff(steps))[joined[1:] & joined[:-1]]
    return {
        "pitch": middle,
        "pitch_low": low,
        "pitch_high": high,
        "pitch_over_male_range": np.tanh((middle - _MIDDLE_PITCH) / 4),
        "pitch_range": np.sqrt(high - low),
        "pitch_inner_range": np.sqrt(upper - lower),
        "pitch_span_hz": np.sqrt(2 ** (high / 12) - 2 ** (low / 12)),
        "pitch_movement": _mean(np.abs(steps[joined]), 0.3),
        "pitch_wobble": _mean(wobble, 0.2),
        "pitch_drift": trust * _drift(track),
    }


def _timbre(frames: PitchFrames, bands: Values) -> dict[str, float]:
    shares = bands / bands.sum(axis=1, keepdims=True)
    long_term = 10 * np.log10(bands[frames.active].sum(axis=0) / bands[frames.active].sum())
    tilt = 10 * np.log10(bands[:, 4:9].sum(axis=1) / bands[:, :4].sum(axis=1))
    centre = shares[frames.active] @ np.arange(shares.shape[1])
    loud = frames.level_db >= np.percentile(frames.level_db, 75)
    rows = np.flatnonzero(frames.voiced)
    first, second = (
        frames.power[rows, np.rint(n * frames.pitch_hz[rows] / FREQUENCIES[1]).astype(int)] for n in (1, 2)
    )
    return {
        **{f"band_{hz}_hz": max(db, -45) for hz, db in zip(_BAND_EDGES_HZ, long_term, strict=False)},
        "tilt": tilt[frames.active].mean(),
        "tilt_when_loud": tilt[loud].mean(),
        "tilt_drift": _drift(tilt[frames.active]),
        "spectral_centre": centre.mean(),
        "spectral_centre_spread": centre.std(),
        "hiss_share": (shares[frames.active, 8:].sum(axis=1) > 0.4).mean(),
        "first_harmonic_lead": _mean(10 * np.log10(first / second), 0),
    }


def _rhythm(frames: PitchFrames, bands: Values) -> dict[str, float]:
    spoken = np.flatnonzero(frames.active)
    span = slice(spoken[0], spoken[-1] + 1)
    seconds = max(len(frames.active[span]) / FRAMES_PER_SECOND, 0.5)
    level = np.maximum(frames.level_db, frames.level_db.max() - 45)
    vowels = _smooth(level_db(bands[:, 2:7]), 5)
    nuclei = _syllable_nuclei(vowels, frames.active)
    band_db = 10 * np.log10(bands + bands.mean() * 1e-3)
    change = np.abs(band_db[2:] - band_db[:-2]).mean(axis=1)[frames.active[1:-1]]
    rise = level[2:] - level[:-2]
    quietest, loudest = np.percentile(frames.level_db, [3, 95])
    return {
        "syllable_rate": len(nuclei) / seconds,
        "articulation_rate": len(nuclei) / max(len(spoken) / FRAMES_PER_SECOND, 0.5),
        "syllable_level_spread": vowels[nuclei].std() if len(nuclei) > 2 else 4.0,
        "pause_share": (_smooth(frames.active[span].astype(float), 15) < 0.01).mean(),
        "active_share": frames.active[span].mean(),
        "voicing_onset_rate": (frames.voiced[1:] & ~frames.voiced[:-1]).sum() / seconds,
        "spectral_change": _mean(change, 0),
        "attack": np.percentile(rise, 95),
        "decay": np.percentile(rise, 5),
        "level_spread": level[frames.active].std(),
        "level_drift": _drift(level[frames.active]),
        "dynamic_range": min(loudest - quietest, 55),
    }


def _syllable_nuclei(vowel_db: Values, active: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Peaks of the vowel band that stand 3 dB over a dip on each side. Needs no voicing."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(vowel_db, 15, mode="minimum"), 31)
    is_top = vowel_db >= around[:, 10:21].max(axis=1)
    dip = np.maximum(around[:, :15].min(axis=1), around[:, 16:].min(axis=1))
    return np.flatnonzero(is_top & active & (vowel_db > dip + 3) & (vowel_db > vowel_db.max() - 25))


def _smooth(values: Values, width: int) -> Values:
    return np.convolve(np.pad(values, width // 2, mode="edge"), np.full(width, 1 / width), "valid")


def _drift(values: Values) -> float:
    """The second half's mean less the first half's."""
    half = len(values) // 2
    return _mean(values[half:], 0) - _mean(values[:half], 0) if half else 0.0


def _mean(values: Values, otherwise: float) -> float:
    return float(values.mean()) if len(values) else otherwise


ACOUSTIC_FEATURES = tuple(acoustic_features(np.zeros(1, np.float32)))
