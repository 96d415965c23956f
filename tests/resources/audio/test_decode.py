import socket
import tracemalloc

import numpy as np
import pytest
import soundfile

from mosscap_resources.audio import limits
from mosscap_resources.audio.clips import clip_seconds, write_clip
from mosscap_resources.audio.decode import inspect_audio, load_audio, read_spans, stream_audio
from mosscap_resources.audio.reading import reader
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.records import AudioRef
from tests.resources.audio.media import decoded, encode, level, voice

VBR = {"codec_options": {"flags": "+qscale", "global_quality": "472"}}
FORMATS = {
    "s16.wav": ("pcm_s16le", {}),
    "u8.wav": ("pcm_u8", {}),
    "s24.wav": ("pcm_s24le", {"options": {"rf64": "always"}}),
    "f64.wav": ("pcm_f64le", {}),
    "adpcm.wav": ("adpcm_ima_wav", {}),
    "a.flac": ("flac", {}),
    "a.aiff": ("pcm_s16be", {}),
    "a.mp3": ("libmp3lame", {}),
    "bare.mp3": ("libmp3lame", {"options": {"write_xing": "0"}, **VBR}),
    "a.opus": ("libopus", {"codec_options": {"compression_level": "0"}}),
    "a.ogg": None,
    "a.m4a": ("aac", {"options": {"movflags": "faststart"}, "codec_options": {"aac_coder": "fast"}}),
    "a.aac": ("aac", {"codec_options": {"aac_coder": "fast"}}),
    "video.mkv": ("libmp3lame", {"video": True}),
    "video.mp4": ("alac", {"video": True, "options": {"movflags": "faststart"}}),
    "a.webm": ("libopus", {"codec_options": {"compression_level": "0"}}),
}
SECONDS = 40


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, recipe in FORMATS.items():
        if recipe:
            encode(folder / name, voice(SECONDS), recipe[0], **recipe[1])
        else:
            soundfile.write(folder / name, voice(SECONDS), 16_000)
    return folder


def ref(path, **span):
    return AudioRef(str(path), **span)


def wav(tmp_path, wave, rate=16_000, subtype="PCM_16"):
    soundfile.write(tmp_path / "a.wav", np.transpose(wave), rate, subtype)
    return tmp_path / "a.wav"


def reason(recording):
    with pytest.raises(BadRecording) as caught:
        inspect_audio(recording)
    return caught.value.reason


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_sound_and_is_whole(files, name):
    info, wave = inspect_audio(ref(files / name)), load_audio(files / name)
    assert not info.truncated
    assert info.duration_s == pytest.approx(SECONDS, abs=0.15)
    assert len(wave) == round(info.duration_s * 16_000)
    assert level(wave) == pytest.approx(level(voice(SECONDS)), rel=0.07)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("share", [0.501, 0.98])
def test_a_cut_file_is_flagged_and_has_its_real_length(files, tmp_path, name, share):
    data = (files / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * share)])
    info = inspect_audio(ref(tmp_path / name))
    assert info.truncated
    assert info.duration_s == pytest.approx(SECONDS * share, abs=6)  # An Ogg page holds five seconds of this.
    assert not inspect_audio(ref(tmp_path / name, start_s=1, end_s=3)).truncated


@pytest.mark.parametrize("name", FORMATS)
def test_a_late_span_is_exact_and_is_not_decoded_from_the_start(files, name, monkeypatch):
    whole, rate = decoded(ref(files / name)), inspect_audio(ref(files / name)).sample_rate
    for start in (20.0, 37.123, 16.5, 0.7):
        span = decoded(ref(files / name, start_s=start, end_s=start + 2))
        # Lossy decoders fill some bands with noise of their own. A shift of one sample would be 0.02.
        np.testing.assert_allclose(span, whole[round(start * rate) : round((start + 2) * rate)], atol=2e-3)

    seconds, gather = [], reader.join_frames

    def counting(*arguments):
        for block in gather(*arguments):
            seconds.append(block.shape[1] / rate)
            yield block

    monkeypatch.setattr(reader, "join_frames", counting)
    inspect_audio(ref(files / name, start_s=33, end_s=35))
    assert 2 < sum(seconds) < 15


def test_a_span_does_not_depend_on_what_was_read_before(files, tmp_path):
    (tmp_path / "copy.m4a").write_bytes((files / "a.m4a").read_bytes())
    decoded(ref(files / "a.m4a", start_s=38))
    first, second = (decoded(ref(p, start_s=22, end_s=24)) for p in (files / "a.m4a", tmp_path / "copy.m4a"))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("rate", [16_000, 22_050, 48_000])
