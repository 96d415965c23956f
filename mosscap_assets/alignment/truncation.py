"""Finds a recording that breaks off in its last word. The ASR writes the whole word, and a full stop."""

from collections.abc import Sequence

import regex

from mosscap_assets.alignment.timing.level_profile import LevelProfile
from mosscap_assets.alignment.tokens import Token, gap_s, join, split_where
from mosscap_assets.alignment.transcripts.rescoring import ScoreTexts
from mosscap_resources.inference.client import Job
from mosscap_resources.records import Span
from mosscap_resources.rejections import RejectionReason

SILENCE_S = 0.5
"""Added to what is scored, so that the model hears that nothing follows."""
_STILL_SPEAKING_DB, _DIED_AWAY_DB = -9.0, -22.0
_WHOLE_WORD_MARGIN = 8.5
"""In nats. The model prefers a whole word even where half is missing, but far more where none is."""
_CONTEXT_WORDS, _CONTEXT_S, _MOST_LETTERS_LOST = 8, 6.0, 3
_SURELY_FINISHED_S = 0.6


def ends_in_a_word(tokens: Sequence[Token], profile: LevelProfile, score: ScoreTexts) -> Job[bool]:
    """A finished word has died away. So has one before its last consonant, and there the model decides."""
    level_db = profile.final_level_db()
    words = [token for token in tokens if token.text and token.end_s > token.start_s][-_CONTEXT_WORDS:]
    if level_db > _STILL_SPEAKING_DB or level_db < _DIED_AWAY_DB or not words:
        return level_db > _STILL_SPEAKING_DB
    *before, last = (word for word in words if word.end_s >= words[-1].end_s - _CONTEXT_S)
    whole = regex.sub(r"\W+$", "", last.text)
    if len(whole) < 2 or not whole[-1].isalpha():
        return False
    spellings = [whole[: len(whole) - lost] for lost in range(min(len(whole), _MOST_LETTERS_LOST + 1))]
    texts = [f"{join(before)} {spelling}{stop}".strip() for spelling in spellings for stop in (".", "")]
    [scores] = yield from score([(Span([*before, last][0].start_s, profile.duration_s), texts)])
    return max(scores[:2]) - max(scores[2:]) < _WHOLE_WORD_MARGIN


def reject_broken_off(tokens: Sequence[Token], duration_s: float, sentence_break_s: float) -> None:
    """Rejects the sentence that a file breaks off in."""
    spoken = [token for token in tokens if token.rejected != RejectionReason.NOT_SPOKEN]
    if not spoken or duration_s - spoken[-1].end_s >= _SURELY_FINISHED_S:
        return

    def ends_here(left: Token, right: Token) -> bool:
        return (left.ends_sentence and bool(right.text)) or gap_s(left, right) >= sentence_break_s

    for token in split_where(spoken, ends_here)[-1]:
        token.rejected = RejectionReason.TRUNCATED
