"""pyannote's segmentation network over a stream: which of up to three speakers talk in each window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.diarization.settings import DEFAULT_MODEL
from mosscap_resources.dsp.levels import level_db
from mosscap_resources.dsp.spectra import log_scale, mel_filters, power_spectrum
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.onnx_sessions import open_session
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.system.threads import loaded_once, thread_map

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FRAME_STEP = 270
FRAME_SPAN = 991
FRAME_S = FRAME_STEP / MODEL_SAMPLE_RATE

BANDS = 64
ANALYSIS_SAMPLES = 640
FFT_SAMPLES = 1024

AudioFrames = NDArray[np.void]
AUDIO_FRAME = np.dtype([("db", "f4"), ("samples", "f4", FRAME_STEP)])

TAPER = np.hanning(ANALYSIS_SAMPLES).astype(np.float32)
# A frame's level is the mean of its mel bands, less the two that hold hum.
_FILTERS = mel_filters(FFT_SAMPLES, BANDS, log_scale(1000), (50, 7600))[:, 2:]
_BIN_WEIGHTS = (_FILTERS / _FILTERS.sum(axis=0)).mean(axis=1).astype(np.float32)

REVISIONS = {DEFAULT_MODEL: "733a93b6473d019a773298e08cefa686894b1854"}
MODEL_FILE = "onnx/model.onnx"

WINDOW_FRAMES = 590
SHARED_FRAMES = 120
"""Neighbouring windows overlap by two seconds, so that a change near an edge is not missed."""
WINDOW_SAMPLES = FRAME_SPAN + (WINDOW_FRAMES - 1) * FRAME_STEP
HOP_FRAMES = WINDOW_FRAMES - SHARED_FRAMES
HOP_SAMPLES = HOP_FRAMES * FRAME_STEP
LONGEST_WINDOW_SAMPLES = 12 * MODEL_SAMPLE_RATE
SHORTEST_WINDOW_SAMPLES = MODEL_SAMPLE_RATE // 5

# The network's seven classes: nobody, each speaker alone, then each pair.
SPEAKERS_OF_CLASS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], dtype=np.float32
)


def frame_time(frame: int) -> float:
    """When a frame's share of the audio starts."""
    return (frame * FRAME_STEP + (FRAME_SPAN - FRAME_STEP) / 2) / MODEL_SAMPLE_RATE


def measure_frames(wave: Wave) -> AudioFrames:
    margin = (FRAME_SPAN - ANALYSIS_SAMPLES) // 2
    frames = sliding_window_view(wave, FRAME_SPAN)[::FRAME_STEP, margin : margin + ANALYSIS_SAMPLES]
    power = power_spectrum((frames - frames.mean(axis=1, keepdims=True)) * TAPER, FFT_SAMPLES)

    audio = np.empty(len(frames), AUDIO_FRAME)
    audio["db"] = level_db(power * _BIN_WEIGHTS)
    audio["samples"] = frames[:, (ANALYSIS_SAMPLES - FRAME_STEP) // 2 :][:, :FRAME_STEP]
    return audio


@dataclass(frozen=True, slots=True)
class SegmentedWindow:
    """About ten seconds of frames. Its speakers are numbered independently of every other window's."""

    classes: NDArray[np.float32]
    """[frames, 7] probabilities."""
    audio: AudioFrames
    is_last: bool


def model_path(model: str) -> Path:
    return hub.fetch(model, [MODEL_FILE], REVISIONS.get(model)) / MODEL_FILE


def segment_audio(blocks: Iterable[Wave], model: str, threads: int) -> Iterator[SegmentedWindow]:
    """Each window runs alone on one thread, so the result is the same for any thread count."""
    session = _session(model)
    return thread_map(
        lambda each: _segment_window(session, *each), cut_windows(blocks), threads, ahead=threads
    )


def cut_windows(blocks: Iterable[Wave]) -> Iterator[tuple[Wave, bool]]:
    """Windows and whether each is the last, which takes whatever is left and is never padded."""
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block], dtype=np.float32)
        while len(held) > LONGEST_WINDOW_SAMPLES:
            yield held[:WINDOW_SAMPLES], False
            held = held[HOP_SAMPLES:]
    if len(held) >= SHORTEST_WINDOW_SAMPLES:
        yield held, True


def _segment_window(session: "InferenceSession", wave: Wave, is_last: bool) -> SegmentedWindow:
    # The network's own normalisation has a floor that quiet recordings fall under.
    level = np.float32(0.1 / max(float(wave.std()), 1e-4))
    (log_classes,) = session.run(None, {"input_values": wave[None, None] * level})
    return SegmentedWindow(np.exp(log_classes[0]), measure_frames(wave), is_last)


@loaded_once
def _session(model: str) -> "InferenceSession":
    path = model_path(model)
    try:
        return open_session(path)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise MosscapError(f"Cannot load the speaker model {path}: {error}") from error
