"""Settling where the ASR and the speech detector disagree about whether anything was said."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mosscap_assets.alignment.placement import PHRASE_GAP, SNAP, TIMING_SLACK, USUAL_LEAD
from mosscap_assets.alignment.profile import FRAME_S, Profile, Span, bridged, frame
from mosscap_assets.alignment.tokens import Token, mean_confidence

# In frames of 10 ms.
_ROOM_FOR_A_WORD = 45
_SHORTEST_SYLLABLE = 8

_SYLLABLE_DB = -14.0
_SURE_CONFIDENCE = 0.85
_SURE_WORDS = 3
_LINKING_WORD = re.compile(
    "the|an?|and|or|but|is|are|was|were|be|has|had|by|of|to|in|on|at|as|for|from|with|that|than|which|when"
    "|it|he|she|we|they|und|oder|der|die|das|dass|et|de|la|le|les|que|y|el|e|di|che"
)


def drop_invented(tokens: Sequence[Token], profile: Profile) -> list[Token]:
    """Keep the words that lie on speech. Where the ASR is sure of speech that the detector missed, add it."""
    kept: list[Token] = []
    for on_speech, group in [
        (key, list(group)) for key, group in groupby(tokens, lambda token: _near_speech(token, profile, 10))
    ]:
        if on_speech:
            kept += group
            continue
        first, stop = frame(group[0].start_s), frame(group[-1].end_s) + 1
        levels = profile.level_db[first:stop]
        audible = bool((levels > profile.floor_db(first, stop) + 12).sum() >= 5 * len(group))
        sure = len(group) >= _SURE_WORDS and (mean_confidence(group) or 0) >= _SURE_CONFIDENCE
        if audible and (sure or all(_near_speech(token, profile, SNAP) for token in group)):
            for span in _phrases(group):
                profile.mark_speech(span)
        near = [token for token in group if _near_speech(token, profile, SNAP)]
        if len(group) >= _SURE_WORDS and not all(_near_speech(token, profile, 10) for token in group):
            # Speech that fades out of reach: where it really ends is unknown.
            for token in near:
                token.rejected = "untranscribed"
        kept += near
    return kept


def widen_speech(tokens: Sequence[Token], profile: Profile) -> None:
    """The detector can drop out within a phrase. Loud sound that the ASR put words on is speech."""
    for token in tokens:
        first, stop = frame(token.start_s) + USUAL_LEAD, frame(token.end_s) + USUAL_LEAD
        missed = ~profile.speech[first:stop]
        if missed.sum() < _SHORTEST_SYLLABLE or (speech_db := profile.speech_db(first, stop)) is None:
            continue
        loud_db = np.clip(profile.floor_db(first, stop) + 12, speech_db + _SYLLABLE_DB, speech_db - 6)
        loud = np.flatnonzero(missed & (profile.level_db[first:stop] > loud_db)) + first
        if len(loud) >= _SHORTEST_SYLLABLE:
            profile.mark_speech((loud[0] * FRAME_S, (loud[-1] + 1) * FRAME_S))


def drop_guesses(tokens: Sequence[Token], profile: Profile) -> list[Token]:
    """When speech stops mid-sentence, Parakeet often writes the word it expects next: "the", "and", "is".

    Such a word is unsure, has no punctuation, and starts too late to have been said.
    """

    def is_guess(index: int, token: Token) -> bool:
        if (
            index < 2
            or (token.confidence or 1.0) >= _SURE_CONFIDENCE
            or not _LINKING_WORD.fullmatch(token.text)
        ):
            return False
        room = frame(token.start_s) + _ROOM_FOR_A_WORD
        last = all(frame(following.start_s) > room for following in tokens[index + 1 : index + 2])
        runs_on = frame(token.start_s - tokens[index - 1].end_s) <= TIMING_SLACK + USUAL_LEAD
        return last and runs_on and not profile.speech[room : room + PHRASE_GAP].any()

    return [token for index, token in enumerate(tokens) if not is_guess(index, token)]


def _near_speech(token: Token, profile: Profile, ahead: int) -> bool:
    return bool(profile.speech[max(0, frame(token.start_s) - 10) : frame(token.end_s) + ahead].any())


def _phrases(tokens: Sequence[Token]) -> list[Span]:
    spans = np.array([(frame(token.start_s), frame(token.end_s) + 1) for token in tokens])
    return [(first * FRAME_S, stop * FRAME_S) for first, stop in bridged(spans, PHRASE_GAP).tolist()]
