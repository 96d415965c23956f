import subprocess
import sys

import numpy as np
import pytest
import torch

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.catalog import COLUMN, RANGES, SCORES
from mosscap_resources.scorers.ears import model, scorer, torch_engine
from mosscap_resources.scorers.ears.release import open_release
from mosscap_resources.scorers.ears.scorer import EarsSettings
from tests.pipeline.workbench import REPOSITORY
from tests.resources.scorers.ears.checkpoints import CLASSES, OUTPUTS, rewrite, write_release
from tests.resources.scorers.ears.reference import Reference
from tests.resources.scorers.laion.checkpoints import hum

FLOAT32, INT8 = ComputeSettings(device="cpu", precision="float32"), ComputeSettings(device="cpu")
# Odd and even numbers of frames, a part of a frame, and a faint wave beside loud ones.
WAVES = [hum(2, 0), hum(0.1, 1), hum(1.01, 2), hum(4.337, 3) / 100, hum(0.7561, 4)]


def load(folder, compute=FLOAT32, **settings):
    return scorer.load(EarsSettings(folder=str(folder), **settings), compute)


def plain_scores(folder, waves, size="base"):
    scored = list(map(Reference.read(folder, size).scores, waves))
    return np.array([[np.clip(each[OUTPUTS[name]], *RANGES[name]) for name in SCORES] for each in scored])


def as_on_a_gpu(folder, monkeypatch, dtype=torch.float32):
    """Padded batches."""
    monkeypatch.setattr(torch_engine, "unpadded_on_cpu", lambda compute: compute)
    monkeypatch.setattr(torch_engine, "torch_dtype", lambda compute: dtype)
    release = open_release(str(folder), "base")
    return model.EarsModel(release, torch_engine.TorchEncoder(release, FLOAT32))


def relative_error(found, expected):
    """Against how far the scores differ from wave to wave."""
    return np.sqrt(np.mean((found - expected) ** 2) / expected.var(axis=0).mean())


@pytest.fixture(scope="module")
def expected(release):
    values = plain_scores(release, WAVES)
    assert np.ptp(values, axis=0).min() > 0.05, "every score must depend on the audio for this to mean much"
    return values


def test_float32_equals_the_plain_reference_alone_and_in_one_padded_batch(release, expected, monkeypatch):
    np.testing.assert_allclose(load(release).score(WAVES).values, expected, atol=1e-4, rtol=0)
    batches, states = [], torch_engine.TorchEncoder._states
    monkeypatch.setattr(
        torch_engine.TorchEncoder,
        "_states",
        lambda self, waves: batches.append(len(waves)) or states(self, waves),
    )
    np.testing.assert_allclose(
        as_on_a_gpu(release, monkeypatch).score(WAVES).values, expected, atol=1e-4, rtol=0
    )
    assert batches == [len(WAVES)]


def test_half_precision_stays_close(release, expected, monkeypatch):
    values = as_on_a_gpu(release, monkeypatch, torch.bfloat16).score(WAVES).values
    assert 1e-4 < relative_error(values, expected) < 0.1


def test_int8_stays_close_and_is_the_same_to_the_bit_in_any_batch(release, expected):
    values = load(release, INT8.model_copy(update={"threads": 3})).score(WAVES).values
    assert values.dtype == np.float32 and 1e-4 < relative_error(values, expected) < 0.1
    alone = load(release, INT8.model_copy(update={"threads": 1}))
    assert np.array_equal(values, np.vstack([alone.score([wave]).values for wave in WAVES]))


@pytest.mark.parametrize("wave", WAVES[1:4], ids=["shortest", "odd", "faint"])
def test_the_int8_front_end_is_exact(release, wave, monkeypatch):
    monkeypatch.setattr(model, "load_sessions", lambda *_: None)
    encoder = model.OnnxEncoder(open_release(str(release), "base"), 1)
    encoder._layers = [lambda states: [states]]
    reference = Reference.read(release)
    reference.encoder.layers = torch.nn.ModuleList([torch.nn.Identity()])
    reference.encoder.layers[0].forward = lambda x, mask: x
    np.testing.assert_allclose(encoder.run([wave], np.copy)[0], reference.states(wave), atol=1e-3)


