"""One pass over a recording's samples, from the start of its file or from a known place inside it.

Timestamps are not sample counts in most formats, so a plain seek lands a little off. A first decode
therefore leaves landmarks: a packet's identity and the count of samples before it. A later pass seeks to
somewhere before a landmark and counts on from the packet itself, which is exact in any format.
"""

import bisect
import threading
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

import av

from mosscap_resources.audio import limits
from mosscap_resources.audio.container import Track, check_format, open_track
from mosscap_resources.audio.frames import Block, gather
from mosscap_resources.audio.storage import read_errors
from mosscap_resources.audio.truncation import Ending, is_truncated, stated_seconds
from mosscap_resources.errors import BadRecording
from mosscap_resources.files import FileVersion, file_version
from mosscap_resources.records import AudioRef

_LANDMARK_SECONDS = 3
_SEEK_FROM_SECONDS = 15
# Bare streams of frames: their timestamps after a seek are slow or guessed, but byte positions hold.
_SEEK_BY_BYTES = {"mp3", "aac", "ac3", "eac3", "wav"}
# These skip damaged data silently, and their timestamps show how much went missing.
_COUNTS_SAMPLES = {"flac": 0.0, "ogg": 0.3}
_LONGEST_GAP_S = 600


@dataclass(frozen=True, slots=True)
class _Landmark:
    sample: int
    place: int
    """The packet's byte position or timestamp, whichever the format seeks by."""
    checksum: int


@dataclass
class _Map:
    """What the passes over one file have learned so far."""

    landmarks: list[_Landmark] = field(default_factory=list)
    sample_rate: int = 0
    channel_names: tuple[str, ...] = ()
    complete: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class _LandmarkMissed(Exception):
    pass


@lru_cache(maxsize=64)
def _shared_map(version: FileVersion, member_offset: int | None) -> _Map:
    return _Map()


class Reader:
    """The format is known once `blocks` has yielded, and the rest once it has finished."""

    def __init__(self, ref: AudioRef) -> None:
        self._ref = ref
        self._map = _Map()
        self.lost_samples = 0
        self.truncated = False

    @property
    def sample_rate(self) -> int:
        return self._map.sample_rate

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self._map.channel_names

    def blocks(self) -> Generator[Block, None, None]:
        start_s = self._ref.start_s or 0
        if (self._ref.end_s or start_s) > limits.MAX_HOURS * 3600:
            raise _too_long()
        if start_s >= _SEEK_FROM_SECONDS:
            try:
                yield from self._span(self._landmarks_before(start_s))
                return
            except _LandmarkMissed:  # Raised before any block.
                pass
        yield from self._span([])

    def _landmarks_before(self, start_s: float) -> list[_Landmark]:
        """Three in a row: where to seek, where to count from, and a margin for the decoder to settle."""
        with read_errors():
            known = self._map = _shared_map(file_version(self._ref.path), self._ref.member_offset)

        def reaches_start() -> bool:
            return bool(known.landmarks) and known.landmarks[-1].sample > start_s * known.sample_rate

        # The map is extended first and used afterwards, so that samples never depend on earlier reads.
        with known.lock:
            if not known.complete and not reaches_start():
                with open_track(self._ref) as track:
                    resume = known.landmarks[-3:] if len(known.landmarks) > 3 else []
                    try:
                        for _ in self._frames(track, resume, mapping=True):
                            if reaches_start() or known.complete:
                                break
                        else:
                            known.complete = True
                    except _LandmarkMissed:
                        known.complete = True
            count = bisect.bisect(known.landmarks, start_s * known.sample_rate, key=lambda mark: mark.sample)
            return known.landmarks[count - 3 : count] if count > 3 else []

    def _span(self, landmarks: list[_Landmark]) -> Iterator[Block]:
        ref = self._ref
        with open_track(ref) as track, closing(self._frames(track, landmarks, mapping=False)) as frames:
            if ref.end_s is None and stated_seconds(track) > limits.MAX_HOURS * 3600:
                raise _too_long()
            first_frame = next(frames, None)
            if first_frame is None:
                return
            rate = self.sample_rate
            first = round((ref.start_s or 0) * rate)
            last = None if ref.end_s is None else round(ref.end_s * rate)
            position = landmarks[1].sample if landmarks else 0
            for block in gather(chain([first_frame], frames), rate, len(self.channel_names)):
                part = block[:, max(0, first - position) : None if last is None else max(0, last - position)]
                position += block.shape[1]
                if part.size:
                    yield part
                if last is not None and position > last:
                    self.truncated = False
                    return
            # A span that the file cannot fill has lost its end, whatever the container says.
            self.truncated |= last is not None and last - position > rate / 2

    def _frames(
        self, track: Track, landmarks: list[_Landmark], mapping: bool
    ) -> Generator[av.AudioFrame | int, None, None]:
        """Decoded frames, and the number of samples wherever damage took some, so that later times hold."""
        known, stream = self._map, track.stream
        by_bytes = track.format_name in _SEEK_BY_BYTES
        slack_s = _COUNTS_SAMPLES.get(track.format_name)
        tick_s = float(stream.time_base or 0)
        packets = _packets_from(track, landmarks) if landmarks else _packets(track)
        position: float = landmarks[1].sample if landmarks else 0
        rate = known.sample_rate
        first, last = self._ref.start_s or 0, self._ref.end_s or float("inf")
        lost_s, origin_s, failed, last_packet = 0.0, None, False, None

        for packet in packets:
            if packet is None:
                failed = True
                continue
            if packet.size:
                last_packet = packet
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                failed = True
                lost_s += (packet.duration or 0) * tick_s
                continue
            if not frames:
                continue
            if not rate:
                rate = _learn_format(known, frames[0])
            failed = packet.is_corrupt or (failed and not packet.size)

            if slack_s is not None and packet.pts is not None:
                gap_s = 0.0 if origin_s is None else packet.pts * tick_s - origin_s - position / rate
                lost_s = gap_s if slack_s + 0.001 < gap_s < _LONGEST_GAP_S else 0.0
                origin_s = packet.pts * tick_s - position / rate - lost_s
            if lost_s and position:
                lost = round(lost_s * rate)
                if not mapping and first <= position / rate < last:
                    self.lost_samples += lost
                position += lost
                yield lost
            lost_s = 0.0

            if mapping and packet.size:
                _leave_landmark(known, round(position), packet.pos if by_bytes else packet.pts, packet)
            for frame in frames:
                if mapping and frame.sample_rate != rate:
                    known.complete = True  # Past a change of rate, only a pass from before it counts alike.
                position += frame.samples * rate / frame.sample_rate
                yield frame
            if position > limits.MAX_HOURS * 3600 * rate:
                raise _too_long()

        if rate:
            self.truncated = is_truncated(track, Ending(position / rate, last_packet, failed))
        elif failed or not stream.sample_rate:
            raise BadRecording("not_audio", "none of the file can be decoded as audio")


