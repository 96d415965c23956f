"""Real speech from the data folder, in the shapes that users bring. Only the audio is handed on."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path

import numpy as np
import soundfile
import soxr

from mosscap_assets.fitting.shipped.corpus import Take, read_takes
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave

MIXED_SETS = ("librivox", "ljspeech", "mfa", "ami", "fleurs", "thorsten", "emodb")
MP3_RATE = 44_100
GAP_S = 0.5


def mixed(data: Path, folder: Path, seconds: float = 610) -> list[Take]:
    """Readings, meetings and short clips in three languages."""
    clips = _of_sets(data / "speech", *MIXED_SETS)
    return _copied((clip for clip in clips if clip.language in ("en", "de", "fr")), folder, seconds)


def conversation(data: Path, folder: Path, seconds: float = 1200) -> list[Take]:
    """One MP3: real meetings, then readers taking turns."""
    clips = _of_sets(data / "speech", "ami") + _of_sets(data / "voices", "ami")
    readers = _of_sets(data / "voices", "librispeech")
    turns = chain.from_iterable(readers[first::10] for first in range(10))
    return [_joined(cycle([*clips, *turns]), folder / "conversation.mp3", seconds)]


def narration(data: Path, folder: Path, seconds: float = 1200) -> list[Take]:
    """One MP3 of one reader. Her two minutes are repeated."""
    return [_joined(cycle(_of_sets(data / "speech", "ljspeech")), folder / "narration.mp3", seconds)]


def lines(data: Path, folder: Path, seconds: float = 5600) -> list[Take]:
    """About 2,000 files of a few words each."""
    clips = _of_sets(data / "emotion", "cremad") + _of_sets(data / "voices", "speechocean")
    return _copied(clips, folder, seconds)


def chinese(data: Path, folder: Path, seconds: float = 300) -> list[Take]:
    """One MP3 of many readers, which goes to Whisper."""
    clips = [clip for clip in _of_sets(data / "voices", "commonvoice") if clip.language == "zh"]
    return [_joined(clips, folder / "chinese.mp3", seconds)]


SHAPES = {shape.__name__: shape for shape in (mixed, conversation, narration, lines, chinese)}


def _of_sets(folder: Path, *names: str) -> list[Take]:
    return [take for name in names for take in read_takes(folder, name)]


def _up_to(clips: Iterable[Take], seconds: float) -> Iterator[tuple[Take, Wave]]:
    for clip in clips:
        wave = load_audio(clip.path)
        yield clip, wave
        if (seconds := seconds - len(wave) / MODEL_SAMPLE_RATE) <= 0:
            return


def _copied(clips: Iterable[Take], folder: Path, seconds: float) -> list[Take]:
    """The copies lie away from their transcripts and speaker turns, which a run would use."""
    copies = []
    for clip, wave in _up_to(clips, seconds):
        path = shutil.copyfile(clip.path, folder / f"{clip.corpus}-{clip.path.name}")
        copies.append(replace(clip, path=path, seconds=len(wave) / MODEL_SAMPLE_RATE))
    return copies


def _joined(clips: Iterable[Take], path: Path, seconds: float) -> Take:
    texts, samples, random = [], 0, np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", MP3_RATE, 1) as file:
        for clip, wave in _up_to(clips, seconds):
            spoken = np.r_[wave, random.normal(0, 1e-4, round(GAP_S * MODEL_SAMPLE_RATE))]
            file.write(resampled := soxr.resample(spoken, MODEL_SAMPLE_RATE, MP3_RATE).clip(-1, 1))
            samples += len(resampled)
            texts.append(clip.text)
    return Take(path, clip.language, seconds=samples / MP3_RATE, text=" ".join(texts) if all(texts) else None)
