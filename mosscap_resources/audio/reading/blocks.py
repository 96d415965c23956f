"""Decoded frames gathered into blocks of float samples at one sample rate."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import av
import numpy as np
import soxr
from av.audio.plane import AudioPlane
from numpy.typing import NDArray

from mosscap_resources.audio.reading.container import check_format

Block = NDArray[np.float32]
"""Samples as [channel, time]."""

BLOCK_SECONDS = 4
_MAX_BLOCK_SAMPLES = 1 << 21
_LARGEST_REAL_SAMPLE = 2.0**31
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def join_frames(frames: Iterable[av.AudioFrame | int], sample_rate: int, channels: int) -> Iterator[Block]:
    """Join frames, and counts of lost samples as silence, into blocks at `sample_rate`."""
    blocks = _join(frames, sample_rate, channels)
    # The rate or the number of channels may change part-way, and each stretch needs its own resampler.
    for (rate, count), stretch in groupby(blocks, key=lambda pair: (pair[0], len(pair[1]))):
        check_format(count, rate)
        if rate == sample_rate:
            yield from (block for _, block in stretch)
            continue
        resampler = soxr.ResampleStream(rate, sample_rate, count)
        for _, block in stretch:
            yield resampler.resample_chunk(np.ascontiguousarray(block.T)).T
        yield resampler.resample_chunk(np.zeros((0, count), np.float32), last=True).T


def _join(frames: Iterable[av.AudioFrame | int], rate: int, channels: int) -> Iterator[tuple[int, Block]]:
    size = min(BLOCK_SECONDS * rate, _MAX_BLOCK_SAMPLES // channels)
    fifo = av.AudioFifo()
    for frame in frames:
        if isinstance(frame, int):
            yield from _drain(fifo)
            for start in range(0, frame, size):
                yield rate, np.zeros((channels, min(size, frame - start)), np.float32)
            continue
        frame.pts = None
        try:
            fifo.write(frame)
        except ValueError:  # The rate, layout or sample format changed.
            yield from _drain(fifo)
            fifo = av.AudioFifo()
            fifo.write(frame)
        if fifo.samples >= size:
            yield from _drain(fifo)
    yield from _drain(fifo)


def _drain(fifo: av.AudioFifo) -> Iterator[tuple[int, Block]]:
    frame = fifo.read()
    if frame is not None:
        yield frame.sample_rate, _samples(frame)


def _samples(frame: av.AudioFrame) -> Block:
    kind = np.dtype(_SAMPLE_TYPES[frame.format.packed.name])
    channels = frame.layout.nb_channels
    if frame.format.is_planar:
        raw = np.stack([np.frombuffer(AudioPlane(frame, i), kind, frame.samples) for i in range(channels)])  # type: ignore[call-overload]
    else:
        raw = np.frombuffer(frame.planes[0], kind, frame.samples * channels).reshape(-1, channels).T  # type: ignore[call-overload]
    if kind.kind == "f":
        # The comparison is false for NaN too.
        return np.where(np.abs(raw) <= _LARGEST_REAL_SAMPLE, raw, 0).astype(np.float32, order="C", copy=False)
    block = raw.astype(np.float32, order="C")
    if kind.kind == "u":
        block -= 128
    block *= 2.0 ** (1 - 8 * kind.itemsize)
    return block
