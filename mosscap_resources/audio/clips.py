"""The exported clips: mono 16-bit FLAC."""

import io
from pathlib import Path

import numpy as np
import soundfile

from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Wave
from mosscap_resources.system.files import atomic_write


def write_clip(path: Path, wave: Wave, sample_rate: int) -> None:
    """Equal samples give equal bytes, and samples from a 16-bit source are kept exactly."""
    samples = np.rint(wave * 32768.0).clip(-32768, 32767).astype(np.int16)
    # Encoded in memory, so that a full disk is Python's own clear error.
    encoded = io.BytesIO()
    soundfile.write(encoded, samples, sample_rate, format="FLAC", subtype="PCM_16")
    with atomic_write(path) as partial:
        partial.write_bytes(encoded.getbuffer())


def clip_seconds(path: Path) -> float:
    """The length of a clip whose last sample can be read."""
    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as clip:
            if clip.frames:
                clip.seek(clip.frames - 1)
                clip.read(1)
            return clip.frames / clip.samplerate
    except OSError as error:
        raise MosscapError(f"{path} cannot be read: {error.strerror}") from error
    except soundfile.SoundFileError as error:
        raise MosscapError(f"{path} is not a whole audio file") from error
