import shutil

import numpy as np
import pytest
import torch
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.laion import heads, model, scorer
from mosscap_resources.scorers.laion.bursts import spans_in
from mosscap_resources.scorers.laion.scorer import LaionSettings
from tests.resources.scorers.laion.checkpoints import (
    BURST_CLASSES,
    CLASSIFIER_FILES,
    HEAD_FILES,
    MANY_CLASSES_FILE,
    hum,
    rewrite,
)
from tests.resources.scorers.laion.reference import Reference

CPU = ComputeSettings(device="cpu")
WAVES = [hum(seconds, seed) for seed, seconds in enumerate([2, 30, 0.3, 7, 1])]


def load(folder, bursts=False, **settings):
    return scorer.load(LaionSettings(folder=str(folder), bursts=bursts, **settings), CPU)


@pytest.fixture(scope="module")
def reference(generated):
    return Reference(generated)


@pytest.fixture(scope="module")
def expected(reference):
    return np.array([reference.scores(wave) for wave in WAVES])


@pytest.mark.parametrize("emotion_heads", ["streamed", "kept loaded"])
def test_fused_batches_equal_the_plain_reference(folder, expected, emotion_heads, monkeypatch):
    monkeypatch.setattr(model, "SENTENCES_PER_PASS", 3)
    laion = load(folder)
    if emotion_heads == "kept loaded":
        laion.emotion_heads.keep_loaded()
        monkeypatch.setattr(heads, "read_checkpoint", lambda path: pytest.fail(f"read {path} again"))
    scored = laion.score(WAVES)

    assert np.ptp(expected, axis=0).min() > 1e-3, "every score must depend on the audio for this to mean much"
    np.testing.assert_allclose(scored.values, expected, atol=1e-4, rtol=0)
    assert scored.values.dtype == np.float32 and scored.burst == [None] * len(WAVES)


def test_a_sentence_costs_two_encodes(generated, monkeypatch):
    laion, encoded, forward = load(generated), [], WhisperEncoder.forward
    monkeypatch.setattr(WhisperEncoder, "forward", lambda self, x: encoded.append(len(x)) or forward(self, x))
    laion.score(WAVES)
    assert sum(encoded) == 2 * len(WAVES) and max(encoded) > 1


def test_the_end_of_a_long_sentence_counts(generated, reference):
    first, second = hum(20, 1), hum(20, 2)
    scored = load(generated).score([np.concatenate([first, second])])
    np.testing.assert_allclose(
        scored.values[0], (reference.scores(first) + reference.scores(second)) / 2, atol=1e-4
    )


def test_nothing_and_silence_are_scored(generated):
    laion = load(generated, bursts=True)
    assert laion.score([]).values.shape == (0, 99)
    assert np.isfinite(laion.score([np.zeros(0, np.float32), np.zeros(160, np.float32)]).values).all()


def test_bursts_equal_the_plain_reference(generated, reference):
    laion, waves = load(generated, bursts=True), [WAVES[0], WAVES[3]]
    for wave, found, clearest in zip(waves, laion.bursts(waves), laion.score(waves).burst, strict=True):
        spans = spans_in(reference.burst_frames(wave)[: len(wave) // 320])
        classes = [reference.burst_classes(span.cut(wave)) for span in spans]
        assert spans
        assert [(each.span.start_s, each.span.end_s) for each in found] == [
            (s.start_s, s.end_s) for s in spans
        ]
        assert [each.name for each in found] == [BURST_CLASSES[each.argmax()] for each in classes]
        clarities = [span.probability * each.max() for span, each in zip(spans, classes, strict=True)]
        np.testing.assert_allclose([each.clarity for each in found], clarities, atol=1e-4)
        assert clearest == found[np.argmax(clarities)].name


def test_the_classifier_can_reject_every_span(folder):
    rewrite(folder / CLASSIFIER_FILES[0], lambda content: content["state_dict"]["net.4.bias"][-1:].fill_(99))
    assert load(folder, bursts=True).score(WAVES[:1]).burst == [None]


def test_the_83_class_head_names_a_sob_and_never_a_gesture(folder):
    def favour_a_slap_then_a_sob(content):
        content["state_dict"]["net.4.bias"][1:3] = torch.tensor([50, 99])

    shutil.rmtree(folder / "vocal-burst-detector-commercial")
    rewrite(folder / MANY_CLASSES_FILE, favour_a_slap_then_a_sob)
    assert load(folder, bursts=True, burst_classes=83).score(WAVES[:1]).burst == ["Quiet Sob"]
    keys = {scorer.identity(LaionSettings(burst_classes=classes), CPU) for classes in (16, 83)}
    assert len(keys) == 2
    with pytest.raises(ValueError, match="one of '16', '83'"):
        LaionSettings(burst_classes=17)


@pytest.mark.parametrize(
    ("frames", "spans"),
    [
        ("....", []),
        ("####....", []),
        ("..#####", [(0.04, 0.14)]),
        ("##.....##", [(0, 0.18)]),
        ("#####......#####", [(0, 0.1), (0.22, 0.32)]),
    ],
)
def test_spans_join_across_a_tenth_of_a_second_and_last_as_long(frames, spans):
    found = spans_in(np.array([0.9 if mark == "#" else 0.5 for mark in frames], np.float32))
    assert [(span.start_s, span.end_s) for span in found] == spans


def test_scores_are_clamped_to_their_own_ranges(folder):
    for name in ("BKGN", "EXPL", "blend"):
        rewrite(folder / HEAD_FILES[name], lambda content: content["state_dict"]["f2.bias"].fill_(99))
    values = load(folder).score(WAVES[:1]).values[0]
    assert [values[COLUMN[name]] for name in ("BKGN", "EXPL", "blend")] == [4, 2, 10]


def test_a_score_that_is_no_number_stops_the_run(folder):
    rewrite(folder / HEAD_FILES["Affection"], lambda content: content["proj.weight"].fill_(float("nan")))
    with pytest.raises(MosscapError, match="no number for Affection"):
        load(folder).score(WAVES[:1])