def test_read_spans_cuts_what_stream_audio_gives(files, rate):
    recording = ref(files / "a.mp3", start_s=17.3)
    whole = decoded(recording, rate)
    spans = [(0, 0.5), (0.25, 9.1), (1, 1), (3.99, 4.01), (21.0001, 30), (50, 51)]
    for (start, end), wave in zip(spans, read_spans(recording, (1.0,), spans, rate), strict=True):
        np.testing.assert_array_equal(wave, whole[round(start * rate) : round(end * rate)])


def test_spans_past_the_end(files):
    assert reason(ref(files / "a.flac", start_s=50, end_s=55)) == "no_samples"
    assert inspect_audio(ref(files / "a.flac", start_s=38, end_s=45)).truncated
    assert not inspect_audio(ref(files / "a.flac", start_s=38, end_s=40.04)).truncated


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000])
def test_a_wav_written_to_a_pipe_is_whole(tmp_path, size):
    path = wav(tmp_path, voice(2))
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    path.write_bytes(data)
    info = inspect_audio(ref(path))
    assert (info.duration_s, info.truncated) == (2, False)


@pytest.mark.parametrize("name", ["a.mp3", "bare.mp3", "a.flac", "a.opus"])
@pytest.mark.parametrize("tail", [b"TAG" + bytes(125), bytes(3000)], ids=["tag", "padding"])
def test_bytes_after_the_sound_do_no_harm(files, tmp_path, name, tail):
    (tmp_path / name).write_bytes((files / name).read_bytes() + tail)
    assert inspect_audio(ref(tmp_path / name)) == inspect_audio(ref(files / name))


@pytest.mark.parametrize(
    "gains", [(1, 1), (1, -1), (1, 0), (0, 1), (1, -0.5), (0, 0, 1, 0, 0, 0), (1, 1, 0, 0, 0, 0), (1,) * 12]
)
def test_the_mix_has_the_level_of_the_loudest_channel(tmp_path, gains):
    wave = voice(1)
    np.testing.assert_allclose(load_audio(wav(tmp_path, np.outer(gains, wave))), wave, atol=1e-3)


def test_eight_planar_channels(tmp_path):
    path = encode(
        tmp_path / "a.m4a", np.outer([0, 0, 1, 0, 0, 0, 0, 0], voice(1)).astype("f4"), "aac", layout="7.1"
    )
    assert level(load_audio(path)) == pytest.approx(level(voice(1)), rel=0.1)


def test_a_quiet_speaker_on_the_other_channel_is_kept(tmp_path):
    channels = np.stack([voice(10), voice(10) * 0.1])
    channels[0, -8000:] = channels[1, :-8000] = 0
    assert level(load_audio(wav(tmp_path, channels))[-8000:]) > 0.01


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    wave = voice(1)
    wave[[10, 20, 30]] = np.nan, np.inf, -1e30
    result = load_audio(wav(tmp_path, wave, subtype="FLOAT"))
    wave[[10, 20, 30]] = 0
    np.testing.assert_array_equal(result, wave)


def test_floats_on_the_scale_of_integers_are_not_clipped(tmp_path):
    result = load_audio(wav(tmp_path, voice(1) * 32768, subtype="FLOAT"))
    np.testing.assert_allclose(result, voice(1) / np.abs(voice(1)).max(), atol=1e-5)


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("aac", "aac")])
def test_rate_and_layout_may_change_part_way(tmp_path, suffix, codec):
    bare = {"write_xing": "0", "id3v2_version": "0"} if suffix == "mp3" else {}
    first = encode(tmp_path / f"1.{suffix}", voice(17), codec, options=bare)
    stereo = np.stack([voice(6, 44_100)] * 2)
    second = encode(tmp_path / f"2.{suffix}", stereo, codec, 44_100, "stereo", bare)
    joined = tmp_path / f"joined.{suffix}"
    joined.write_bytes(first.read_bytes() + second.read_bytes())
    whole = load_audio(joined)
    assert len(whole) / 16_000 == pytest.approx(23, abs=0.3)
    assert level(whole[-64_000:]) == pytest.approx(level(voice(6)[-64_000:]), rel=0.1)
    np.testing.assert_allclose(decoded(ref(joined, start_s=20, end_s=22)), whole[320_000:352_000], atol=2e-3)


