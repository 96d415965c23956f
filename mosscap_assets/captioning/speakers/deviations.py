"""How far a sentence's pace, pitch, range and loudness depart from its speaker's, and theirs from others'.

A deviation is counted in thresholds: 1 is the least that is worth saying, and the sign gives its direction.
Rows of constants have a value for pace, pitch, range and loudness, on the scale of `profile.scaled`.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.lexicon.intensity import STEPS, intensity_level
from mosscap_assets.captioning.speakers.profile import MIN_SENTENCES, SpeakerProfiles, scaled
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.records import Floats

PACE, PITCH, RANGE, LOUDNESS = range(len(MEASURES))

NOTICEABLE = np.array([np.log(1.16), 2.2, np.log(1.7), 4.5])
"""16% in pace, 2.2 semitones, 70% more range, 4.5 dB."""
USUAL_SPREAD = np.array([0.1, 1.3, 0.27, 2.0])
"""Stands in for a speaker's own wobble while they have few sentences."""
MIN_SPREADS = 1.3
LIVELIEST = 2.0
"""However much a speaker varies, this many times what is noticeable is written."""
UNUSUAL_SPEAKER = np.array([np.log(1.22), 2.7, np.log(1.6), np.nan])
"""About a sixth of ordinary speakers lie beyond this on each side; fewer for range."""
VERY_UNUSUAL = 2.2
"""This many times as far."""
UNUSUAL_SENTENCE = np.array([np.log(1.45), 5.5, np.log(2.1), np.nan])
"""For a speaker of few sentences, the differences between people add to those between sentences."""
STEADY_S = 1.8
WIDEST_MONOTONE, NARROWEST_MELODIC = 4.5, 7.0
"""In semitones. Half the range of a very lively speaker is still no monotone."""
RUNGS = (1.6, 2.3, 3.0)


@dataclass(frozen=True)
class Deviations:
    """A row per sentence and a column per measure. NaN where nothing can be said."""

    known: NDArray[np.bool_]
    of_sentence: Floats
    of_speaker: Floats
    """The speaker's own, from ordinary speakers like them."""
    by_own_median: NDArray[np.bool_]
    """Whether the sentence was compared with its speaker, or else with ordinary speech."""
    from_ordinary: Floats
    """The sentence's, from ordinary speakers like its own."""


def measure_deviations(sentences: pl.DataFrame, speakers: SpeakerProfiles) -> Deviations:
    raw = score_matrix(sentences, MEASURES)
    values, count = scaled(raw), speakers.count
    seconds = (sentences["end_s"] - sentences["start_s"]).to_numpy()[:, None]
    wobble = (count * speakers.wobble + MIN_SENTENCES * USUAL_SPREAD) / (count + MIN_SENTENCES)
    threshold = np.clip(
        MIN_SPREADS * wobble * short_sentence_factor(seconds, STEADY_S), NOTICEABLE, LIVELIEST * NOTICEABLE
    )
    from_own, enough = (values - speakers.median) / threshold, count >= MIN_SENTENCES
    of_sentence = np.where(enough, from_own, speakers.from_usual(values) / UNUSUAL_SENTENCE)
    of_speaker = speakers.from_usual(speakers.median) / UNUSUAL_SPEAKER
    # What a speaker's few sentences share is their voice. A lone one's pace may just be how it is delivered,
    # and so may all that is high or fast in a speaker who is only heard roused.
    shared = ~enough & (from_own * np.sign(of_sentence) < 0.5)
    lone = (count == 1) & (np.arange(len(MEASURES)) != PITCH)
    raised = speakers.roused[:, None] & (of_speaker >= 1)
    of_sentence[shared & ~lone & ~raised] = 0
    of_speaker[raised | (lone & (np.abs(of_sentence) >= 1))] = np.nan
    of_speaker[~enough[:, RANGE], RANGE] = np.nan
    for deviation, semitones in (of_sentence, raw), (of_speaker, np.expm1(speakers.median)):
        wide, width = deviation[:, RANGE] > 0, semitones[:, RANGE]
        deviation[np.where(wide, width < NARROWEST_MELODIC, width > WIDEST_MONOTONE), RANGE] = 0
    from_ordinary = speakers.from_usual(values) / UNUSUAL_SPEAKER
    return Deviations(
        ~np.isnan(raw), of_sentence.astype(np.float32), of_speaker.astype(np.float32), enough, from_ordinary
    )


def short_sentence_factor(seconds: NDArray[np.floating], steady_s: float) -> NDArray[np.floating]:
    """How much further a sentence must depart for being short, which makes any estimate of it less sure."""
    return np.sqrt(np.maximum(steady_s / seconds, 1))


def deviation_level(deviation: NDArray[np.floating]) -> NDArray[np.int8]:
    return intensity_level(np.interp(np.abs(deviation), (0, *RUNGS, 100), (0, *STEPS, 100)))
