"""Giving each token its speaker."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from mosscap_assets.alignment.tokens import Token, closing_marks, is_pause, split_where
from mosscap_resources.diarization.diarizer import Utterance
from mosscap_resources.records import Span, Turn
from mosscap_resources.rejections import RejectionReason

ONLY_VOICE = "voice-1"
DETECTED_SPEAKER = r"^voice-\d+$"
"""The labels that are made here, which hold within one recording."""
_TURN_SLACK_S = 0.35
_FARTHEST_TURN_S = 1.0
_SHORTEST_OVERLAP_S = 0.1
_STRONG_EVIDENCE_S = 0.8


def assign_turns(tokens: Sequence[Token], turns: Sequence[Turn], *, given: bool) -> None:
    """Label tokens by the turns they lie in, and reject those during which two voices speak.

    Speech that `given` turns leave out may be anyone's, so it is rejected too.
    """
    turns = sorted(turns, key=lambda turn: turn.start_s)
    starts = [turn.start_s for turn in turns]
    reach = list(accumulate((turn.end_s for turn in turns), max))
    speaker = turns[0].speaker if turns else ONLY_VOICE
    for token in tokens:
        first = bisect_left(reach, token.start_s - _FARTHEST_TURN_S)
        nearby = turns[first : bisect_right(starts, token.end_s + _FARTHEST_TURN_S)]
        best = max(nearby, key=lambda turn: _shared_s(turn, token), default=None)
        if best and _shared_s(best, token) > -_FARTHEST_TURN_S:
            speaker = best.speaker
            if any(_overlaps(best, other, token) for other in nearby):
                token.rejected = RejectionReason.OVERLAP
        elif given:
            token.rejected = token.rejected or RejectionReason.UNKNOWN_SPEAKER
        token.speaker = speaker
    _move_changes_to_pauses(tokens)


def utterances(tokens: Sequence[Token]) -> list[Utterance]:
    spoken = [token for token in tokens if token.text and token.end_s > token.start_s]
    return [
        Utterance([token.span for token in sentence], bool({*closing_marks(sentence[-1].text)} & {*"?？؟"}))
        for sentence in split_where(spoken, lambda left, _: left.ends_sentence)
    ]


def keep_sentences_whole(tokens: Sequence[Token]) -> None:
    """Within a sentence, a detected voice that is heard only briefly is taken for a mistake."""
    for sentence in split_where(tokens, lambda left, right: left.ends_sentence or _far_apart(left, right)):
        runs = split_where(sentence, lambda left, right: left.speaker != right.speaker)
        main = max(runs, key=_spoken_s)
        for run in runs:
            if _spoken_s(run) < _STRONG_EVIDENCE_S and all(token.text for token in run):
                for token in run:
                    token.speaker = main[0].speaker


def _far_apart(left: Token, right: Token) -> bool:
    return right.start_s - left.end_s >= _FARTHEST_TURN_S


def _spoken_s(tokens: Sequence[Token]) -> float:
    return sum(token.end_s - token.start_s for token in tokens)


def number_voices(tokens: Sequence[Token]) -> None:
    names: dict[str, str] = {}
    for token in tokens:
        if token.speaker:
            token.speaker = names.setdefault(token.speaker, f"voice-{len(names) + 1}")


def carry_speakers(tokens: Sequence[Token]) -> None:
    """Where words came with speakers, give the rest the last one named."""
    speaker = next((token.speaker for token in tokens if token.speaker), ONLY_VOICE)
    for token in tokens:
        speaker = token.speaker = token.speaker or speaker


def _shared_s(turn: Turn | Span, token: Token) -> float:
    """Negative for a turn that misses the token: the distance between them."""
    return min(turn.end_s, token.end_s) - max(turn.start_s, token.start_s)


def _overlaps(one: Turn, other: Turn, token: Token) -> bool:
    both = Span(max(one.start_s, other.start_s), min(one.end_s, other.end_s))
    return (
        one.speaker != other.speaker
        and both.duration_s >= _SHORTEST_OVERLAP_S
        and _shared_s(both, token) > 0.03
    )


def _move_changes_to_pauses(tokens: Sequence[Token]) -> None:
    """A turn's edge is rough. A change of voice just beside a pause or a full stop happened there."""
    groups = split_where(tokens, lambda left, right: left.ends_sentence or is_pause(left, right))
    for index, phrase in enumerate(groups):
        if index > 0:
            _adopt_edge(phrase, groups[index - 1][-1].speaker)
        if index + 1 < len(groups):
            _adopt_edge(phrase[::-1], groups[index + 1][0].speaker)


def _adopt_edge(phrase: Sequence[Token], neighbour: str | None) -> None:
    count = next((index for index, token in enumerate(phrase) if token.speaker != neighbour), 0)
    edge = phrase[:count]
    if _spoken_s(edge) <= _TURN_SLACK_S:
        for token in edge:
            token.speaker = phrase[count].speaker
