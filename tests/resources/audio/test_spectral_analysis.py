import json

import numpy as np
import pytest
import soundfile
import soxr

from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.audio.duplicates import find_originals
from mosscap_resources.audio.spectral_analysis import SpectrumAnalyzer
from mosscap_resources.records import AudioRef
from tests.pipeline.workbench import sample
from tests.resources.audio.media import encode


def inspected(path, wave=None, rate=None):
    if wave is not None:
        soundfile.write(path, wave, rate)
    return inspect_audio(AudioRef(str(path)))


@pytest.mark.parametrize("gain", [0.02, 1, 3], ids=["faint", "plain", "clipped"])
@pytest.mark.parametrize("narrow", [8000, 11_025])
def test_resampling_does_not_widen_the_bandwidth(tmp_path, narrow, gain):
    wave, rate = sample("lighthouse", 0, 7)
    wide = soxr.resample(soxr.resample(wave / np.abs(wave).max() * 0.36, rate, narrow), narrow, 44_100)
    info = inspected(tmp_path / "a.wav", np.clip(wide * gain, -1, 1), 44_100)
    assert info.sample_rate == 44_100 and 0.85 * narrow / 2 <= info.bandwidth_hz <= 1.02 * narrow / 2
    assert inspected(tmp_path / "b.wav", wave * min(gain, 1), rate).bandwidth_hz > 7000


@pytest.mark.parametrize("seconds", [3, 19])
def test_copies_are_found_whatever_their_format_level_and_margins(tmp_path, seconds):
    wave, rate = sample("lighthouse", 0, seconds)
    hiss = np.random.default_rng(0).normal(0, 3e-4, 2 * rate)
    infos = [
        inspected(tmp_path / "other.flac", *sample("workshop", 0, seconds)),
        inspected(tmp_path / "take.flac", wave, rate),
        inspected(encode(tmp_path / "quiet.mp3", wave / 4, "libmp3lame", rate)),
        inspected(encode(tmp_path / "opposed.m4a", np.stack([wave, -wave]), "aac", rate, "stereo")),
        inspected(tmp_path / "late.wav", np.r_[np.zeros(round(0.403 * rate)), wave], rate),
        inspected(tmp_path / "margins.wav", np.r_[hiss, wave, hiss[:rate]], rate),
        inspected(tmp_path / "phone.wav", soxr.resample(wave, rate, 8000), 8000),
        inspected(tmp_path / "longer.wav", np.r_[wave, sample("workshop", 0, 2)[0]], rate),
    ]
    assert find_originals([info.fingerprint for info in infos]).tolist() == [0, 1, 1, 1, 1, 1, 1, 7]


def test_two_takes_of_a_line_by_one_actor_are_no_copies(shared_data):
    rows = map(json.loads, (shared_data / "speech" / "manifest.jsonl").read_text("utf-8").splitlines())
    takes = [row["audio"] for row in rows if row["set"] in ("emodb", "thorsten")]
    prints = [inspected(shared_data / "speech" / name).fingerprint for name in takes]
    assert len(prints) > 150 and find_originals(prints).tolist() == list(range(len(prints)))


def test_silence_has_no_fingerprint(tmp_path):
    assert inspected(tmp_path / "a.wav", np.zeros(16_000), 16_000).fingerprint is None


def test_a_recording_too_long_to_keep_every_frame_still_finds_its_copy(monkeypatch):
    wave, rate = sample("lighthouse")

    def fingerprint(wave, block):
        spectra = SpectrumAnalyzer(rate)
        for first in range(0, len(wave), block):
            spectra.add(wave[None, first : first + block])
        spectra.finish()
        return spectra.fingerprint()

    whole = fingerprint(wave, len(wave))
    monkeypatch.setattr("mosscap_resources.audio.spectral_analysis._MAX_FRAMES", 512)
    assert find_originals([whole, fingerprint(np.pad(wave, (3000, 0)), 7001)]).tolist() == [0, 0]
