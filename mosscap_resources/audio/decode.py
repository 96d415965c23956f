"""Recordings as mono samples, decoded as a stream so that memory does not grow with their length."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import soxr

from mosscap_resources.audio import limits
from mosscap_resources.audio.mix import ChannelStatistics, mix_down, without_dc_offset
from mosscap_resources.audio.reading.reader import AudioReader
from mosscap_resources.audio.spectral_analysis import SpectrumAnalyzer
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import MODEL_SAMPLE_RATE, AudioInfo, AudioRef, Span, Wave
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.threads import prefetch

_MAX_LOST_SHARE = 0.05
_SETTLING_S = 15
"""For the filter that removes a DC offset. It also spares a short recording the seek."""
_NO_SAMPLES = np.zeros(0, np.float32)


def inspect_audio(ref: AudioRef, channel: int | None = None) -> AudioInfo:
    """Decode the whole recording once. Raises BadRecording if it cannot be used."""
    reader = AudioReader(ref)
    statistics = spectra = None
    samples, sound = 0, hashlib.sha256()
    for block in prefetch(reader.blocks()):
        statistics = statistics or ChannelStatistics(reader.channel_names, channel)
        statistics.add(block)
        spectra = spectra or SpectrumAnalyzer(reader.sample_rate)
        spectra.add(block if channel is None or channel >= len(block) else block[channel : channel + 1])
        samples += block.shape[1]
        sound.update(block.T.tobytes())
    if statistics is None or spectra is None:
        if ref.start_s and reader.sample_rate:
            raise BadRecording(
                RejectionReason.NO_SAMPLES, f"the file ends before the span's start at {ref.start_s:g} s"
            )
        raise BadRecording(RejectionReason.NO_SAMPLES)
    seconds = samples / reader.sample_rate
    if seconds < limits.MIN_SECONDS:
        raise BadRecording(
            RejectionReason.TOO_SHORT, f"{seconds * 1000:.0f} ms of audio is too short to hold speech"
        )
    if reader.lost_samples > _MAX_LOST_SHARE * samples:
        lost_s = reader.lost_samples / reader.sample_rate
        raise BadRecording(RejectionReason.DAMAGED, f"{lost_s:.1f} s of {seconds:.1f} s cannot be decoded")
    spectra.finish()
    heard = (
        spectra.bandwidth_hz(),
        spectra.fingerprint(),
        digest(sound.hexdigest(), reader.sample_rate, channel),
    )
    return AudioInfo(seconds, reader.sample_rate, statistics.mix(), reader.truncated, *heard)


def stream_audio(
    ref: AudioRef, mix: Sequence[float], sample_rate: int = MODEL_SAMPLE_RATE
) -> Generator[Wave, None, None]:
    """The recording in consecutive blocks of a few seconds."""
    return _mono(AudioReader(ref), mix, sample_rate)


def read_for_playback(ref: AudioRef, mix: Sequence[float], span: Span, sample_rate: int) -> Wave:
    """For listening: a span anywhere in a long recording, at once, but perhaps some milliseconds off."""
    start_s, end_s = ((ref.start_s or 0) + max(0, time_s) for time_s in span)
    part = replace(ref, start_s=start_s, end_s=min(end_s, ref.end_s or end_s))
    return np.concatenate([_NO_SAMPLES, *_mono(AudioReader(part, approximate=True), mix, sample_rate)])


def _mono(reader: AudioReader, mix: Sequence[float], sample_rate: int) -> Generator[Wave, None, None]:
    with closing(reader.blocks()) as blocks:
        if (first := next(blocks, None)) is None:
            return
        rate = reader.sample_rate  # Known once a block has been read.
        waves = without_dc_offset((mix_down(block, tuple(mix)) for block in chain([first], blocks)), rate)
        for wave in waves if rate == sample_rate else _resampled(waves, rate, sample_rate):
            if wave.size:
                yield wave.clip(-1, 1)


def _resampled(waves: Iterator[Wave], rate: int, new_rate: int) -> Iterator[Wave]:
    resampler = soxr.ResampleStream(rate, new_rate, 1)
    yield from map(resampler.resample_chunk, waves)
    yield resampler.resample_chunk(_NO_SAMPLES, last=True)


def read_spans(
    ref: AudioRef,
    mix: Sequence[float],
    spans: Sequence[tuple[float, float]],
    sample_rate: int = MODEL_SAMPLE_RATE,
) -> Iterator[Wave]:
    """Samples round(start * rate) to round(end * rate) of `stream_audio`, for each span, in one pass.

    Spans are sorted by start and may overlap. One that passes the recording's end comes back shorter.
    """
    held: list[tuple[int, Wave]] = []
    decoded = previous_first = 0
    with closing(stream_audio(ref, mix, sample_rate)) as blocks:
        for start_s, end_s in spans:
            first, last = max(0, round(start_s * sample_rate)), round(end_s * sample_rate)
            if first < previous_first:
                raise ValueError("spans must be sorted by their start")
            previous_first = first
            held = [(at, block) for at, block in held if at + len(block) > first]
            while decoded < last and (new := next(blocks, None)) is not None:
                if decoded + len(new) > first:
                    held.append((decoded, new))
                decoded += len(new)
            parts = [block[max(0, first - at) : last - at] for at, block in held if at < last]
            yield np.concatenate([_NO_SAMPLES, *parts])


def seek_spans(ref: AudioRef, info: AudioInfo, spans: Sequence[tuple[float, float]]) -> Iterator[Wave]:
    """`read_spans` at the recording's own rate, starting just before the first span."""
    rate, start_s = info.sample_rate, ref.start_s or 0
    skipped = max(round(spans[0][0] * rate) - _SETTLING_S * rate, 0)
    part = replace(ref, start_s=(round(start_s * rate) + skipped) / rate) if skipped else ref
    moved = [
        ((round(start * rate) - skipped) / rate, (round(end * rate) - skipped) / rate) for start, end in spans
    ]
    return read_spans(part, info.mix, moved, rate)


def load_audio(path: str | Path) -> Wave:
    """A whole short file at the models' sample rate."""
    ref = AudioRef(str(path))
    try:
        return np.concatenate(list(stream_audio(ref, inspect_audio(ref).mix)))
    except BadRecording as error:
        raise BadRecording(error.reason, f"{path}: {error.detail}") from error
