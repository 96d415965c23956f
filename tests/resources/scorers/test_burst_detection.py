"""A tone stands for each sound, and a model that names them by pitch for the scorer."""

import numpy as np
import pytest

from mosscap_resources.records import Span
from mosscap_resources.scorers.base import BURSTS, Scored
from mosscap_resources.scorers.burst_detection import SentenceAudio, SentencePosition, score_and_detect_bursts

RATE = 16_000
HERTZ = {name: 400 * (number + 1) for number, name in enumerate(("speech", "noise", *BURSTS))}


class Deaf:
    """Its one score is a wave's length in seconds."""

    def score(self, waves):
        seconds = np.array([len(wave) / RATE for wave in waves], np.float32)
        return Scored(seconds[:, None], {"p_male": seconds})


class Hears(Deaf):
    def __init__(self, blur=lambda chances: chances):
        self.heard_s, self._blur = 0, blur

    def score(self, waves):
        scored = super().score(waves)
        return Scored(scored.values, scored.extras, probabilities=[self._chances(wave) for wave in waves])

    def classify_frames(self, waves):
        self.heard_s += sum(map(len, waves)) / RATE
        return [self._chances(wave) for wave in waves]

    def classify_sounds(self, waves):
        heard = [self._kinds(wave, silence=0).sum(axis=0) for wave in waves]
        return self._blur(np.array([each[2:] / each.sum() for each in heard]))

    def _chances(self, wave):
        kinds = self._kinds(wave, silence=0.05)
        return np.column_stack([kinds[:, :2], kinds[:, 2:].sum(axis=1)])

    def _kinds(self, wave, silence):
        spectra = np.abs(np.fft.rfft(wave[: len(wave) // 160 * 160].reshape(-1, 160)))
        strengths = spectra[:, [hertz // 100 for hertz in HERTZ.values()]]
        audible = strengths.max(axis=1, keepdims=True) > 0.05 - silence
        strengths[:, 0] += silence
        return np.eye(len(HERTZ), dtype=np.float32)[strengths.argmax(axis=1)] * audible


def excerpt(row, *sounds, gain=0.1):
    """A sentence ends at 2 s, and the one that is listened to spans `row`."""
    times = np.arange(10 * RATE) / RATE
    wave = np.random.default_rng(0).normal(0, 1e-4, len(times))
    for kind, start_s, end_s in [("speech", 0.5, 2), *sounds]:
        level = 0.1 if kind == "speech" else gain
        wave += level * np.sin(2 * np.pi * HERTZ[kind] * times) * ((start_s <= times) & (times < end_s))
    place = SentencePosition(2.0, Span(*row), Span(row[0] - 0.15, row[1] + 0.25))
    return SentenceAudio(
        place, wave[round(place.span.start_s * RATE) : round(place.span.end_s * RATE)].astype("f")
    )


def near(*sounds):
    return [(kind, *(pytest.approx(time_s, abs=0.03) for time_s in times)) for kind, *times in sounds]


WORDS = ("speech", 4, 6)


def test_plain_speech_is_heard_only_once():
    model = Hears()
    assert score_and_detect_bursts(model, [excerpt((4, 6), WORDS)]).sounds == [None]
    assert model.heard_s == 0


def test_a_model_that_hears_no_sounds_only_scores():
    scored, _, hearings = score_and_detect_bursts(Deaf(), [excerpt((3, 6), ("cough", 3, 3.5), WORDS)])
    assert (scored.values[0, 0], hearings) == (pytest.approx(3.4), [None])


def test_the_sounds_of_a_gap_are_named_and_timed():
    [heard] = score_and_detect_bursts(
        Hears(), [excerpt((4, 6), ("noise", 2, 2.3), ("cough", 3, 3.5), WORDS)]
    ).sounds
    assert heard == (near(("other", 2, 2.3), ("cough", 3, 3.5)), (4, 6))


def test_the_pulses_of_a_laugh_are_one_burst():
    pulses = [("laughter", start_s, start_s + 0.25) for start_s in (2.5, 2.9, 3.3)]
    assert score_and_detect_bursts(Hears(), [excerpt((4, 6), *pulses, WORDS)]).sounds[0].sounds == near(
        ("laughter", 2.5, 3.55)
    )


def test_a_faint_burst_is_passed_over():
    assert score_and_detect_bursts(
        Hears(), [excerpt((4, 6), ("cough", 3, 3.5), WORDS, gain=0.005)]
    ).sounds == [None]


def test_a_burst_between_two_kinds_is_not_named():
    def blur(chances):
        chances[:, :2] = chances[:, :2].mean(axis=1, keepdims=True)
        return chances

    [heard] = score_and_detect_bursts(Hears(blur), [excerpt((4, 6), ("cough", 3, 3.5), WORDS)]).sounds
    assert heard.sounds == near(("unclear", 3, 3.5))


def test_a_breath_beside_a_sigh_is_part_of_it():
    [heard] = score_and_detect_bursts(
        Hears(), [excerpt((4, 6), ("sigh", 2.4, 3.4), ("noise", 3.7, 3.9), WORDS)]
    ).sounds
    assert heard.sounds == near(("sigh", 2.4, 3.9))


def test_a_sound_of_no_sure_kind_is_never_named_and_a_drawn_out_word_stays_a_word():
    unsure = Hears(lambda chances: chances * 0.4)
    [gap] = score_and_detect_bursts(unsure, [excerpt((4, 6), ("sigh", 3, 3.5), WORDS)]).sounds
    assert gap.sounds == near(("other", 3, 3.5))
    assert score_and_detect_bursts(unsure, [excerpt((3, 6), ("scream", 3, 4), WORDS)]).sounds == [None]


@pytest.mark.parametrize(
    ("row", "burst"), [((3, 6), ("sneeze", 3, 3.7)), ((3, 6), ("sneeze", 3, 4)), ((4, 7), ("sneeze", 6.3, 7))]
)
def test_a_sentence_is_scored_without_the_burst_in_its_row(row, burst):
    plain = excerpt((4, 6), WORDS)
    scored, waves, hearings = score_and_detect_bursts(Hears(), [plain, excerpt(row, burst, WORDS), plain])
    assert hearings[1] == (near(burst), pytest.approx((4, 6), abs=0.03))
    speech_s = row[1] - row[0] + 0.4 - (burst[2] - burst[1])
    assert scored.values[:, 0] == pytest.approx([2.4, speech_s, 2.4], abs=0.04)
    assert list(scored.extras["p_male"]) == pytest.approx([len(wave) / RATE for wave in waves])


def test_a_row_that_is_only_a_burst_has_no_words():
    [heard] = score_and_detect_bursts(Hears(), [excerpt((3, 3.6), ("cough", 3, 3.6), WORDS)]).sounds
    assert heard.words.duration_s == 0