def _learn_format(known: _Map, frame: av.AudioFrame) -> int:
    check_format(frame.layout.nb_channels, frame.sample_rate)
    known.channel_names = tuple(channel.name for channel in frame.layout.channels)
    known.sample_rate = frame.sample_rate
    return frame.sample_rate


def _leave_landmark(known: _Map, sample: int, place: int | None, packet: av.Packet) -> None:
    previous = known.landmarks[-1] if known.landmarks else None
    if place is None or (previous and sample < previous.sample + _LANDMARK_SECONDS * known.sample_rate):
        return
    if previous and place - previous.place <= 0:
        known.complete = True  # Timestamps began again, as in joined files, so they no longer name one place.
    else:
        known.landmarks.append(_Landmark(sample, place, _checksum(packet)))


def _checksum(packet: av.Packet) -> int:
    """With the byte position, since joined copies of one file repeat both data and timestamps."""
    return zlib.crc32(bytes(packet), packet.pos or 0)


def _packets(track: Track) -> Iterator[av.Packet | None]:
    """The stream's packets; None where the container is damaged."""
    failed_at = -1
    while track.data.tell() > failed_at:
        failed_at = track.data.tell()
        try:
            yield from track.container.demux(track.stream)
            return
        except av.FFmpegError:
            yield None


def _packets_from(track: Track, landmarks: list[_Landmark]) -> Iterator[av.Packet | None]:
    before, landmark, _ = landmarks
    by_bytes = track.format_name in _SEEK_BY_BYTES
    try:
        track.container.seek(before.place, stream=track.stream, unsupported_byte_offset=by_bytes)
    except av.FFmpegError:
        raise _LandmarkMissed from None
    packets = _packets(track)
    for packet in packets:
        place = None if packet is None else packet.pos if by_bytes else packet.pts
        if packet is None or (place is not None and place > landmark.place):
            break
        if place == landmark.place and _checksum(packet) == landmark.checksum:
            return chain([packet], packets)
        # Most codecs need the packets before to give this one's samples in full.
        with suppress(av.FFmpegError):
            track.stream.decode(packet)
    raise _LandmarkMissed


def _too_long() -> BadRecording:
    return BadRecording("too_long", f"the recording is longer than the limit of {limits.MAX_HOURS} hours")
