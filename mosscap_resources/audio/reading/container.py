"""Opening a recording with FFmpeg so that it can read those bytes and nothing else."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import av
from av.container import InputContainer
from av.stream import Discard

from mosscap_resources.audio import limits
from mosscap_resources.audio.reading.storage import RecordingBytes, open_bytes
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import AudioRef
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.files import file_version

# These name other files or addresses instead of holding sound.
_INDIRECT_FORMATS = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "vobsub", "lavfi"}


@dataclass(frozen=True, slots=True)
class AudioTrack:
    """A file's main audio stream, open for reading."""

    data: RecordingBytes
    container: InputContainer
    stream: av.AudioStream
    decoder: av.AudioCodecContext
    format_name: str


_IDLE_TRACKS = 4
_idle: list[tuple[object, AudioTrack]] = []
_idle_lock = threading.Lock()


@cache
def _sandbox_options() -> dict[str, str]:
    direct_formats = ",".join(sorted(av.formats_available - _INDIRECT_FORMATS))
    # The bytes come through a Python object, which needs no protocol, so every protocol can be refused.
    return {"protocol_whitelist": "none", "format_whitelist": direct_formats}


@contextmanager
def open_track(ref: AudioRef) -> Iterator[AudioTrack]:
    with open_bytes(ref) as data, _open_container(data) as container:
        yield _main_track(data, container)


@contextmanager
def open_to_seek(ref: AudioRef) -> Iterator[AudioTrack]:
    """The track at no known place. Opening an MP4 reads an index of every frame, so that is kept."""
    with open_bytes(ref) as data:
        key = file_version(ref.path), ref.member_offset, os.getpid()
        with _idle_lock:
            at = next((at for at, (known, _) in enumerate(_idle) if known == key), None)
            track = None if at is None else _idle.pop(at)[1]
        track = track or _main_track(data, _open_container(data))
        track.data.resume(data)
        if track.format_name != "mov":
            with track.container:
                yield track
            return
        try:
            yield replace(track, decoder=_fresh_decoder(track))
        finally:
            with _idle_lock:
                _idle[:] = [*_idle, (key, track)][-_IDLE_TRACKS:]


def _open_container(data: RecordingBytes) -> InputContainer:
    if data.size == 0:
        raise BadRecording(RejectionReason.NO_SAMPLES, "the file is empty")
    try:
        return av.open(data, "r", container_options=dict(_sandbox_options()), metadata_errors="replace")
    except av.FFmpegError as error:
        raise BadRecording(RejectionReason.NOT_AUDIO) from error


def _main_track(data: RecordingBytes, container: InputContainer) -> AudioTrack:
    if not container.streams.audio:
        raise BadRecording(RejectionReason.NOT_AUDIO, "the file has no audio stream")
    stream = cast(av.AudioStream, container.streams.best("audio") or container.streams.audio[0])
    if stream.codec_context is None:
        raise BadRecording(RejectionReason.NOT_AUDIO, "there is no decoder for the file's audio codec")
    for other in container.streams:
        if other is not stream:
            other.discard = Discard.all
    # Starting threads costs more than a short clip takes, and they would report errors late.
    stream.codec_context.thread_count = 1
    if stream.channels and stream.sample_rate:
        check_format(stream.channels, stream.sample_rate)
    return AudioTrack(data, container, stream, stream.codec_context, container.format.name.partition(",")[0])


def _fresh_decoder(track: AudioTrack) -> av.AudioCodecContext:
    """AAC fills some bands with noise that no seek resets, so samples would depend on earlier reads."""
    if track.decoder.name != "aac" or not track.decoder.extradata:
        return track.decoder
    decoder = av.CodecContext.create("aac", "r")
    decoder.extradata, decoder.thread_count = track.decoder.extradata, 1
    return decoder


def check_format(channels: int, sample_rate: int) -> None:
    if channels > limits.MAX_CHANNELS:
        raise BadRecording(
            RejectionReason.TOO_MANY_CHANNELS, f"{channels} channels; the limit is {limits.MAX_CHANNELS}"
        )
    if not limits.MIN_SAMPLE_RATE <= sample_rate <= limits.MAX_SAMPLE_RATE:
        raise BadRecording(
            RejectionReason.BAD_SAMPLE_RATE,
            f"{sample_rate} Hz is outside {limits.MIN_SAMPLE_RATE} to {limits.MAX_SAMPLE_RATE} Hz",
        )
