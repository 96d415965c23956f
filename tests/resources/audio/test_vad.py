import subprocess
import sys

import numpy as np
import pytest

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.audio.vad import speech_regions


@pytest.mark.parametrize("gain", [1.0, 0.003])
@pytest.mark.parametrize("style", ["neutral", "whisper"])
def test_speech_is_found_at_any_level(shared_data, style, gain):
    wave = gain * load_audio(shared_data / f"speech/thorsten/{style}.flac")
    silence = np.zeros(5 * 16_000, np.float32)
    regions = speech_regions([silence, wave, silence])
    assert (regions[0][0], regions[-1][1]) == pytest.approx((5, 5 + len(wave) / 16_000), abs=0.4)


def test_block_sizes_change_nothing(shared_data):
    wave = load_audio(shared_data / "speech/mfa/cold_corpus.flac")
    assert speech_regions(np.array_split(wave, 37)) == speech_regions([wave]) != []


def test_silence_hiss_and_a_tone_are_not_speech():
    hiss = 0.003 * np.random.default_rng(0).standard_normal(80_000, np.float32)
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(80_000, dtype=np.float32) / 16_000)
    assert [speech_regions(blocks) for blocks in ([], [0 * hiss], [hiss], [tone])] == [[]] * 4


def test_it_imports_no_torch():
    code = (
        "import sys, numpy; from mosscap_resources.audio.vad import speech_regions;"
        "speech_regions([numpy.ones(999)]); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
