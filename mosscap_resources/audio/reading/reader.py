"""One pass over a recording's samples, from the start of its file or from a known place inside it.

Timestamps are not sample counts in most formats, so a plain seek lands a little off. A first decode
therefore leaves seek points: a packet's identity and the count of samples before it. A later pass seeks to
somewhere before a seek point and counts on from the packet itself, which is exact in any format. MP4 has
an exact index of its own.
"""

import bisect
import math
import threading
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import av

from mosscap_resources.audio import limits
from mosscap_resources.audio.reading.blocks import Block, join_frames
from mosscap_resources.audio.reading.container import AudioTrack, check_format, open_to_seek, open_track
from mosscap_resources.audio.reading.storage import read_errors
from mosscap_resources.audio.reading.timeline import BARE_STREAMS, Timeline
from mosscap_resources.audio.reading.truncation import is_chained, is_truncated, minimum_seconds
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import AudioRef
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.files import FileVersion, file_version
from mosscap_resources.system.threads import raise_if_cancelled

_SEEK_POINT_SECONDS = 3
_SEEK_FROM_SECONDS = 15
_SETTLING_SECONDS = 1
# Their timestamps after a seek are slow or guessed, but byte positions hold.
_SEEK_BY_BYTES = {*BARE_STREAMS, "wav"}


@dataclass(frozen=True, slots=True)
class _SeekPoint:
    sample: int
    place: int
    """The packet's byte position or timestamp, whichever the format seeks by."""
    checksum: int
    origin_s: float


class _ReadPosition(NamedTuple):
    packets: Iterator[av.Packet | None]
    """None stands where the container is damaged."""
    timeline: Timeline
    sample: int | None
    """Of the first packet. None leaves that to its timestamp."""


@dataclass
class _SeekIndex:
    """What the passes over one file have learned so far."""

    seek_points: list[_SeekPoint] = field(default_factory=list)
    sample_rate: int = 0
    channel_names: tuple[str, ...] = ()
    complete: bool = False
    times_hold_until_s: float = math.inf
    lock: threading.Lock = field(default_factory=threading.Lock)


class _SeekPointMissed(Exception):
    """A seek did not land where it should, so the file must be read from its start."""


@lru_cache(maxsize=64)
def _shared_index(version: FileVersion, member_offset: int | None) -> _SeekIndex:
    return _SeekIndex()


class AudioReader:
    """The format is known once `blocks` has yielded, and the rest once it has finished."""

    def __init__(self, ref: AudioRef, approximate: bool = False) -> None:
        """`approximate` seeks by timestamp in any format: at once, but perhaps some milliseconds off."""
        self._ref, self._approximate = ref, approximate
        self._first_sample = 0
        self._index = _SeekIndex()
        self.lost_samples = 0
        self.truncated = False

    @property
    def sample_rate(self) -> int:
        return self._index.sample_rate

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self._index.channel_names

    def blocks(self) -> Generator[Block, None, None]:
        start_s = self._ref.start_s or 0
        _check_length(self._ref.end_s or start_s)
        if start_s >= _SEEK_FROM_SECONDS:
            with suppress(_SeekPointMissed), open_to_seek(self._ref) as track:  # Raised before any block.
                if track.format_name == "mov" or (self._approximate and _seeks_by_time(track)):
                    yield from self._span(track, _seek_by_time(track, start_s))
                else:
                    yield from self._span(track, _seek_to_point(track, self._seek_points_before(start_s)))
                return
        with open_track(self._ref) as track:
            yield from self._span(track, _seek_to_point(track, []))

    def _seek_points_before(self, start_s: float) -> list[_SeekPoint]:
        """Three in a row: where to seek, where to count from, and a margin for the decoder to settle."""
        with read_errors():
            index = self._index = _shared_index(file_version(self._ref.path), self._ref.member_offset)

        def reaches_start() -> bool:
            return bool(index.seek_points) and index.seek_points[-1].sample > start_s * index.sample_rate

        # The index is extended first and used afterwards, so that samples never depend on earlier reads.
        with index.lock:
            if not index.complete and not reaches_start():
                with open_track(self._ref) as track:
                    resume = index.seek_points[-3:] if len(index.seek_points) > 3 else []
                    try:
                        for _ in self._frames(track, _seek_to_point(track, resume), indexing=True):
                            if reaches_start() or index.complete:
                                break
                        else:
                            index.complete = True
                    except _SeekPointMissed:
                        index.complete = True
            count = bisect.bisect(
                index.seek_points, start_s * index.sample_rate, key=lambda point: point.sample
            )
            return index.seek_points[count - 3 : count] if count > 3 else []

    def _span(self, track: AudioTrack, start: _ReadPosition) -> Iterator[Block]:
        ref = self._ref
        with closing(self._frames(track, start, indexing=False)) as frames:
            if ref.end_s is None:
                _check_length(minimum_seconds(track))
            first_frame = next(frames, None)
            if first_frame is None:
                return
            rate, position = self.sample_rate, self._first_sample
            first = round((ref.start_s or 0) * rate)
            last = None if ref.end_s is None else round(ref.end_s * rate)
            for block in join_frames(chain([first_frame], frames), rate, len(self.channel_names)):
                raise_if_cancelled()
                part = block[:, max(0, first - position) : None if last is None else max(0, last - position)]
                position += block.shape[1]
                if part.size:
                    self._require_known_times()
                    yield part
                if last is not None and position > last:
                    self.truncated = False
                    return
            # A span that the file cannot fill has lost its end, whatever the container says.
            self.truncated |= last is not None and last - position > rate / 2

    def _require_known_times(self) -> None:
        ref, damage_s = self._ref, self._index.times_hold_until_s
        if not self._approximate and (ref.start_s or ref.end_s) and damage_s < (ref.end_s or math.inf):
            raise BadRecording(
                RejectionReason.DAMAGED,
                f"the file is damaged at {damage_s:.1f} s, and its times after that are unknown",
            )

    def _frames(
        self, track: AudioTrack, start: _ReadPosition, indexing: bool
    ) -> Generator[av.AudioFrame | int, None, None]:
        """Decoded frames, and the number of samples wherever some are missing, so that later times hold."""
        index, (packets, timeline, sample) = self._index, start
        rate = index.sample_rate
        position: float | None = sample
        first, last = self._ref.start_s or 0, self._ref.end_s or math.inf
        failed, last_packet = False, None

        for packet in packets:
            if packet is None:
                failed = True
                continue
            if packet.size:
                last_packet = packet
            try:
                frames = track.decoder.decode(packet)
            except av.FFmpegError:
                failed = True
                timeline.skip(packet)
                continue
            if not frames:
                continue
            rate = rate or _learn_format(index, frames[0])
            failed = packet.is_corrupt or (failed and not packet.size)
            if position is None:
                position = sample = round(min(timeline.time_s(packet), first) * rate)
            self._first_sample = sample or 0

            gap = round(timeline.gap_s(packet, position / rate) * rate)
            if timeline.is_guess:
                index.times_hold_until_s = min(index.times_hold_until_s, position / rate)
            if gap < 0:
                continue
            if gap and timeline.is_damage and not indexing and first <= position / rate < last:
                self.lost_samples += gap
            position += gap
            _check_length(position / rate)
            if gap:
                yield gap

            if indexing and packet.size:
                place = packet.pos if track.format_name in _SEEK_BY_BYTES else packet.pts
                _add_seek_point(index, round(position), place, packet, timeline.origin_s)
            for frame in frames:
                if indexing and frame.sample_rate != rate:
                    index.complete = True  # Past a change of rate, only a pass from before it counts alike.
                position += frame.samples * rate / frame.sample_rate
                yield frame

        if rate:
            self.truncated = is_truncated(track, (position or 0) / rate, last_packet, failed)
        elif sample is None:
            raise _SeekPointMissed
        elif failed or not track.stream.sample_rate:
            raise BadRecording(RejectionReason.NOT_AUDIO, "none of the file can be decoded as audio")


