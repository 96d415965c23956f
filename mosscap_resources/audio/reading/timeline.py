"""Keeping the count of samples in step with the time that a player shows."""

import av
from av.stream import Disposition

from mosscap_resources.audio.reading.container import AudioTrack

BARE_STREAMS = {"mp3", "aac", "ac3", "eac3"}
"""Frames in a row, with no times of their own."""

# Players follow these containers' timestamps. Smaller differences are jitter, and mending them would click.
_TIMED = {"mov", "matroska", "mpegts", "mpeg", "flv"}
_JITTER_S = 0.1
# These skip damaged data silently, and their timestamps show how much went missing.
_COUNTS_SAMPLES = {"flac": 0.0, "ogg": 0.3}
# Outside these, the timestamps have begun again, as in joined files.
_LONGEST_OVERLAP_S, _LONGEST_GAP_S = 1, 600
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")


class Timeline:
    """Follows one pass over a track, and says where sound is missing or left over."""

    def __init__(self, track: AudioTrack, origin_s: float | None = None) -> None:
        self._track = track
        self._tick_s = float(track.stream.time_base or 0)
        self._follows_picture = _has_picture(track) and track.container.start_time is not None
        self.origin_s = self._first_timestamp_s() if origin_s is None else origin_s
        """The timestamp that a player shows as 0."""
        self.is_damage = self.is_guess = False
        """Whether the last gap is of sound that could not be decoded, and whether its length is unknown."""
        self._failed_s = 0.0
        self._end_byte: int | None = None
        self._good_bytes, self._good_s = 0, 0.0

    def time_s(self, packet: av.Packet) -> float:
        return max(0.0, (packet.pts or 0) * self._tick_s - self.origin_s)

    def skip(self, packet: av.Packet) -> None:
        """Note a packet that cannot be decoded."""
        self._failed_s += (packet.duration or 0) * self._tick_s

    def gap_s(self, packet: av.Packet, position_s: float) -> float:
        """How much later than `position_s` a decoded packet belongs. Negative if that time has passed."""
        name = self._track.format_name
        failed_s, self._failed_s = self._failed_s if position_s else 0.0, 0.0
        self.is_damage, self.is_guess = True, False
        if name in BARE_STREAMS:
            return self._skipped_s(packet, failed_s) if packet.size and packet.pos is not None else 0.0
        if packet.pts is None:
            return failed_s
        gap_s = self.time_s(packet) - position_s
        if self._follows_picture and not position_s:
            self.is_damage = False
            return gap_s if gap_s > _JITTER_S else 0.0
        if name in _COUNTS_SAMPLES:
            is_lost = position_s and _COUNTS_SAMPLES[name] + 0.001 < gap_s < _LONGEST_GAP_S
            is_lost = is_lost and not self._in_last_ogg_page(packet)
            return gap_s if is_lost else self._restart(packet, position_s)
        if name not in _TIMED or abs(gap_s - failed_s) <= _JITTER_S:
            return failed_s
        self.is_damage = bool(failed_s)
        return gap_s if -_LONGEST_OVERLAP_S < gap_s < _LONGEST_GAP_S else self._restart(packet, position_s)

    def _in_last_ogg_page(self, packet: av.Packet) -> bool:
        """Some writers round the final timestamp up, which moves that page's packets."""
        head = self._track.data.read_at(packet.pos or 0, 6)
        return head.startswith(b"OggS") and bool(head[-1] & 4)

    def _restart(self, packet: av.Packet, position_s: float) -> float:
        self.origin_s = (packet.pts or 0) * self._tick_s - position_s
        return 0.0

    def _skipped_s(self, packet: av.Packet, failed_s: float) -> float:
        """Bytes between frames may have replaced sound, or be what is left of more. Their size is a hint."""
        start, self._end_byte = self._end_byte, (packet.pos or 0) + packet.size
        self._good_bytes += packet.size
        self._good_s += (packet.duration or 0) * self._tick_s
        if start is None or (skipped := (packet.pos or 0) - start) <= 0:
            return failed_s
        if self._track.data.read_at(start, min(skipped, 1 << 16)).lstrip(b"\0").startswith(_TAGS):
            return failed_s  # Two whole files were joined here.
        self.is_guess = True
        return min(skipped * self._good_s / self._good_bytes, _LONGEST_GAP_S)

    def _first_timestamp_s(self) -> float:
        if self._follows_picture:
            return (self._track.container.start_time or 0) / av.time_base
        return (self._track.stream.start_time or 0) * self._tick_s


def _has_picture(track: AudioTrack) -> bool:
    return any(not video.disposition & Disposition.attached_pic for video in track.container.streams.video)
