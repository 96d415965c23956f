"""Stops a scorer whose weights were loaded wrongly, by speech of known properties.

The four clips are synthetic: a woman and a man say one plain sentence, slowly and fast. They were made with
Piper's en_US-ljspeech-medium and en_US-john-medium (MIT, trained on public-domain speech).
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.errors import MosscapError
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span
from mosscap_resources.scorers.burst_detection import SentenceAudio, SentencePosition
from mosscap_resources.scorers.catalog import COLUMN

CLIPS = ("woman_slow", "woman_fast", "man_slow", "man_fast")
LEAST_GENDER_GAP, LEAST_PACE_GAP = 1.0, 0.25
"""On scales of 0 to 6."""
FAR_Z, MOST_FAR = 3.0, 0.25


def known_speech() -> list[SentenceAudio]:
    from mosscap_resources.audio.decode import load_audio

    waves = (load_audio(Path(__file__).with_name("known_speech") / f"{name}.ogg") for name in CLIPS)
    spans = ((wave, Span(0, len(wave) / MODEL_SAMPLE_RATE)) for wave in waves)
    return [SentenceAudio(SentencePosition(0, span, span), wave) for wave, span in spans]


def check_scores(name: str, values: NDArray[np.floating], usual: Mapping[str, tuple[float, float]]) -> None:
    """`values` has a row for each of CLIPS. `usual` has each score's median and spread, if they are known."""
    gender, pace = (values[:, COLUMN[code]].reshape(2, 2) for code in ("GEND", "TEMP"))
    z = np.abs([(values[:, COLUMN[score]] - median) / spread for score, (median, spread) in usual.items()])
    problems = {
        "it does not tell a man from a woman": gender[1].min() - gender[0].max() < LEAST_GENDER_GAP,
        "it does not tell fast speech from slow": (pace[:, 1] - pace[:, 0]).min() < LEAST_PACE_GAP,
        "it puts plain speech far from its baseline": z.size and np.mean(z > FAR_Z) > MOST_FAR,
    }
    if failed := [problem for problem, is_found in problems.items() if is_found]:
        raise MosscapError(
            f"The scorer {name} failed its self-check: {'; '.join(failed)}. Its weights or its baseline are "
            "probably not the expected ones. If you know them to be right, set scoring.self_check = false."
        )
