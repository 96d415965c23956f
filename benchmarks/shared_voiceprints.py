"""Could the voiceprints come from the ASR's own pass, and save running its first layers again?

Usage: python benchmarks/shared_voiceprints.py DATA

The projection is fitted again on whole windows, and speaker_quality.py's conversations are judged with it.
The clustering's weights stay as they are.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import speaker_cases as cases
import speaker_quality
from fit_voiceprint import fit, fitted_takes, through_a_channel
from speaker_cases import Take

from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.asr.parakeet.model import FRAME_S, normalize_level
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.diarization.chunks import EmbeddedChunk
from mosscap_resources.diarization.diarizer import embed_speech
from mosscap_resources.diarization.embedding import LAYERS, length_normalize
from mosscap_resources.diarization.frames import frame_time
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave

FRAME = round(FRAME_S * MODEL_SAMPLE_RATE)
WINDOW_FRAMES = 350


def states_of(wave: Wave) -> np.ndarray:
    """[frames, width], from even windows of up to 28 s."""
    frames = np.pad(wave, (0, -len(wave) % FRAME)).reshape(-1, FRAME)
    windows = [part.ravel() for part in np.array_split(frames, -(-len(frames) // WINDOW_FRAMES))]
    encoded = load_encoder(ComputeSettings()).layer_states(windows, LAYERS)
    return np.concatenate([layers.mean(axis=0) for layers in encoded])


def windows_of(takes: list[Take], rng: np.random.Generator) -> Iterator[list[tuple[str, Wave]]]:
    """The takes of one to three speakers, in windows of a line's length or the ASR's."""
    speakers = cases.by_speaker(takes)
    rng.shuffle(speakers)
    while speakers:
        own = [take for _ in range(rng.choice([1, 1, 2, 2, 3])) if speakers for take in speakers.pop()]
        rng.shuffle(own)
        said = [
            (t.speaker, normalize_level(through_a_channel(cases.trimmed(load_audio(t.path)), rng)))
            for t in own
        ]
        yield from in_batches(
            said, lambda each: len(each[1]) / MODEL_SAMPLE_RATE, rng.choice([3, 12, 25, 25])
        )


def refitted(takes: list[Take]) -> dict[str, np.ndarray]:
    rng, pieces = np.random.default_rng(0), []
    for window in windows_of(takes, rng):
        spaced = [np.pad(wave, (0, -len(wave) % FRAME + FRAME * rng.integers(1, 12))) for _, wave in window]
        starts = np.cumsum([len(wave) // FRAME for wave in spaced])[:-1]
        for (speaker, wave), states in zip(
            window, np.split(states_of(np.hstack(spaced)), starts), strict=True
        ):
            count = max(1, round(len(wave) / MODEL_SAMPLE_RATE / rng.uniform(1.4, 2.6)))
            pieces += [
                (part.mean(axis=0), speaker) for part in np.array_split(states[: len(wave) // FRAME], count)
            ]
    features, speakers = zip(*pieces, strict=True)
    return fit(np.array(features), list(speakers))


def listen_in_windows(
    fitted: dict[str, np.ndarray], blocks: list[Wave], *settings: object
) -> Iterator[EmbeddedChunk]:
    states = states_of(np.hstack(blocks))
    for sample in embed_speech(blocks, *settings):
        frames = (frame_time(np.arange(sample.piece.start, sample.piece.end)) / FRAME_S).astype(int)
        vector = (states.take(frames, axis=0, mode="clip").mean(axis=0) - fitted["centre"]) @ fitted["axes"]
        [vector] = length_normalize(vector[None], fitted["between"]) * bool(sample.seconds)
        yield sample._replace(vector=vector, between=fitted["between"].astype(float))


if __name__ == "__main__":
    every_take = cases.read_takes(Path(sys.argv[1]))
    shared = partial(listen_in_windows, refitted(fitted_takes(every_take)))
    with patch.object(speaker_quality, "listen", lambda *given: list(shared(*given))):
        for figure in speaker_quality.conversations(every_take):
            print(*figure, sep="\t")
