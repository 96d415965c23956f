"""Moving the ASR's rough word times onto the waveform, and finding the speech it left out."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from mosscap_assets.alignment.profile import FRAME_S, Profile, Span, bridged, frame
from mosscap_assets.alignment.punctuation import ends_clause
from mosscap_assets.alignment.tokens import Token
from mosscap_resources.voices.vad import runs

# All in frames of 10 ms.
TIMING_SLACK = 20
USUAL_LEAD = 8
SNAP = 50
_FADE = 2  # A word dies away for a moment under any threshold.
PHRASE_GAP = 20
_SHORTEST_LONE_WORD = 20
_SHORTEST_SKIP = 50
_SHORTEST_FILLER = 16
_SHORTEST_GAP = 4

_FAINT_DB = -18.0


def skipped_speech(tokens: Sequence[Token], profile: Profile) -> list[Span]:
    """Speech that no word accounts for. Clicks and faint murmurs stop counting as speech."""
    claimed = np.zeros_like(profile.speech)
    for token in tokens:
        claimed[max(0, frame(token.start_s) - TIMING_SLACK) : frame(token.end_s) + TIMING_SLACK] = True
    anchors = np.array(_anchors(tokens, profile))
    within_word = np.zeros_like(profile.speech)
    for token in tokens:
        within_word[frame(token.start_s) : frame(token.end_s)] = True

    skipped = []
    for first, stop in bridged(runs(profile.speech), PHRASE_GAP).tolist():
        speech = profile.speech[first:stop]
        if (
            np.searchsorted(anchors, first) < np.searchsorted(anchors, stop)
            or within_word[first:stop].mean() > 0.5
        ):
            for begin, end in bridged(runs(speech & ~claimed[first:stop]), PHRASE_GAP).tolist():
                # Word times are seldom late, so less is needed before a phrase's first word: an "um".
                if speech[begin:end].sum() >= (_SHORTEST_SKIP if begin else _SHORTEST_FILLER):
                    skipped.append((first + begin, first + end))
        elif speech.sum() >= _SHORTEST_SKIP or (
            speech.sum() >= _SHORTEST_LONE_WORD and not _faint(profile, first, stop)
        ):
            skipped.append((first, stop))
        else:
            speech[:] = False
    return [(first * FRAME_S, stop * FRAME_S) for first, stop in skipped]


def place(words: Sequence[Token], profile: Profile) -> list[Token]:
    """The words and an `untranscribed` token for each skip, with edges measured on the waveform.

    Afterwards two tokens are apart exactly where a silence lies between them.
    """
    skips = [Token("", *span, rejected="untranscribed") for span in skipped_speech(words, profile)]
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


def _gap(profile: Profile, after: int, before: int, left_ends: int, right_starts: int) -> list[int]:
    """The silence between two anchors that best parts the words, or an empty gap where they meet."""
    early, late = min(left_ends, right_starts), max(left_ends, right_starts) + USUAL_LEAD
    best = [min(max(right_starts + USUAL_LEAD, after), before)] * 2
    best_merit = -np.inf
    for first, stop in (runs(~profile.speech[after:before]) + after).tolist():
        # A short silence away from where the ASR put the boundary is a stop consonant inside a word.
        distance = max(0, first - late, early - stop)
        merit = stop - first - distance
        if merit > best_merit and (merit >= _SHORTEST_GAP or stop - first >= PHRASE_GAP):
            best, best_merit = [first, stop], merit
    if best[1] - best[0] >= PHRASE_GAP:
        best[0] += _FADE
    return best


def _anchors(words: Sequence[Token], profile: Profile) -> list[int]:
    """For each word, a frame that is surely inside it.

    Word times run early, by up to 0.3 s after a pause, so a short word can seem to end the phrase
    before its own. Punctuation tells which side it belongs to.
    """
    closes = [True, *map(ends_clause, words)]
    delays = [0 if last else 15 if first else 10 for first, last in pairwise(closes)]
    anchors = [_anchor(word, delay, profile) for word, delay in zip(words, delays, strict=True)]
    return list(accumulate(anchors, max))


def _anchor(word: Token, delay: int, profile: Profile) -> int:
    """The middle of the speech under the word, or else the nearest speech."""
    first = frame(word.start_s) + delay
    stop = max(first, frame(word.end_s) + delay // 2) + 1
    under = np.flatnonzero(profile.speech[first:stop])
    if len(under):
        return first + int(under[len(under) // 2])
    earliest = max(0, first - SNAP)
    nearby = np.flatnonzero(profile.speech[earliest : stop + SNAP]) + earliest
    if not len(nearby):
        return min(first, len(profile.speech) - 1)
    return int(nearby[np.abs(nearby - (first + stop) / 2 - delay / 2).argmin()])


def _faint(profile: Profile, first: int, stop: int) -> bool:
    return bool(profile.level_db[first:stop].max() < (profile.speech_db(first, stop) or 0) + _FAINT_DB)
