"""An ASR back end that knows the sentences of the synthetic sample by their waveform, and nothing else."""

from functools import cache
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.tokens import spoken_forms, tokenize
from mosscap_resources.records import Word

VERSION, DEFAULT_MODEL, REVISIONS, LANGUAGES = 1, "toy/plain", {}, None
RATE = 16_000
SAMPLES = Path(__file__).resolve().parents[2] / "samples"
SENTENCES = {
    "lighthouse": [
        (0.29, 2.66, "The ferry left the harbour just after six."),
        (3.5, 6.11, "By midnight the fog had covered the whole bay."),
        (7.62, 10.22, "I kept the lamp burning, and I waited."),
        (10.91, 12.21, "Nobody came."),
        (14.41, 17.65, "Then I heard the bell, and I ran down the stairs as fast as I could."),
        (18.21, 19.2, "They were all safe."),
    ],
    "workshop": [
        (0.34, 1.37, "Good morning,"),
        (2.01, 3.52, "and welcome to the workshop."),
        (4.45, 7.89, "Today we are going to repair an old wooden chair."),
        (9.09, 11.47, "Watch your fingers, that plate is very sharp."),
        (13.09, 14.25, "Take your time,"),
        (15.46, 17.81, "and let the glue dry overnight."),
    ],
}


def log_likelihood(text, said):
    """Of a model that knows what was said: a wrong word costs 20 nats, and a close spelling 5."""
    one, other = (spoken_forms(tokenize(each)) for each in (text, said))
    is_cut_short = one != other and "".join(other).startswith("".join(one))
    if (
        Levenshtein.distance("".join(one), "".join(other)) <= 2
        and len(one) == len(other)
        and not is_cut_short
    ):
        return -5.0 * (one != other)
    return -20.0 * Levenshtein.distance(one, other)


def prepare(model):
    pass


def load(model, compute):
    return Recognizer(shouts=model != DEFAULT_MODEL)


class Recognizer:
    def __init__(self, shouts):
        self._spell = str.upper if shouts else str

    def transcribe(self, waves, language):
        return [sorted(self._words(wave), key=lambda word: word.start_s) for wave in waves]

    def _words(self, wave):
        size = 1 << (len(wave) + RATE).bit_length()
        spectrum, power = np.fft.rfft(wave, size), np.cumsum(np.square(wave, dtype=float))
        for opening, seconds, text in _known():
            match = np.fft.irfft(spectrum * np.fft.rfft(opening, size).conj())[: len(wave)]
            at = int(np.abs(match).argmax())
            heard = power[min(at + len(opening), len(wave) - 1)] - power[at]
            if match[at] ** 2 > 0.7 * heard * (opening @ opening) > 0:
                edges = at / RATE + np.linspace(0, seconds, len(text.split()) + 1)
                for word, start, end in zip(text.split(), edges, edges[1:], strict=False):
                    if start < len(wave) / RATE:
                        yield Word(self._spell(word), float(start), float(end), 0.95)


@cache
def _known():
    from mosscap_resources.audio.decode import load_audio

    waves = {name: load_audio(SAMPLES / f"synthetic_{name}.ogg") for name in SENTENCES}
    return [
        (waves[name][round(start * RATE) :][: RATE * 4 // 5], end - start, text)
        for name, sentences in SENTENCES.items()
        for start, end, text in sentences
    ]
