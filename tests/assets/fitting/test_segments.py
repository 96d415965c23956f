from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.fitting.dataset.augmentation import augmented, whispered
from mosscap_assets.fitting.dataset.examples import Example
from mosscap_assets.fitting.dataset.segments import SENTENCE_S, SegmentKind, segments_of, sentence_spans
from mosscap_resources.records import AudioRef
from mosscap_resources.scorers.probe.acoustic_features import acoustic_features

RATE = 16_000
CLIP = Example(AudioRef("unused"), "0", "a", "set")


def buzz(seconds):
    time = np.arange(int(seconds * RATE)) / RATE
    return ((time * 140 % 1 - 0.5) * np.sin(np.pi * 3 * time) ** 2).astype(np.float32)


@given(st.lists(st.floats(0.1, 20), min_size=2, max_size=20), st.integers(0, 99))
def test_spans_begin_and_end_in_speech_and_never_overlap(steps, seed):
    edges = np.cumsum(steps).tolist()
    speech = list(zip(edges[::2], edges[1::2], strict=False))
    spans = list(sentence_spans(speech, np.random.default_rng(seed)))
    assert all(any(start <= edge <= end for start, end in speech) for span in spans for edge in span)
    assert all(0.25 < end - start <= 1.5 * SENTENCE_S[1] for start, end in spans)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))


def test_a_clip_is_trimmed_to_its_speech_and_a_margin():
    cut, wave = next(segments_of(CLIP, buzz(4), [(1.0, 3.0)], 1, np.random.default_rng(0)))
    assert (cut, len(wave)) == (SegmentKind.WHOLE | SegmentKind.SENTENCE, 2.2 * RATE)


def test_a_long_recording_comes_only_as_sentences():
    cuts = list(segments_of(CLIP, buzz(60), [(0.0, 60.0)], 0, np.random.default_rng(0)))
    assert {cut for cut, _ in cuts} == {SegmentKind.SENTENCE}
    assert sum(len(wave) for _, wave in cuts) >= 59 * RATE


@pytest.mark.parametrize("seed", range(8))
def test_another_set_up_keeps_the_pitch(seed):
    changed = augmented(buzz(1), np.random.default_rng(seed))
    assert acoustic_features(changed)["pitch"] == pytest.approx(acoustic_features(buzz(1))["pitch"], abs=0.3)
    assert np.isfinite(augmented(np.zeros(4800, np.float32), np.random.default_rng(seed))).all()


def test_a_synthetic_whisper_loses_the_voice_and_keeps_the_rhythm():
    voiced, whisper = (
        acoustic_features(buzz(2)),
        acoustic_features(whispered(buzz(2), np.random.default_rng(0))),
    )
    assert whisper["voiced_share"] < 0.05 < 0.8 < voiced["voiced_share"]
    assert whisper["syllable_rate"] == pytest.approx(voiced["syllable_rate"], rel=0.2)
