"""Times mean what a player shows, and reaching one does not take longer in a longer file."""

import errno
import io
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from mosscap_resources.audio.decode import inspect_audio, read_for_playback
from mosscap_resources.audio.reading import container, reader, storage
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import AudioRef, Span
from tests.resources.audio.media import decoded, encode, level, voice
from tests.resources.audio.test_decode import FORMATS, files, reason, ref  # noqa: F401

RATE = 16_000


def lag_s(wave, start_s, seconds=40):
    """How much later than `start_s` the wave lies in the test voice."""
    whole = voice(seconds)
    size = 2 * len(whole)
    match = np.fft.irfft(np.fft.rfft(whole, size) * np.fft.rfft(wave, size).conj())[: len(whole)]
    near = np.arange(len(whole))[max(0, round((start_s - 3.5) * RATE)) : round((start_s + 3.5) * RATE)]
    return near[match[near].argmax()] / RATE - start_s


def retimed(source, target, shift_s):
    """A copy whose sound is moved by `shift_s(time)` against its picture."""
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        streams = {stream.index: new.add_stream_from_template(stream) for stream in old.streams}
        for packet in old.demux():
            if packet.size:
                if packet.stream.type == "audio":
                    packet.pts += round(shift_s(packet.pts * packet.time_base) / packet.time_base)
                    packet.dts = packet.pts
                packet.stream = streams[packet.stream.index]
                new.mux(packet)
    return target


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "a.mp4"
    return encode(path, voice(30), "aac", codec_options={"aac_coder": "fast"}, video=True)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mov", "ts"])
def test_sound_that_starts_after_the_picture(video, tmp_path, suffix):
    path = retimed(video, tmp_path / f"late.{suffix}", lambda _: 3)
    whole = decoded(ref(path))
    assert level(whole[: round(2.8 * RATE)]) == 0 and not inspect_audio(ref(path)).truncated
    for start in (3, 25):
        span = decoded(ref(path, start_s=start, end_s=start + 2.2))
        assert lag_s(span, start - 3) == pytest.approx(0, abs=0.07)
        np.testing.assert_allclose(span, whole[start * RATE :][: len(span)], atol=0.01)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    "shift_s", [lambda time: 4 * (time > 5), lambda time: -0.02 * max(0, time)], ids=["dropout", "drift"]
)
def test_timestamps_outrank_the_count_of_samples(video, tmp_path, suffix, shift_s):
    path = retimed(video, tmp_path / f"a.{suffix}", shift_s)
    start = 25 + shift_s(25)
    whole = decoded(ref(path))[round(start * RATE) :][: RATE // 2]
    for wave in (whole, decoded(ref(path, start_s=start, end_s=start + 0.5))):
        assert lag_s(wave, 25) == pytest.approx(0, abs=0.17)


@pytest.mark.parametrize("name", ["a.mp3", "bare.mp3", "a.aac"])
@pytest.mark.parametrize(
    "filler", [bytes(1001), np.random.default_rng(0).bytes(1001), b""], ids=["zeros", "noise", "cut"]
)
def test_spans_after_damage_in_a_bare_stream_are_rejected(files, tmp_path, name, filler):  # noqa: F811
    data, path = (files / name).read_bytes(), tmp_path / name
    path.write_bytes(data[: len(data) // 4] + filler + data[len(data) // 4 + 1001 :])
    assert [reason(ref(path, start_s=start, end_s=start + 2)) for start in (13, 30)] == ["damaged"] * 2
    np.testing.assert_array_equal(*(decoded(ref(p, start_s=5, end_s=7)) for p in (path, files / name)))
    if filler and name.endswith("mp3"):
        assert inspect_audio(ref(path)).duration_s == pytest.approx(40, abs=0.5)


@pytest.fixture
def decoded_s(monkeypatch):
    seconds, gap_s = [], reader.Timeline.gap_s

    def counting(timeline, packet, position_s):
        seconds.append(float((packet.duration or 0) * (packet.time_base or 0)))
        return gap_s(timeline, packet, position_s)

    monkeypatch.setattr(reader.Timeline, "gap_s", counting)
    reader._shared_index.cache_clear()
    return seconds


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"adpcm.wav"}))
def test_a_passage_is_reached_without_decoding_what_comes_before(files, name, decoded_s):  # noqa: F811
    wave = read_for_playback(ref(files / name, start_s=3), (1.0,), Span(30, 32), RATE)
    assert len(wave) == 2 * RATE and lag_s(wave, 33) == pytest.approx(0, abs=0.1)
    assert 2 < sum(decoded_s) < 12


def test_the_spans_of_an_m4b_share_one_opening(files, tmp_path, decoded_s, monkeypatch):  # noqa: F811
    (tmp_path / "a.m4b").write_bytes((files / "a.m4a").read_bytes())
    opened, open_container = [], container._open_container
    monkeypatch.setattr(container, "_open_container", lambda data: opened.append(1) or open_container(data))
    for start in (36, 20, 30):
        assert inspect_audio(ref(tmp_path / "a.m4b", start_s=start, end_s=start + 2)).duration_s == 2
    assert len(opened) == 1 and sum(decoded_s) < 15


def test_a_channel_is_heard_alone(tmp_path):
    soundfile.write(tmp_path / "call.wav", np.column_stack([voice(5), voice(5)[::-1]]), RATE)
    call = ref(tmp_path / "call.wav")
    left, right = (inspect_audio(call, channel) for channel in (0, 1))
    assert (left.mix, right.mix) == ((1, 0), (0, 1))
    assert left.fingerprint != right.fingerprint  # Or one side would be rejected as the other's copy.
    with pytest.raises(BadRecording, match="has 2, counted from 0"):
        inspect_audio(call, 2)


@pytest.mark.parametrize("name", ["s16.wav", "a.mp3", "a.flac", "a.m4a"])
@pytest.mark.parametrize("good_reads", [0, 1])
def test_a_failed_read_is_retried_and_never_passes_for_damage(files, name, good_reads, monkeypatch):  # noqa: F811
    recording, failing = AudioRef(str(files / name)), []
    expected = inspect_audio(recording)

    class Flaky(io.FileIO):
        def read(self, count):
            if failing and failing.pop(0):
                raise OSError(errno.EIO, "Input/output error")
            return super().read(count)

    class FlakyPath(type(Path())):
        def open(self, mode, buffering):
            return Flaky(self)

    monkeypatch.setattr(storage, "local_path", FlakyPath)
    monkeypatch.setattr(storage, "_RETRY_WAITS_S", (0, 0))
    failing[:] = [False] * good_reads + [True]
    assert inspect_audio(recording) == expected and not failing
    failing[:] = [False] * good_reads + [True] * 3
    assert reason(recording) == "unreadable"
    assert inspect_audio(recording) == expected
