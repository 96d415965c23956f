"""What is measured on a sentence's waveform whatever the scorer: pace, pitch, its range, and loudness."""

from typing import NamedTuple

import numpy as np

from mosscap_resources.dsp.levels import level_db
from mosscap_resources.dsp.pitch import FRAMES_PER_SECOND, FREQUENCIES, PitchFrames, analyse_frames
from mosscap_resources.records import Wave
from mosscap_resources.text.syllables import guessed_syllables, syllables

PITCH_ORIGIN_HZ = 100
MIN_SYLLABLES = 4.5
MAX_GUESSED_SHARE = 0.25
DRAWN_OUT_END = 0.7
"""In syllables. A sentence's last one is lengthened, which would make every short sentence slow."""
FASTEST_PACE = 13.0
"""Nobody is faster: part of the speech was lost in noise, or the text is not what was said."""
# In frames of 10 ms.
LONGEST_GAP = 9
"""A stop consonant is silent for about this long. The rest of a silence is a pause."""
MIN_FOR_PITCH, MIN_FOR_RANGE, MIN_FOR_LOUDNESS = 12, 50, 25
MIN_VOICED_SHARE = 0.2
FARTHEST_SEMITONES = 10
"""From the sentence's median. Beyond it lie creak and the pitch tracker's octave errors."""


class Prosody(NamedTuple):
    """None where the sentence is too short or too unvoiced to tell."""

    pace: float | None
    """Syllables a second, pauses left out."""
    pitch: float | None
    """The median, in semitones above PITCH_ORIGIN_HZ."""
    range: float | None
    """Semitones from the 10th to the 90th percentile of the pitch."""
    loudness: float | None
    """The level of the speech, in dB below full scale."""


MEASURES = Prosody._fields


def measure_prosody(wave: Wave, text: str, language: str) -> Prosody:
    """`wave` is the sentence's cut, at the recording's own level."""
    if not len(wave) or not (level := float(wave.std())):
        return Prosody(None, None, None, None)
    frames = analyse_frames(wave)
    stretches = _speech(frames)
    speech = np.concatenate(stretches)
    gaps = LONGEST_GAP * (len(stretches) - 1)
    speaking_s = (sum(each[-1] - each[0] + 1 for each in stretches) + gaps) / FRAMES_PER_SECOND
    count = syllables(text, language)
    pace = (count + DRAWN_OUT_END) / speaking_s
    countable = guessed_syllables(text) <= MAX_GUESSED_SHARE * count and pace <= FASTEST_PACE
    pitch, pitch_range = _pitch(frames, len(speech))
    # A word or a filler has no tempo and no tune.
    is_phrase = count >= MIN_SYLLABLES
    # The analysis divides the wave's level out, so the frames only say how it is shared among them.
    power = 10 ** (frames.level_db[speech].astype(float) / 10)
    loudness = 10 * np.log10(level**2 * power.mean() / frames.power.sum(axis=1).mean())
    return Prosody(
        float(pace) if is_phrase and countable else None,
        pitch,
        pitch_range if is_phrase else None,
        float(loudness) if len(speech) >= MIN_FOR_LOUDNESS else None,
    )


def in_units(measure: str, value: float) -> str:
    if measure == "pitch":
        return f"{PITCH_ORIGIN_HZ * 2 ** (value / 12):.0f} Hz"
    return f"{value:.1f} " + {"pace": "syllables a second", "range": "semitones", "loudness": "dB"}[measure]


def _speech(frames: PitchFrames) -> list[np.ndarray]:
    """The frames of each stretch of speech. Hum, breaths and clicks make none."""
    levels = level_db(frames.power[:, FREQUENCIES > 200])
    floor, peak = np.percentile(levels, [5, 95])
    # The usual vowel and not the loudest, or one thump or stressed word would silence the rest.
    vowel = np.percentile(levels[levels >= floor + min((peak - floor) / 4, 8)], 65)
    threshold = max(vowel - 22, min(floor + 0.3 * (vowel - floor), vowel - 4))
    active = np.flatnonzero(levels >= threshold)
    stretches = np.split(active, np.flatnonzero(np.diff(active) > LONGEST_GAP) + 1)
    clear = threshold + 0.4 * (vowel - threshold)
    return [each for each in stretches if len(each) > 4 and levels[each].max() > clear] or [active]


def _pitch(frames: PitchFrames, spoken: int) -> tuple[float | None, float | None]:
    semitones = 12 * np.log2(frames.pitch_hz[frames.voiced] / PITCH_ORIGIN_HZ)
    if len(semitones) < max(MIN_FOR_PITCH, MIN_VOICED_SHARE * spoken):
        return None, None
    median = float(np.median(semitones))
    near = semitones[np.abs(semitones - median) <= FARTHEST_SEMITONES]
    return median, float(np.ptp(np.percentile(near, [10, 90]))) if len(near) >= MIN_FOR_RANGE else None
