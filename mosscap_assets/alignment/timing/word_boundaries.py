"""Settling the ASR's words against the waveform: which were said, exactly where, and what was skipped."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise

import numpy as np

from mosscap_assets.alignment.timing.level_profile import FRAME_S, LevelProfile, frame, span_of
from mosscap_assets.alignment.tokens import (
    Token,
    ends_clause,
    is_unsure,
    mean_confidence,
)
from mosscap_resources.dsp.levels import merge_runs, runs
from mosscap_resources.records import Span
from mosscap_resources.rejections import RejectionReason

# All in frames of 10 ms.
_TIMING_SLACK = 20
_USUAL_LEAD = 8
_SNAP = 50
_FADE = 2  # A word dies away for a moment under any threshold.
_PHRASE_GAP = 20
_SHORTEST_LONE_WORD = 20
_SHORTEST_SKIP = 50
_SHORTEST_FILLER = 16
_SHORTEST_GAP = 4
_SHORTEST_SYLLABLE = 8
_ROOM_FOR_A_WORD = 45

_FAINT_DB = -18.0
_SYLLABLE_DB = -14.0

_SURE_CONFIDENCE = 0.85
_SURE_WORDS = 3
_SURELY_SAID = 0.75
PHRASE_GAP_S = _PHRASE_GAP * FRAME_S
_LINKING_WORD = re.compile(
    "the|an?|and|or|but|is|are|was|were|be|has|had|by|of|to|in|on|at|as|for|from|with|that|than|which|when"
    "|it|he|she|we|they|und|oder|der|die|das|dass|et|de|la|le|les|que|y|el|e|di|che"
)


def drop_hallucinations(tokens: Sequence[Token], profile: LevelProfile) -> list[Token]:
    """Keep the words that lie on speech. Where the ASR is sure of speech that the detector missed, add it."""
    kept, loud = list[Token](), profile.loud_spans()
    # All tokens are grouped first, because the loop adds speech to the profile.
    grouped = groupby(tokens, lambda token: _near_speech(token, profile, 10))
    for on_speech, group in [(key, list(group)) for key, group in grouped]:
        if on_speech:
            kept += group
            continue
        first, stop = frame(group[0].start_s), frame(group[-1].end_s) + 1
        levels = profile.level_db[first:stop]
        audible = bool((levels > profile.floor_db(first, stop) + 12).sum() >= 5 * len(group))
        sure = len(group) >= _SURE_WORDS and (mean_confidence(group) or 0) >= _SURE_CONFIDENCE
        shouted = not is_unsure(group, _SURELY_SAID) and _on_loud_sound(group, loud)
        if audible and (sure or shouted or all(_near_speech(token, profile, _SNAP) for token in group)):
            for span in _phrases(group):
                profile.mark_speech(span)
        near = [token for token in group if _near_speech(token, profile, _SNAP)]
        if len(group) >= _SURE_WORDS and not all(_near_speech(token, profile, 10) for token in group):
            # Speech that fades out of reach: where it really ends is unknown.
            for token in near:
                token.rejected = RejectionReason.UNTRANSCRIBED
        kept += near
    return kept


def _on_loud_sound(tokens: Sequence[Token], loud: Sequence[Span]) -> bool:
    return all(
        any(start_s < token.end_s + PHRASE_GAP_S and token.start_s < end_s for start_s, end_s in loud)
        for token in tokens
    )


def widen_speech(tokens: Sequence[Token], profile: LevelProfile) -> None:
    """The detector can drop out within a phrase. Loud sound that the ASR put words on is speech."""
    for token in tokens:
        first, stop = frame(token.start_s) + _USUAL_LEAD, frame(token.end_s) + _USUAL_LEAD
        missed = ~profile.speech[first:stop]
        if missed.sum() < _SHORTEST_SYLLABLE or (speech_db := profile.speech_db(first, stop)) is None:
            continue
        loud_db = np.clip(profile.floor_db(first, stop) + 12, speech_db + _SYLLABLE_DB, speech_db - 6)
        loud = np.flatnonzero(missed & (profile.level_db[first:stop] > loud_db)) + first
        if len(loud) >= _SHORTEST_SYLLABLE:
            profile.mark_speech(span_of(loud[0], loud[-1] + 1))


def drop_guesses(tokens: Sequence[Token], profile: LevelProfile) -> list[Token]:
    """When speech stops mid-sentence, Parakeet often writes the word it expects next: "the", "and", "is".

    Such a word is unsure, has no punctuation, and starts too late to have been said.
    """

    def is_guess(index: int, token: Token) -> bool:
        if index < 2 or not is_unsure([token], _SURE_CONFIDENCE) or not _LINKING_WORD.fullmatch(token.text):
            return False
        room = frame(token.start_s) + _ROOM_FOR_A_WORD
        last = all(frame(following.start_s) > room for following in tokens[index + 1 : index + 2])
        runs_on = frame(token.start_s - tokens[index - 1].end_s) <= _TIMING_SLACK + _USUAL_LEAD
        return last and runs_on and not profile.speech[room : room + _PHRASE_GAP].any()

    return [token for index, token in enumerate(tokens) if not is_guess(index, token)]


def skipped_speech(tokens: Sequence[Token], profile: LevelProfile) -> list[Span]:
    """Speech that no word accounts for. Clicks and faint murmurs stop counting as speech."""
    claimed = np.zeros_like(profile.speech)
    within_word = np.zeros_like(profile.speech)
    for token in tokens:
        claimed[max(0, frame(token.start_s) - _TIMING_SLACK) : frame(token.end_s) + _TIMING_SLACK] = True
        within_word[frame(token.start_s) : frame(token.end_s)] = True
    anchors = np.array(_anchors(tokens, profile))

    skipped = []
    for first, stop in merge_runs(runs(profile.speech), _PHRASE_GAP).tolist():
        speech = profile.speech[first:stop]
        if (
            np.searchsorted(anchors, first) < np.searchsorted(anchors, stop)
            or within_word[first:stop].mean() > 0.5
        ):
            for begin, end in merge_runs(runs(speech & ~claimed[first:stop]), _PHRASE_GAP).tolist():
                # Word times are seldom late, so less is needed before a phrase's first word: an "um".
                if speech[begin:end].sum() >= (_SHORTEST_SKIP if begin else _SHORTEST_FILLER):
                    skipped.append((first + begin, first + end))
        elif speech.sum() >= _SHORTEST_SKIP or (
            speech.sum() >= _SHORTEST_LONE_WORD and not _faint(profile, first, stop)
        ):
            skipped.append((first, stop))
        else:
            speech[:] = False
    return [span_of(first, stop) for first, stop in skipped]


def place_words(words: Sequence[Token], profile: LevelProfile) -> list[Token]:
    """The words and an `untranscribed` token for each skip, with edges measured on the waveform.

    Afterwards two tokens are apart exactly where a silence lies between them.
    """
    skips = [
        Token("", *span, rejected=RejectionReason.UNTRANSCRIBED) for span in skipped_speech(words, profile)
    ]
    anchors = _anchors(words, profile)
    # Each entry holds the first and last frame known to be the token's own.
    held = [(anchor, anchor, word) for anchor, word in zip(anchors, words, strict=True)]
    held += [(frame(skip.start_s), frame(skip.end_s) - 1, skip) for skip in skips]
    held.sort(key=lambda entry: entry[0])
    if not held:
        return []

    edges = [int(profile.speech.argmax())]
    for (_, last, left), (first, _, right) in pairwise(held):
        edges += _gap(profile, last, max(last, first), frame(left.end_s), frame(right.start_s))
    edges.append(len(profile.speech) - int(profile.speech[::-1].argmax()))
    times = np.minimum(np.maximum.accumulate(edges) * FRAME_S, profile.duration_s).tolist()
    for index, (_, _, token) in enumerate(held):
        token.start_s, token.end_s = times[2 * index : 2 * index + 2]
    return [token for _, _, token in held]


def _gap(profile: LevelProfile, after: int, before: int, left_ends: int, right_starts: int) -> list[int]:
    """The silence between two anchors that best parts the words, or an empty gap where they meet."""
    early, late = min(left_ends, right_starts), max(left_ends, right_starts) + _USUAL_LEAD
    best = [min(max(right_starts + _USUAL_LEAD, after), before)] * 2
    best_score = -np.inf
    for first, stop in (runs(~profile.speech[after:before]) + after).tolist():
        # A short silence away from where the ASR put the boundary is a stop consonant inside a word.
        distance = max(0, first - late, early - stop)
        score = stop - first - distance
        if score > best_score and (score >= _SHORTEST_GAP or stop - first >= _PHRASE_GAP):
            best, best_score = [first, stop], score
    if best[1] - best[0] >= _PHRASE_GAP:
        best[0] += _FADE
    return best


def _anchors(words: Sequence[Token], profile: LevelProfile) -> list[int]:
    """For each word, a frame that is surely inside it.

    Word times run early, by up to 0.3 s after a pause, so a short word can seem to end the phrase
    before its own. Punctuation tells which side it belongs to.
    """
    closes = [True, *map(ends_clause, words)]
    delays = [0 if last else 15 if first else 10 for first, last in pairwise(closes)]
    anchors = [_anchor(word, delay, profile) for word, delay in zip(words, delays, strict=True)]
    return list(accumulate(anchors, max))


def _anchor(word: Token, delay: int, profile: LevelProfile) -> int:
    """The middle of the speech under the word, or else the nearest speech."""
    first = frame(word.start_s) + delay
    stop = max(first, frame(word.end_s) + delay // 2) + 1
    under = np.flatnonzero(profile.speech[first:stop])
    if len(under):
        return first + int(under[len(under) // 2])
    earliest = max(0, first - _SNAP)
    nearby = np.flatnonzero(profile.speech[earliest : stop + _SNAP]) + earliest
    if not len(nearby):
        return min(first, len(profile.speech) - 1)
    return int(nearby[np.abs(nearby - (first + stop) / 2 - delay / 2).argmin()])


def _faint(profile: LevelProfile, first: int, stop: int) -> bool:
    return bool(profile.level_db[first:stop].max() < (profile.speech_db(first, stop) or 0) + _FAINT_DB)


def _near_speech(token: Token, profile: LevelProfile, ahead: int) -> bool:
    return bool(profile.speech[max(0, frame(token.start_s) - 10) : frame(token.end_s) + ahead].any())


def _phrases(tokens: Sequence[Token]) -> list[Span]:
    ranges = np.array([(frame(token.start_s), frame(token.end_s) + 1) for token in tokens])
    return [span_of(first, stop) for first, stop in merge_runs(ranges, _PHRASE_GAP).tolist()]
