"""One row of `alignments`, and how it is made from tokens: cut points, pauses and measures."""

import typing
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import polars as pl

from mosscap_assets.alignment import quality_measures
from mosscap_assets.alignment.speakers import ONLY_VOICE
from mosscap_assets.alignment.timing.level_profile import LevelProfile
from mosscap_assets.alignment.tokens import Token, is_pause, join, mean_confidence, tokenize
from mosscap_resources.diarization.diarizer import Diarization
from mosscap_resources.records import Recording, Span
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.text.syllables import syllables

_MAX_CLIP_S = 30.0
LEAD_S = 0.15
TAIL_S = 0.25
_HALT_S = 0.5
"""A pause this long does not count against the speaking rate."""
_EDGE_SLACK_S = _SHORTEST_SOUND_S = 0.2


@dataclass(frozen=True, slots=True)
class Pause:
    """A silence inside a sentence."""

    offset: int
    """How many characters of the text come before it."""
    start_s: float
    duration_s: float


@dataclass(frozen=True, slots=True)
class Sentence:
    """A stretch of speech by one voice. Speech that cannot be used is a row too, with `rejected` set."""

    start_s: float
    end_s: float
    """With `start_s`: the edges of the speech, measured on the waveform."""
    cut_start_s: float
    cut_end_s: float
    """With `cut_start_s`: where a clip may begin and end, in the silence around the speech."""
    text: str
    speaker: str
    """The given name, or `voice-N` within this recording."""
    pause_after_s: float | None
    """Silence before the next row. None at the end, or when more than silence lies between."""
    clean_cut_after: bool = True
    """False when this runs into the next row with no gap between words to cut in."""
    burst: str | None = None
    """A tag such as `laughs` that a supplied transcript had in this sentence."""
    confidence: float | None = None
    recheck_wer: float | None = None
    """Word error rate of the cut decoded again, if it was."""
    transcript_wer: float | None = None
    """Word error rate between a supplied transcript and the ASR."""
    left_out: str | None = None
    """What a supplied transcript has here that nobody said: a label, a time, a page number."""
    snr_db: float | None = None
    clipped_share: float | None = None
    syllables_per_s: float | None = None
    rejected: RejectionReason | None = None
    detail: str | None = None
    """What more there is to say of `rejected`."""
    pauses: tuple[Pause, ...] = ()
    ends_sentence: bool = True
    """False when a noise, a voice, a silence or the length ends the row before its full stop."""
    voice_in_doubt_after: bool = False
    """The next row has the same label but may be someone else, so no clip holds both."""
    voiceprint: tuple[float, ...] | None = None
    """On a detected speaker's first row: their voice over the whole recording."""

    lufs: float | None = None
    rms_db: float | None = None
    peak_db: float | None = None
    """These three are of the cut, as the models hear it."""

    @property
    def cut(self) -> Span:
        return Span(self.cut_start_s, self.cut_end_s)


ALIGNMENT_COLUMNS: dict[str, Any] = {
    **{name: (typing.get_args(hint) or (hint,))[0] for name, hint in typing.get_type_hints(Sentence).items()},
    "pauses": pl.List(pl.Struct({"offset": pl.Int32, "start_s": pl.Float64, "duration_s": pl.Float64})),
    "rejected": pl.String,
    "voiceprint": pl.List(pl.Float32),
}
"""A Sentence's fields as columns."""


def build_sentences(
    sentences: Sequence[Sequence[Token]], profile: LevelProfile, recording: Recording
) -> list[Sentence]:
    duration_s = min(profile.duration_s, recording.info.duration_s)
    spoken: list[Sequence[Token]] = []
    # The text of no length that stands before each spoken sentence, and after the last.
    unspoken: list[list[Token]] = [[]]
    for tokens in sentences:
        if min(tokens[-1].end_s, duration_s) > tokens[0].start_s:
            spoken.append(tokens)
            unspoken.append([])
        else:
            unspoken[-1] += tokens
    starts = [tokens[0].start_s for tokens in spoken]
    ends = [min(tokens[-1].end_s, duration_s) for tokens in spoken]
    gaps = [Span(*gap) for gap in zip([0.0, *ends], [*starts, duration_s], strict=True)]
    disturbances = [profile.disturbance(gap) for gap in gaps]

    rows = [_unspoken_row(unspoken[0], 0.0, clean_cut=True)] if unspoken[0] else []
    for index, tokens in enumerate(spoken):
        span, after = Span(starts[index], ends[index]), gaps[index + 1]
        is_last = index + 1 == len(spoken)
        _, lead_s = _margins(gaps[index], disturbances[index], shared=index > 0)
        tail_s, _ = _margins(after, disturbances[index + 1], shared=not is_last)
        cut = Span(span.start_s - min(LEAD_S, lead_s), span.end_s + min(TAIL_S, tail_s))
        silent_after = not (is_last or disturbances[index + 1])

        text, pauses = join(tokens), _pauses(tokens)
        halts_s = sum(pause.duration_s for pause in pauses if pause.duration_s >= _HALT_S)
        speaking_s = span.duration_s - halts_s
        row = Sentence(
            start_s=_time(span.start_s, duration_s),
            end_s=_time(span.end_s, duration_s),
            cut_start_s=_time(cut.start_s, duration_s),
            cut_end_s=_time(cut.end_s, duration_s),
            text=text,
            speaker=tokens[0].speaker or ONLY_VOICE,
            pause_after_s=round(after.duration_s, 3) if silent_after else None,
            clean_cut_after=is_last or after.end_s > after.start_s,
            burst=next((token.burst for token in tokens if token.burst), None),
            confidence=mean_confidence(tokens),
            transcript_wer=_transcript_wer(tokens),
            left_out=" ".join(token.left_out for token in tokens if token.left_out) or None,
            snr_db=quality_measures.snr_db(profile, span),
            clipped_share=quality_measures.clipped_share(profile, span),
            syllables_per_s=max(syllables(text, recording.language), 1) / speaking_s if text else None,
            rejected=_rejection_reason(tokens, cut, recording.language),
            pauses=pauses,
            ends_sentence=tokens[-1].ends_sentence,
        )
        rows.append(row)
        if unspoken[index + 1]:
            rows.append(_unspoken_row(unspoken[index + 1], row.cut_end_s, clean_cut=row.clean_cut_after))
    return rows