@pytest.mark.parametrize("name", ["a.opus", "a.ogg", "a.mp3"])
def test_files_joined_end_to_end_are_read_to_the_end(files, tmp_path, name):
    (tmp_path / name).write_bytes((files / name).read_bytes() * 2)
    info = inspect_audio(ref(tmp_path / name))
    assert (info.duration_s, info.truncated) == (pytest.approx(2 * SECONDS, abs=0.4), False)
    late, rate = decoded(ref(tmp_path / name, start_s=70, end_s=71)), info.sample_rate
    np.testing.assert_allclose(late, decoded(ref(tmp_path / name))[70 * rate : 71 * rate], atol=2e-3)


def damaged(source, target, count):
    data = bytearray(source.read_bytes())
    data[len(data) // 2 : len(data) // 2 + count] = np.random.default_rng(0).bytes(count)
    target.write_bytes(data)
    return target


@pytest.mark.parametrize("name", ["a.flac", "a.opus", "a.m4a", "a.mp3", "a.aac"])
def test_decoding_goes_on_after_damage_and_later_times_hold(files, tmp_path, name):
    info = inspect_audio(ref(damaged(files / name, tmp_path / name, 500)))
    assert not info.truncated
    # Bare MP3 and AAC frames carry no times, so what is lost there cannot be counted.
    tolerance = 0.5 if name in {"a.mp3", "a.aac"} else 0.001
    assert info.duration_s == pytest.approx(inspect_audio(ref(files / name)).duration_s, abs=tolerance)


@pytest.mark.parametrize("name", ["a.opus", "a.m4a"])
def test_heavy_damage_is_refused(files, tmp_path, name):
    count = (files / name).stat().st_size // 5
    assert reason(ref(damaged(files / name, tmp_path / name, count))) == "damaged"


@pytest.mark.parametrize(
    ("wave", "rate", "expected"),
    [
        (voice(0.025), 16_000, "too_short"),
        (voice(0), 16_000, "no_samples"),
        (np.zeros((65, 4000)), 16_000, "too_many_channels"),
        (voice(1), 1, "bad_sample_rate"),
    ],
)
def test_unusable_sound_is_refused(tmp_path, wave, rate, expected):
    assert reason(ref(wav(tmp_path, wave, rate))) == expected


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.ogg", "a.aac", "a.m4a", "a.txt"])
def test_text_is_not_audio(tmp_path, name):
    (tmp_path / name).write_text("These are my notes.\n" * 200)
    assert reason(ref(tmp_path / name)) == "not_audio"


def test_empty_and_missing_files(tmp_path):
    (tmp_path / "empty.wav").touch()
    assert reason(ref(tmp_path / "empty.wav")) == "no_samples"
    assert (
        reason(ref(tmp_path / "gone.wav")) == reason(ref(tmp_path / "gone.wav", start_s=99)) == "unreadable"
    )


@pytest.mark.parametrize("name", ["a.flac", "s16.wav", "bare.mp3"])
def test_the_length_limit(files, name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HOURS", 30 / 3600)
    assert reason(ref(files / name)) == reason(ref(files / name, start_s=35, end_s=36)) == "too_long"


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.wav"])
def test_a_playlist_opens_no_other_file_or_address(tmp_path, name, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "b.aac", voice(1), "aac")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("b.aac", tmp_path / "b.aac", f"http://127.0.0.1:{server.getsockname()[1]}/b.aac"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"
            for script in (hls, f"ffconcat version 1.0\nfile '{target}'\n"):
                (tmp_path / name).write_text(script)
                assert reason(ref(tmp_path / name)) == "not_audio"
        with pytest.raises(BlockingIOError):
            server.accept()


def test_memory_does_not_follow_the_length(tmp_path):
    peaks = []
    for minutes in (1, 10):
        recording = ref(wav(tmp_path, np.tile(voice(1), 60 * minutes)))
        tracemalloc.start()
        mix = inspect_audio(recording).mix
        assert sum(map(len, stream_audio(recording, mix))) == 960_000 * minutes
        assert len(list(read_spans(recording, mix, [(0, 1), (60 * minutes - 1, 60 * minutes)]))) == 2
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_clips_are_lossless_and_repeatable(tmp_path):
    wave = load_audio(wav(tmp_path, voice(1.5)))
    for name in ("1.flac", "2.flac"):
        write_clip(tmp_path / name, wave, 16_000)
    assert (tmp_path / "1.flac").read_bytes() == (tmp_path / "2.flac").read_bytes()
    assert clip_seconds(tmp_path / "1.flac") == 1.5
    np.testing.assert_array_equal(load_audio(tmp_path / "1.flac"), wave)

    (tmp_path / "2.flac").write_bytes((tmp_path / "1.flac").read_bytes()[:3000])
    with pytest.raises(MosscapError, match=r"2\.flac"):
        clip_seconds(tmp_path / "2.flac")