def refuse_if_too_long(ref: AudioRef) -> None:
    """From the header alone."""
    with open_track(ref) as track:
        _check_length(minimum_seconds(track))


def _check_length(seconds: float) -> None:
    if seconds > limits.MAX_HOURS * 3600:
        detail = f"the recording is longer than the limit of {limits.MAX_HOURS} hours"
        raise BadRecording(RejectionReason.TOO_LONG, detail)


def _learn_format(index: _SeekIndex, frame: av.AudioFrame) -> int:
    check_format(frame.layout.nb_channels, frame.sample_rate)
    index.channel_names = tuple(channel.name for channel in frame.layout.channels)
    index.sample_rate = frame.sample_rate
    return frame.sample_rate


def _add_seek_point(
    index: _SeekIndex, sample: int, place: int | None, packet: av.Packet, origin_s: float
) -> None:
    previous = index.seek_points[-1] if index.seek_points else None
    if place is None or (previous and sample < previous.sample + _SEEK_POINT_SECONDS * index.sample_rate):
        return
    if previous and place - previous.place <= 0:
        index.complete = True  # Timestamps began again, as in joined files, so they no longer name one place.
    else:
        index.seek_points.append(_SeekPoint(sample, place, _checksum(packet), origin_s))


def _checksum(packet: av.Packet) -> int:
    """With the byte position, since joined copies of one file repeat both data and timestamps."""
    return zlib.crc32(bytes(packet), packet.pos or 0)


def _packets(track: AudioTrack) -> Iterator[av.Packet | None]:
    failed_at = -1
    while track.data.tell() > failed_at:
        failed_at = track.data.tell()
        try:
            yield from track.container.demux(track.stream)
            return
        except av.FFmpegError:
            yield None


def _seeks_by_time(track: AudioTrack) -> bool:
    """In a compressed WAV, FFmpeg estimates the place from a rounded bit rate."""
    return track.decoder.name.startswith("pcm_") if track.format_name == "wav" else not is_chained(track)


def _seek_by_time(track: AudioTrack, time_s: float) -> _ReadPosition:
    timeline = Timeline(track)
    ticks = (timeline.origin_s + time_s - _SETTLING_SECONDS) / (track.stream.time_base or 1)
    try:
        track.container.seek(round(ticks), stream=track.stream)
    except av.FFmpegError:
        raise _SeekPointMissed from None
    return _ReadPosition(_packets(track), timeline, None)


def _seek_to_point(track: AudioTrack, seek_points: list[_SeekPoint]) -> _ReadPosition:
    if not seek_points:
        return _ReadPosition(_packets(track), Timeline(track), 0)
    before, seek_point, _ = seek_points
    by_bytes = track.format_name in _SEEK_BY_BYTES
    try:
        track.container.seek(before.place, stream=track.stream, unsupported_byte_offset=by_bytes)
    except av.FFmpegError:
        raise _SeekPointMissed from None
    packets = _packets(track)
    for packet in packets:
        place = None if packet is None else packet.pos if by_bytes else packet.pts
        if packet is None or (place is not None and place > seek_point.place):
            break
        if place == seek_point.place and _checksum(packet) == seek_point.checksum:
            return _ReadPosition(
                chain([packet], packets), Timeline(track, seek_point.origin_s), seek_point.sample
            )
        # Most codecs need the packets before to give this one's samples in full.
        with suppress(av.FFmpegError):
            track.decoder.decode(packet)
    raise _SeekPointMissed
