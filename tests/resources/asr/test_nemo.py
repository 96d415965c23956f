"""The tests on the real library are skipped unless the nemo extra is installed."""

import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from mosscap_resources.asr import nemo
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings

needs_nemo = pytest.mark.skipif(find_spec("nemo") is None, reason="needs the nemo extra")
TINY_ENCODER = {
    "hidden_size": 16,
    "num_mel_bins": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "subsampling_conv_channels": 4,
}


def test_a_missing_extra_gives_the_install_command_before_any_download(monkeypatch):
    monkeypatch.setattr(nemo, "find_spec", lambda name: None)
    monkeypatch.setattr(nemo.hub, "fetch", lambda *_: pytest.fail("fetched"))
    with pytest.raises(MosscapError, match=r'pip install "\.\[nemo\]"'):
        nemo.prepare(nemo.DEFAULT_MODEL)


@pytest.mark.parametrize(("content", "cause"), [(None, "is not a .nemo file"), (b"<html>", "is damaged")])
def test_a_bad_archive_is_named(monkeypatch, tmp_path, content, cause):
    monkeypatch.setattr(nemo, "find_spec", lambda name: object())
    if content:
        (tmp_path / "mine.nemo").write_bytes(content)
    with pytest.raises(MosscapError, match=f"mine.nemo {cause}"):
        nemo.prepare(str(tmp_path / "mine.nemo"))


@needs_nemo
@pytest.mark.parametrize("durations", [[0, 1, 2], []], ids=["tdt", "rnnt"])
def test_words_are_timed_inside_their_wave_whatever_its_neighbours(tmp_path, durations):
    import torch

    from benchmarks.hardware.nemo import new_model

    torch.manual_seed(0)
    config = {"encoder_config": TINY_ENCODER, "decoder_hidden_size": 8, "durations": durations}
    new_model(config, ["<unk>", "▁a", "▁be", "▁so", "▁to", "n", "."], tmp_path).save_to(
        str(tmp_path / "tiny.nemo")
    )
    recognizer = nemo.load(str(tmp_path / "tiny.nemo"), ComputeSettings(device="cpu"))
    noise = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32)
    waves = [noise[:4_000], noise, np.zeros(8_000, np.float32)]

    short, long, silent = recognizer.transcribe(waves, "en")

    assert short and long and not silent
    for words, seconds in ((short, 0.25), (long, 2.0)):
        times = [time for word in words for time in (word.start_s, word.end_s)]
        assert times == sorted(times) and times[0] >= 0 and times[-1] <= seconds
        assert all(0 <= word.confidence <= 1 for word in words)
    assert [word.text for word in recognizer.transcribe(waves[:1], "en")[0]] == [word.text for word in short]


@needs_nemo
def test_telemetry_stays_off_under_a_job_launcher():
    script = (
        "from mosscap_resources.asr.nemo import import_nemo; import_nemo();"
        "from nv_one_logger.api.one_logger_provider import OneLoggerProvider;"
        "import os; print(OneLoggerProvider.instance().one_logger_enabled, os.environ['RANK'])"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"RANK": "0"}, capture_output=True
    )
    assert result.stdout.split() == [b"False", b"0"]
