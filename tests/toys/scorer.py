"""All that a scorer needs: this module, and a line in the registry.

Long sentences are aroused and angry, and short ones slow and sad but not genuine. An embedding is a spectrum.
"""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from pydantic import Field

from mosscap_resources.config.section import Section
from mosscap_resources.scorers.base import EMBEDDING_SIZE, Scored, Verification
from mosscap_resources.scorers.catalog import COLUMN, SCORES
from mosscap_resources.system.hashing import digest, file_digest


class ToySettings(Section):
    """A scorer for tests."""

    warmth: float = Field(3.0, description="What every sentence scores on WARM.")


SETTINGS = ToySettings
VERIFICATION = Verification(lowest_r=0.99)


def identity(settings, compute):
    return digest(settings)


def prepare(settings):
    pass


def load(settings, compute):
    return SimpleNamespace(score=lambda waves: _score(waves, settings))


def scales(settings):
    return ["toy"]


def errors(settings):
    return {"AROU": 0.5}


def embedding_identity():
    return "toy"


def ordinary_embeddings():
    return np.full((1, EMBEDDING_SIZE), -30, np.int8)


def reference_baseline(settings):
    return Path(__file__).with_name("baseline.json")


def baseline_identity(settings):
    return file_digest(reference_baseline(settings))


def _score(waves, settings):
    values = np.full((len(waves), len(SCORES)), np.nan, np.float32)
    for row, wave in zip(values, waves, strict=True):
        seconds = min(len(wave) / 16_000, 4)
        scores = {
            "AROU": 1.4 * seconds,
            "TEMP": 0.5 + seconds,
            "WARM": settings.warmth,
            "RCQL": 4.0,
            "Anger": max(seconds - 2.5, 0),
            "Sadness": float(seconds < 1.5),
            "genuineness": 0.8 * seconds,
        }
        row[[COLUMN[name] for name in scores]] = list(scores.values())
    embeddings = np.array(list(map(_embedding, waves)), np.int8)
    return Scored(values, {"p_male": np.full(len(waves), 0.05)}, embeddings=embeddings)


def _embedding(wave):
    bands = np.log([band.mean() + 1e-9 for band in np.array_split(np.abs(np.fft.rfft(wave)), EMBEDDING_SIZE)])
    return 15 * (bands - bands.mean())
