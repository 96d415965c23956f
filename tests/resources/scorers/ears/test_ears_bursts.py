from types import SimpleNamespace

import numpy as np
import pytest

from mosscap_assets.captioning.lexicon import load_lexicon
from mosscap_resources.scorers.base import SoundEvent
from mosscap_resources.scorers.burst_detection import score_and_detect_bursts
from mosscap_resources.scorers.ears.model import GENERAL_CLASSES, trusted_bursts
from tests.resources.scorers.test_burst_detection import WORDS, Deaf, excerpt, near


def found(chance=0.9, onset=0.8, start=20, frames=25, classes=None):
    """The frame head marks 0.4 to 1 s."""
    chances, onsets = np.zeros((2, 100), np.float32)
    chances[20:50], onsets[start] = chance, onset
    return trusted_bursts(
        chances, onsets, np.log1p(np.full(100, frames)), lambda _: classes or {"Cough": 0.6}
    )


@pytest.mark.parametrize("event", [{}, {"start": 17}, {"start": 30, "frames": 4}, {"frames": 1e9}])
def test_a_burst_has_the_frame_heads_edges(event):
    assert found(**event) == [("Cough", 0.4, 1)]


@pytest.mark.parametrize(
    "doubt", [{"chance": 0.1}, {"chance": 0.7}, {"onset": 0.65}, {"frames": 3}, {"start": 5}, {"start": 60}]
)
def test_both_heads_must_be_sure_of_the_same_sound(doubt):
    assert found(**doubt) == []


@pytest.mark.parametrize(
    ("classes", "kinds"),
    [
        ({"Chuckle": 0.3, "Breathy Giggle": 0.3, "Cough": 0.4}, ["Laughter"]),
        ({"Relief Sigh": 0.3, "Wistful Sigh": 0.3}, ["Sigh"]),
        ({"Chuckle": 0.45, "Quiet Sob": 0.4}, ["unclear"]),
        ({"Breath": 0.4, "Sigh": 0.3}, []),
        ({"Low Mumble": 0.9}, []),
    ],
)
def test_a_burst_is_named_no_more_exactly_than_is_sure(classes, kinds):
    assert [burst.kind for burst in found(classes=classes)] == kinds


def test_the_general_classes_have_notes():
    assert all(map(load_lexicon().burst_for_label, GENERAL_CLASSES))


def heard(proposed, *sounds):
    """The last words end at 2 s and the sentence spans 4 to 6 s. Listening starts at 0.8 s."""
    bursts = [SoundEvent(kind, start_s - 0.8, end_s - 0.8) for kind, start_s, end_s in proposed]
    model = SimpleNamespace(score=Deaf().score, locate=lambda waves: [bursts for _ in waves])
    return score_and_detect_bursts(model, [excerpt((4, 6), *sounds, WORDS)]).sounds[0]


def test_located_bursts_keep_their_names_and_get_measured_edges():
    proposed = [("Quiet Sob", 2.3, 2.6), ("Yawn", 3.4, 3.72)]
    hearing = heard(proposed, ("noise", 2.25, 2.6), ("noise", 3.35, 3.7))
    assert hearing == (near(("Quiet Sob", 2.25, 2.6), ("Yawn", 3.35, 3.7)), (4, 6))


def test_the_pulses_of_a_laugh_are_one_burst():
    pulses = [(2.5, 2.8), (3, 3.3)]
    hearing = heard([("Chuckle", *span) for span in pulses], *(("noise", *span) for span in pulses))
    assert hearing.sounds == near(("Chuckle", 2.5, 3.3))


@pytest.mark.parametrize("span", [(1.5, 2), (4, 4.4), (4.5, 5), (3.6, 4.5), (2.2, 2.6)])
def test_a_proposal_over_words_or_silence_is_not_believed(span):
    assert heard([("Chuckle", *span)], ("noise", 3, 3.5)) == (near(("other", 3, 3.5)), (4, 6))


def test_a_burst_that_runs_into_the_first_word_takes_none_of_it():
    hearing = heard([("Chuckle", 3.5, 4.08)], ("noise", 3.5, 4))
    assert hearing == (near(("Chuckle", 3.5, 4)), (4, 6))
