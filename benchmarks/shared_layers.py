"""Could `probe` read the ASR's own pass, and save running its first layers again?

Usage: python benchmarks/shared_layers.py DATA

EmoDB's takes are encoded alone, as they are now, and inside windows of 28 s, as the ASR hears them.
"""

import sys
from pathlib import Path

import numpy as np
from asr_quality import Clip, read_clips
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.asr.parakeet.model import FRAME_S, normalize_level
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.scorers.probe.features import LAYER, pooled
from mosscap_resources.scorers.probe.heads import Heads
from mosscap_resources.scorers.probe.scorer import SHIPPED_HEADS

FRAME = round(FRAME_S * MODEL_SAMPLE_RATE)
WINDOW_S = 28
EMOTIONS = ("anger", "disgust", "fear", "happiness", "neutral", "sadness")


def encoded(waves: list[Wave], window_s: float) -> list[np.ndarray]:
    """Each wave's states, from windows of its neighbours."""
    spaced = [np.pad(wave, (0, -len(wave) % FRAME + 4 * FRAME * bool(window_s))) for wave in waves]
    windows = list(in_batches(spaced, lambda wave: len(wave) / MODEL_SAMPLE_RATE, window_s))
    states = load_encoder(ComputeSettings()).layer_states(
        [normalize_level(np.hstack(w)) for w in windows], [LAYER]
    )
    parts = [
        part
        for window, own in zip(windows, states, strict=True)
        for part in np.split(own, np.cumsum([len(wave) // FRAME for wave in window])[:-1], axis=1)
    ]
    return [part[:, : len(wave) // FRAME] for part, wave in zip(parts, waves, strict=True)]


def heard(clips: list[Clip], window_s: float) -> tuple[list[np.ndarray], np.ndarray]:
    """The states, and the probe's features."""
    waves = [load_audio(clip["path"]) for clip in clips]
    states = encoded(waves, window_s)
    return states, pooled(waves, [each[-1] for each in states])


def column(clips: list[Clip], name: str) -> np.ndarray:
    return np.array([clip[name] for clip in clips])


def main(data: Path) -> None:
    taught = read_clips(data / "emotion/manifest.jsonl")
    tested = [c for c in read_clips(data / "speech/manifest.jsonl") if c["set"] == "emodb"]
    tested = [clip for clip in tested if clip["emotion"] in EMOTIONS]
    for clips in taught, tested:
        np.random.default_rng(0).shuffle(clips)
    taught.sort(key=lambda clip: clip["speaker"])
    refitted = {
        window_s: make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500)).fit(
            heard(taught, window_s)[1], column(taught, "emotion")
        )
        for window_s in (0, WINDOW_S)
    }
    alone = None
    for name, window_s, order in (
        ("Alone", 0, np.arange(len(tested))),
        ("Among other voices and emotions", WINDOW_S, np.arange(len(tested))),
        ("Among its own emotion", WINDOW_S, np.lexsort([column(tested, n) for n in ("speaker", "emotion")])),
    ):
        clips = [tested[index] for index in order]
        states, features = heard(clips, window_s)
        right = refitted[window_s].score(features, column(clips, "emotion"))
        seconds = np.array([each.shape[1] * FRAME_S for each in states])
        scores = Heads.read(SHIPPED_HEADS).predict(features, seconds)[0][order.argsort()]
        alone = scores if alone is None else alone
        moved = np.nanmedian(np.abs(scores - alone).mean(axis=0) / alone.std(axis=0))
        print(
            f"{name}: a refitted head names {right:.0%} rightly; shipped scores move by {moved:.2f} "
            "deviations"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
