"""Cutting speech into windows for the ASR, and joining the windows' words again."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mosscap_assets.alignment.timing.level_profile import LevelProfile, frame, span_of
from mosscap_assets.alignment.tokens import Token, space_between, spoken_form
from mosscap_resources.asr.base import MAX_WINDOW_S
from mosscap_resources.dsp.levels import runs
from mosscap_resources.records import Span

_SKIPPED_SILENCE_S = 2.0
_PAD_S = 0.3
_SENTENCE_BREAK_S = 1.0
_CONTEXT_S = 1.5
_SAME_WORD_S = 0.25
_LONGEST_OWNED_S = MAX_WINDOW_S - 2 * _CONTEXT_S - 0.1


@dataclass(frozen=True, slots=True)
class AsrWindow:
    start_s: float
    end_s: float
    boundary_s: float | None = None
    """Where this takes over from the window before, if the two overlap."""


def plan_windows(
    profile: LevelProfile, spans: Iterable[Span], sentence_break_s: float, longest_s: float = _LONGEST_OWNED_S
) -> list[AsrWindow]:
    """Windows over `spans`, cut at the longest silences.

    An ASR ends its window with a full stop. So where the silence is short enough to lie inside a
    sentence, each window hears on past the cut and `stitch` drops the extra words.
    """
    windows = []
    for first_s, last_s in merge_spans(spans, _SKIPPED_SILENCE_S):
        start_s = owned_s = max(0.0, first_s - _PAD_S)
        boundary_s = None
        while last_s - owned_s > longest_s:
            latest_s = min(owned_s + longest_s, last_s - longest_s / 5)
            quiet_s, resumes_s = _best_silence(profile, owned_s + longest_s / 3, latest_s)
            cut_s = (quiet_s + resumes_s) / 2
            if resumes_s - quiet_s >= min(sentence_break_s, _SENTENCE_BREAK_S):
                windows.append(AsrWindow(start_s, min(cut_s, quiet_s + _PAD_S), boundary_s))
                start_s = owned_s = max(cut_s, resumes_s - _PAD_S)
                boundary_s = None
            else:
                windows.append(AsrWindow(start_s, cut_s + _CONTEXT_S, boundary_s))
                start_s, owned_s, boundary_s = cut_s - _CONTEXT_S, cut_s, cut_s
        windows.append(AsrWindow(start_s, min(profile.duration_s, last_s + _PAD_S), boundary_s))
    return windows


def merge_spans(spans: Iterable[Span], gap_s: float, barriers_s: Sequence[float] = ()) -> list[Span]:
    """Joins spans that are less than `gap_s` apart, unless one of the sorted `barriers_s` lies between."""
    merged: list[Span] = []
    for start_s, end_s in sorted(spans):
        if (
            merged
            and start_s - merged[-1].end_s < gap_s
            and bisect_left(barriers_s, merged[-1].end_s) == bisect_left(barriers_s, start_s)
        ):
            merged[-1] = Span(merged[-1].start_s, max(merged[-1].end_s, end_s))
        else:
            merged.append(Span(start_s, end_s))
    return merged


def stitch(windows: Sequence[AsrWindow], hypotheses: Sequence[list[Token]]) -> list[Token]:
    """One list of tokens from each window's own, whose times already count from the recording's start."""
    tokens: list[Token] = []
    for window, incoming in zip(windows, hypotheses, strict=True):
        # An ASR that tells voices apart numbers them afresh in each window.
        voices = {token.speaker: f"{window.start_s}/{token.speaker}" for token in incoming if token.speaker}
        if window.boundary_s is not None:
            keep, skip = _merge_point(tokens, incoming, window.boundary_s)
            if keep and skip and (label := incoming[skip - 1].speaker):
                voices[label] = tokens[keep - 1].speaker or voices[label]
            del tokens[keep:]
            incoming = incoming[skip:]
        for token in incoming:
            token.speaker = voices.get(token.speaker or "")
        if tokens and incoming:
            incoming[0].space = space_between(tokens[-1].text, incoming[0].text)
        tokens += incoming
    return tokens


def _merge_point(left: Sequence[Token], right: Sequence[Token], boundary_s: float) -> tuple[int, int]:
    """Changes windows at a word that both have, since their times for it can straddle the boundary."""
    before = len(left)
    while before and left[before - 1].middle_s >= boundary_s:
        before -= 1
    shared = [
        (abs(left[i].end_s - boundary_s) + 2 * abs(left[i].start_s - other.start_s), i, j)
        for i in range(max(0, before - 8), min(len(left), before + 8))
        for j, other in enumerate(right[:24])
        if abs(left[i].start_s - other.start_s) < _SAME_WORD_S
        and spoken_form(left[i].text) == spoken_form(other.text)
    ]
    if not shared:
        return before, sum(token.middle_s < boundary_s for token in right)
    _, i, j = min(shared)
    return (i + 1, j + 1) if left[i].middle_s < boundary_s else (i, j)


def _best_silence(profile: LevelProfile, earliest_s: float, latest_s: float) -> Span:
    """The longest silence in a range, or its quietest point when the speech never pauses."""
    first, stop = frame(earliest_s), frame(latest_s)
    speech = profile.speech[first:stop]
    silences = runs(~speech)
    if len(silences) and speech.any():
        lengths = silences[:, 1] - silences[:, 0]
        # Of two that are much alike, the later one leaves fewer windows.
        begin, end = silences[np.argmax(np.minimum(lengths, 120) * (1 + 0.3 * silences[:, 0] / len(speech)))]
    else:
        smoothed = np.convolve(profile.level_db[first:stop].astype(float), np.ones(10), "valid")
        begin = end = 5 + np.argmin(smoothed)
    return span_of(first + begin, first + end)
