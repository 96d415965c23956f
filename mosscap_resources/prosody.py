"""What is measured on a sentence's waveform whatever the scorer: pace, pitch, its range, and loudness."""

from typing import NamedTuple

from mosscap_resources.records import Wave


class Prosody(NamedTuple):
    """None where the sentence is too short or too unvoiced to tell."""

    pace: float | None
    pitch: float | None
    range: float | None
    loudness: float | None


MEASURES = Prosody._fields


def measure_prosody(wave: Wave, text: str, language: str) -> Prosody:
    """`wave` is the sentence's cut, at the recording's own level."""
    return Prosody(None, None, None, None)
