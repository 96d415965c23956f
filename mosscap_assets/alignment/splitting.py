"""Dividing placed tokens into sentences."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from mosscap_assets.alignment.profile import Profile
from mosscap_assets.alignment.punctuation import ends_clause
from mosscap_assets.alignment.settings import LONGEST_SPEECH_S, AlignmentSettings
from mosscap_assets.alignment.tokens import Token

_PAUSE_S = 0.15


def split_sentences(
    tokens: Sequence[Token], profile: Profile, settings: AlignmentSettings
) -> list[list[Token]]:
    def ends_here(left: Token, right: Token) -> bool:
        return (
            left.ends_sentence
            or left.speaker != right.speaker
            or gap_s(left, right) >= settings.split_silence_s
            or profile.disturbance((left.end_s, right.start_s)) is not None
            or "not_spoken" in (left.rejected, right.rejected)
        )

    # Sentences that run into each other must share a clip, so a long run of them is split like one sentence.
    runs = split_where(tokens, lambda left, right: gap_s(left, right) > 0 and ends_here(left, right))
    return [
        piece
        for run in runs
        for stretch in _within_length(run, LONGEST_SPEECH_S)
        for sentence in split_where(stretch, ends_here)
        for part in _apart_from_rejected(sentence)
        for piece in _within_length(part, settings.max_sentence_s)
    ]


def split_where(tokens: Sequence[Token], parts: Callable[[Token, Token], bool]) -> list[list[Token]]:
    groups = [[token] for token in tokens[:1]]
    for left, right in pairwise(tokens):
        if parts(left, right):
            groups.append([])
        groups[-1].append(right)
    return groups


def gap_s(left: Token, right: Token) -> float:
    return round(right.start_s - left.end_s, 3)


def is_pause(left: Token, right: Token) -> bool:
    """Longer than the silence inside a stop consonant."""
    return gap_s(left, right) >= _PAUSE_S


def _apart_from_rejected(sentence: Sequence[Token]) -> Iterator[list[Token]]:
    """A rejected word takes with it all up to the nearest pauses, where the rest can be cut free."""
    phrases = split_where(sentence, is_pause)
    for _, group in groupby(phrases, lambda phrase: any(token.rejected for token in phrase)):
        yield [token for phrase in group for token in phrase]


def _within_length(sentence: list[Token], longest_s: float) -> Iterator[list[Token]]:
    first = 0
    while first + 1 < len(sentence) and sentence[-1].end_s - sentence[first].start_s > longest_s:
        stop = first + 2
        while stop < len(sentence) and sentence[stop - 1].end_s - sentence[first].start_s <= longest_s:
            stop += 1
        span = sentence[first].start_s, sentence[-1].end_s
        merits = [_merit(left, right, *span) for left, right in pairwise(sentence[first:stop])]
        cut = first + 1 + merits.index(max(merits))
        yield sentence[first:cut]
        first = cut
    yield sentence[first:]


def _merit(left: Token, right: Token, start_s: float, end_s: float) -> float:
    """Long pauses and commas make good places to split, unless they leave a scrap."""
    shorter_part_s = min(left.end_s - start_s, end_s - right.start_s)
    gap = gap_s(left, right)
    merit = gap + (0.15 if gap and ends_clause(left) else 0.0) + (0.02 if left.ends_sentence else 0.001)
    return merit * min(1.0, shorter_part_s / 4)