@pytest.mark.models
def test_on_whisper_bases_real_encoder(tmp_path, monkeypatch):
    speech = load_audio(REPOSITORY / "samples" / "synthetic_workshop.ogg")
    waves = [
        *(speech[start * 16_000 :][: 12_345 * (1 + start % 3)] for start in range(0, 10, 2)),
        *WAVES[1:3],
    ]
    expected = plain_scores(write_release(tmp_path, real_encoder=True, waves=waves), waves)
    np.testing.assert_allclose(
        as_on_a_gpu(tmp_path, monkeypatch).score(waves).values, expected, atol=1e-4, rtol=0
    )
    assert relative_error(load(tmp_path, INT8).score(waves).values, expected) < 0.2


def test_the_burst_heads_equal_the_plain_reference(release, monkeypatch):
    monkeypatch.setattr(model, "trusted_bursts", lambda *heard: (*heard[:3], heard[3](slice(2, 5))))
    reference = Reference.read(release)
    for wave, (*frames, classes) in zip(WAVES, as_on_a_gpu(release, monkeypatch).locate(WAVES), strict=True):
        np.testing.assert_allclose(frames, torch.stack(reference.frames(wave)), atol=1e-4)
        assert list(classes) == CLASSES
        np.testing.assert_allclose(
            list(classes.values()), reference.event_class(wave, slice(2, 5)), atol=1e-5
        )


def test_outputs_are_found_by_name_and_kept_in_range(folder, expected):
    def change(normalization):
        names = normalization["score_names"]
        names[0], names[26] = names[26], names[0]
        normalization["score_mean"][names.index("vn_BKGN_reg")] = 50

    rewrite(folder / "training_normalization.json", change)
    values = load(folder).score(WAVES).values
    swapped = [COLUMN["Affection"], COLUMN["Jealousy & Envy"]]
    np.testing.assert_allclose(values[:, swapped], expected[:, swapped[::-1]], atol=1e-4)
    assert set(values[:, COLUMN["BKGN"]]) == {4}


def test_medium_has_weights_and_a_key_of_its_own(tmp_path, expected):
    write_release(tmp_path, "medium")
    values = load(tmp_path, size="medium").score(WAVES).values
    np.testing.assert_allclose(values, plain_scores(tmp_path, WAVES, "medium"), atol=1e-4)
    assert not np.allclose(values, expected, atol=0.1)
    assert scorer.identity(EarsSettings(), INT8) != scorer.identity(EarsSettings(size="medium"), INT8)


@pytest.mark.parametrize("compute", [FLOAT32, INT8], ids=["float32", "int8"])
def test_a_wave_of_any_length_is_scored(release, compute):
    ears, halves = load(release, compute), [hum(16, 1), hum(16, 2)]
    assert ears.score([]).values.shape == (0, 99) and ears.locate([]) == []
    values = ears.score([np.concatenate(halves), *halves, hum(30, 0), hum(0, 0), hum(0.01, 0)]).values
    np.testing.assert_allclose(values[0], values[1:3].mean(axis=0), atol=1e-5)
    assert np.isfinite(values).all()


def test_a_score_that_is_no_number_stops_the_run(folder):
    rewrite(
        folder / "base/model.safetensors", lambda weights: weights["score_head.3.bias"][2:3].fill_(np.nan)
    )
    with pytest.raises(MosscapError, match="ears scorer gave no number for Anger"):
        load(folder, INT8).score(WAVES[:1])


def test_a_cpu_needs_no_torch(release):
    program = f"""
import sys, numpy
from mosscap_resources.scorers.ears import scorer
settings = scorer.SETTINGS(folder={str(release)!r})
scorer.load(settings, scorer.ComputeSettings(device="cpu")).score([numpy.ones(9000, "f")])
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
