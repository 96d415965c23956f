"""Emotions judged against the speaker's plainest sentences."""

import pytest

from mosscap_assets.captioning.speakers.emotions import adapt_to_speakers
from mosscap_resources.scorers.emotion_classes import LOG_ODDS, NAMED_SCORE
from tests.assets.captioning.scored_sentences import line, recording

USUAL = dict.fromkeys(LOG_ODDS, -5.0)


def angry(*log_odds, usual=USUAL):
    """Each line's stored score is what its log-odds give by themselves."""
    lines = (
        line(**USUAL | {"log_odds_Anger": each, "Anger": float(each > 0.3), "VALN": 2.0}) for each in log_odds
    )
    return (adapt_to_speakers(recording(*lines), usual)["Anger"] > NAMED_SCORE).to_list()


def test_a_voice_that_always_sounds_a_little_angry_must_sound_angrier():
    assert angry(-1, -1, -1, -0.5, 1, 5) == [False] * 5 + [True]


def test_a_voice_that_never_does_is_angry_sooner():
    assert angry(-9, -9, -9, -8, -0.5) == [False] * 4 + [True]


def test_a_speaker_who_rants_throughout_stays_angry():
    assert all(angry(2, 3, 2, 4, 3, 2))


@pytest.mark.parametrize(("log_odds", "usual"), [((-1, -1, 1), USUAL), ((-1, -1, -1, -1, 1), {})])
def test_with_few_sentences_or_older_heads_the_scores_stand(log_odds, usual):
    assert angry(*log_odds, usual=usual) == [each > 0 for each in log_odds]
