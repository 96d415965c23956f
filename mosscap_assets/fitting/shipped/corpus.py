"""Real bursts, noises and speech, divided into what the burst head may be fitted on and what it may not."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave

HOP = RATE // 100
FOLDS = 4
DIVIDED = ("dcase2016", "esc10", "music", "commonvoice", "speechocean", "librispeech", "cremad")
FITTED_WHOLE = ("speech/mfa", "speech/ami")
"""For their fillers. Every other set is left out whole."""


@dataclass(frozen=True)
class Take:
    path: Path
    corpus: str
    kind: str
    """A burst, `noise` or `speech`."""
    source: str
    """The speaker or uploader, or the file where the set names none."""
    language: str | None
    emotion: str | None
    fold: int | None
    """None for a take that nothing is fitted on."""
    credit: str = ""


def read_takes(data: Path) -> list[Take]:
    """A third of the sources of each sound in each set are left out."""
    groups = defaultdict(lambda: defaultdict(list))
    for folder in ("voices", "speech", "emotion"):
        for line in (data / folder / "manifest.jsonl").read_text("utf-8").splitlines():
            row = json.loads(line)
            sound = row.get("sound") or row.get("burst") or "speech"
            groups[folder, row["set"], sound][row.get("speaker") or row["audio"]].append(row)
    takes = []
    for (folder, corpus, sound), sources in sorted(groups.items()):
        for number, (source, rows) in enumerate(sorted(sources.items())):
            fitted = (corpus in DIVIDED and number % 3) or f"{folder}/{corpus}" in FITTED_WHOLE
            for row in rows:
                kind = "noise" if sound != "speech" and row["burst"] == "none" else sound
                fold = number % FOLDS if fitted else None
                labels = row["language"], row.get("emotion"), fold, row.get("credit", "")
                takes.append(Take(data / folder / row["audio"], corpus, kind, source, *labels))
    return takes


@cache
def wave_of(path: Path) -> Wave:
    return load_audio(path)


def levels_db(wave: Wave) -> np.ndarray:
    """Every 10 ms, without rumble."""
    wave = signal.sosfilt(signal.butter(2, 150, "high", fs=RATE, output="sos"), wave)
    return 10 * np.log10(np.square(wave[: len(wave) // HOP * HOP]).reshape(-1, HOP).mean(axis=1) + 1e-12)


def loud_db(wave: Wave) -> float:
    levels = levels_db(wave)
    return float(np.percentile(levels[levels > levels.max() - 30], 80))


def trim_silence(wave: Wave, under_db: float = 30) -> Wave:
    levels = levels_db(wave)
    threshold = max(loud_db(wave) - under_db, min(np.percentile(levels, 5) + 8, loud_db(wave) - 15))
    over = np.flatnonzero(levels > threshold)
    return faded(wave[max(over[0] - 2, 0) * HOP : (over[-1] + 4) * HOP])


def faded(wave: Wave) -> Wave:
    ramp = np.minimum(np.arange(len(wave)) / HOP, 1)
    return (wave * ramp * ramp[::-1]).astype(np.float32)


def at_level(wave: Wave, level_db: float) -> Wave:
    return wave * np.float32(10 ** ((level_db - loud_db(wave)) / 20))


def room_tone(speech: Wave, samples: int, rng: np.random.Generator, one_in: int = 20) -> Wave:
    """Noise with the spectrum and level of the quietest moments of `speech`."""
    _, _, power = signal.spectrogram(speech, nperseg=512, scaling="density")
    quietest = power[:, np.argsort(power.sum(axis=0))[: max(2, power.shape[1] // one_in)]].mean(axis=1)
    spectrum = np.fft.rfft(rng.standard_normal(samples))
    gains = np.interp(np.linspace(0, 1, len(spectrum)), np.linspace(0, 1, len(quietest)), quietest / 2)
    return np.fft.irfft(spectrum * np.sqrt(gains), samples).astype(np.float32)
