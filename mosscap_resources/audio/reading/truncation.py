"""Whether a file ends before its container says it should. FFmpeg decodes such files without complaint.

Its durations and corrupt-packet flags are used where they can tell. They miss a cut Ogg or bare MP3, and
blame a WAV written to a pipe, a padded MP3, and a Matroska video whose picture outlasts its sound.
"""

import av

from mosscap_resources.audio.reading.container import AudioTrack
from mosscap_resources.audio.reading.storage import RecordingBytes

_TOLERANCE_S = 0.15
_LARGEST_OGG_PAGE = 65_307
_MP3_KBPS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}


def is_truncated(track: AudioTrack, decoded_s: float, last_packet: av.Packet | None, failed: bool) -> bool:
    """Call when decoding has ended. `failed` means that the last packet could not be read or decoded."""
    match track.format_name:
        case "wav":
            return _riff_is_cut(track.data)
        case "ogg":
            return _ogg_is_cut(track.data)
        case "matroska":
            return _matroska_is_cut(track.data)
        case "mp3":
            # A failing last packet says nothing here: tags and padding follow many whole MP3s.
            return _mp3_frame_is_cut(last_packet) or _mp3_seconds(track) > decoded_s + 0.3
        case "flac" if _stated_seconds(track):
            return _stated_seconds(track) > decoded_s + 0.001
        case "mov" if last_packet is not None and last_packet.pts is not None:
            # By timestamps, because a phone's video may skip some without being cut.
            ticks = last_packet.pts + (last_packet.duration or 0) - (track.stream.start_time or 0)
            return failed or _stated_seconds(track) > ticks * last_packet.time_base + _TOLERANCE_S
    return failed or _stated_seconds(track) > decoded_s + _TOLERANCE_S


def _stated_seconds(track: AudioTrack) -> float:
    """The length in the header, for formats that count it; 0 where FFmpeg may only have estimated it."""
    stream = track.stream
    counted = track.format_name in {"flac", "mov", "aiff", "caf", "wv", "ape", "tta"}
    return (
        float(stream.duration * stream.time_base) if counted and stream.duration and stream.time_base else 0
    )


def minimum_seconds(track: AudioTrack) -> float:
    """A length that is known without decoding. The bytes of a WAV say it even where its header does not."""
    stream = track.stream
    if track.format_name in {"wav", "w64", "au", "nistsphere"} and stream.bit_rate:
        by_size = track.data.size * 8 / stream.bit_rate
        return min(by_size, float((stream.duration or 0) * (stream.time_base or 0)) or by_size)
    if track.format_name == "ogg" or (track.format_name == "matroska" and len(track.container.streams) == 1):
        # A recording of a live stream starts at a late timestamp, which may be counted into its length.
        return ((track.container.duration or 0) - (track.container.start_time or 0)) / av.time_base
    return _mp3_seconds(track) if track.format_name == "mp3" else _stated_seconds(track)


def is_chained(track: AudioTrack) -> bool:
    """Whether an Ogg file ends with another stream than it began with, so that its timestamps repeat."""
    if track.format_name != "ogg":
        return False
    return track.data.read_at(14, 4) != _last_ogg_page(track.data)[14:18]


def _riff_is_cut(data: RecordingBytes) -> bool:
    head = data.read_at(0, 36)
    position = 12
    while len(chunk := data.read_at(position, 8)) == 8:
        size = int.from_bytes(chunk[4:], "big" if head[:4] == b"RIFX" else "little")
        if chunk[:4] == b"data":
            if head[12:16] == b"ds64":
                size = int.from_bytes(head[28:36], "little")
            elif size >= 0xFFFF0000 or 0x7FFF0000 <= size <= 0x80000000:
                return False  # What programs write to a pipe, where the length is not yet known.
            # Some writers count the header into the size.
            return size > data.size
        position += 8 + size + size % 2
    return False


def _last_ogg_page(data: RecordingBytes) -> bytes:
    tail = data.read_at(max(0, data.size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
    return tail[max(0, tail.rfind(b"OggS\0")) :]


def _ogg_is_cut(data: RecordingBytes) -> bool:
    page = _last_ogg_page(data)
    if len(page) < 27:
        return True
    segments = page[26]
    ends_stream = page[5] & 4
    return not ends_stream or len(page) < 27 + segments + sum(page[27 : 27 + segments])


def _matroska_is_cut(data: RecordingBytes) -> bool:
    head = data.read_at(0, 256)
    at = head.find(b"\x18\x53\x80\x67") + 4  # The Segment element, whose size covers the rest.
    if at < 4 or at >= len(head):
        return False
    width = 9 - head[at].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[at : at + width], "big") & unknown
    return size != unknown and at + width + size > data.size


def _mp3_frame_is_cut(packet: av.Packet | None) -> bool:
    frame = bytes(packet) if packet is not None else b""
    if len(frame) < 4 or frame[0] != 0xFF or frame[1] & 0xE6 != 0xE2:
        return False
    version, rate_index = frame[1] >> 3 & 3, frame[2] >> 2 & 3
    if version == 1 or rate_index == 3:
        return False
    mpeg1 = version == 3
    sample_rate = (44_100, 48_000, 32_000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    size = (144_000 if mpeg1 else 72_000) * _MP3_KBPS[mpeg1][frame[2] >> 4] // sample_rate
    return len(frame) < size


def _mp3_seconds(track: AudioTrack) -> float:
    """The length in the Xing or VBRI frame, or 0 without one."""
    position = 0
    while (tag := track.data.read_at(position, 10))[:3] == b"ID3":
        position += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    head = track.data.read_at(position, 64)
    frames = 0
    if (at := max(head.find(b"Xing"), head.find(b"Info"))) >= 0:
        if int.from_bytes(head[at + 4 : at + 8], "big") & 1:
            frames = int.from_bytes(head[at + 8 : at + 12], "big")
    elif head[36:40] == b"VBRI":
        frames = int.from_bytes(head[50:54], "big")
    rate = track.stream.sample_rate
    # The count includes up to three frames of encoder delay and padding, which are not decoded.
    return max(0, frames - 3) * (1152 if rate >= 32_000 else 576) / rate if rate else 0