def with_loud_sounds(rows: Sequence[Sentence], profile: LevelProfile) -> list[Sentence]:
    """Adds a rejected row for each loud sound outside the rows, so that none is lost without a trace."""
    result, sounds = list[Sentence](), deque(profile.loud_spans())
    for row in (*rows, None):
        while sounds and (row is None or sounds[0].start_s < row.start_s):
            before = result[-1] if result else None
            free = Span(before.end_s if before else 0.0, row.start_s if row else profile.duration_s)
            start_s, end_s = (
                round(min(max(time_s, free.start_s), free.end_s), 3) for time_s in sounds.popleft()
            )
            if end_s - start_s >= _SHORTEST_SOUND_S and (before is None or before.pause_after_s is None):
                speaker = (before or rows[0]).speaker
                result.append(
                    Sentence(
                        start_s, end_s, start_s, end_s, "", speaker, None, rejected=RejectionReason.NOT_SPEECH
                    )
                )
        result += [row] if row else []
    return result


def _pauses(tokens: Sequence[Token]) -> tuple[Pause, ...]:
    return tuple(
        Pause(len(join(tokens[:count])), round(left.end_s, 3), round(right.start_s - left.end_s, 3))
        for count, (left, right) in enumerate(pairwise(tokens), 1)
        if left.text and right.text and is_pause(left, right)
    )


def _unspoken_row(tokens: Sequence[Token], time_s: float, *, clean_cut: bool) -> Sentence:
    return Sentence(
        start_s=time_s,
        end_s=time_s,
        cut_start_s=time_s,
        cut_end_s=time_s,
        text=join(tokens),
        speaker=tokens[0].speaker or ONLY_VOICE,
        pause_after_s=None,
        clean_cut_after=clean_cut,
        rejected=RejectionReason.NOT_SPOKEN,
    )


def _rejection_reason(tokens: Sequence[Token], cut: Span, language: str) -> RejectionReason | None:
    if reason := next((token.rejected for token in tokens if token.rejected), None):
        return reason
    if _transcript_wer(tokens) is None and quality_measures.in_wrong_script(join(tokens), language):
        return RejectionReason.WRONG_SCRIPT
    return RejectionReason.TOO_LONG if cut.duration_s > _MAX_CLIP_S else None


def _margins(gap: Span, disturbance: Span | None, *, shared: bool) -> tuple[float, float]:
    """How much of a gap the speech before it and the speech after it may take as margin."""
    most_s = gap.duration_s / (2 if shared else 1)
    if disturbance is None:
        return most_s, most_s
    # A word's faint edge can hide under a noise that touches it.
    before_s, after_s = disturbance.start_s - gap.start_s, gap.end_s - disturbance.end_s
    return min(most_s, max(0.05, before_s)), min(most_s, max(0.05, after_s))


def _time(time_s: float, duration_s: float) -> float:
    return min(max(0.0, round(time_s, 3)), duration_s)


def _transcript_wer(tokens: Sequence[Token]) -> float | None:
    supplied = [token for token in tokens if token.errors is not None]
    if not supplied:
        return None
    return sum(token.errors or 0 for token in supplied) / max(1, len(tokenize(join(supplied))))


def add_diarization(rows: Sequence[Sentence], diarization: Diarization) -> list[Sentence]:
    """Marks the uncertain speaker changes, and puts each speaker's embedding on their first row."""
    result, embeddings = [], dict(diarization.embeddings)
    gap_ends = [gap.end_s for gap in diarization.uncertain_gaps]
    # Text that nobody spoke has no length, and stands between no two voices.
    followers = dict(pairwise(index for index, row in enumerate(rows) if row.end_s > row.start_s))
    for number, row in enumerate(rows):
        following = rows[followers[number]] if number in followers else None
        uncertain = False
        if following and following.speaker == row.speaker and row.ends_sentence:
            index = bisect_left(gap_ends, row.end_s - _EDGE_SLACK_S)
            uncertain = any(
                gap.start_s <= following.start_s + _EDGE_SLACK_S
                for gap in diarization.uncertain_gaps[index : index + 1]
            )
        voiceprint = tuple(embeddings.pop(row.speaker, ())) or None
        result.append(replace(row, voice_in_doubt_after=uncertain, voiceprint=voiceprint))
    return result
