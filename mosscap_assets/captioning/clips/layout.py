"""Which sentences make a clip, and where it is cut."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND, has_words, sanitize_text
from mosscap_assets.captioning.sentence_table import SentenceRow, rows_of
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.records import DECODER_VERSION
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.hashing import KEY_LENGTH

FRAME_MS = round(1000 / FRAMES_PER_SECOND)
KEPT_MARGIN_MS = 30
"""Silence beside the speech that trimming to whole frames leaves alone."""
ONLY_FILLERS = re.compile(r"(?:\W*\b(?:u+h+m*|u+m+|erm|ähm?|euh)\b)+\W*", re.IGNORECASE)


class Clip(NamedTuple):
    clip_id: str
    rows: range
    start_s: float
    end_s: float
    tokens: int


@dataclass(frozen=True)
class ClipLayout:
    """All but `clips` have an entry for each sentence. Every kept sentence is in one clip."""

    rows: list[SentenceRow]
    texts: list[str]
    """The words as they will be written."""
    rejected: list[str | None]
    clips: list[Clip]


def lay_out_clips(sentences: pl.DataFrame, settings: CaptionSettings) -> ClipLayout:
    """Keeping or dropping a sentence never lets out another, which nobody may have heard."""
    is_reviewed = pl.col("keep") | pl.col("rejected").eq_missing(RejectionReason.DROPPED_IN_REVIEW)
    if sentences.select(is_reviewed.any()).item():
        own = pl.when(is_reviewed).then("rejected_before_review").otherwise("rejected")
        before = _lay_out(rows_of(sentences.with_columns(rejected=own, keep=False)), settings).rejected
        others = pl.when(is_reviewed).then("rejected").otherwise(pl.Series(before, dtype=pl.String))
        sentences = sentences.with_columns(rejected=others)
    return _lay_out(rows_of(sentences), settings)


def _lay_out(rows: list[SentenceRow], settings: CaptionSettings) -> ClipLayout:
    texts = [sanitize_text(row.text or "") for row in rows]
    rejected = [
        row.rejected or (None if has_words(text) else RejectionReason.NO_WORDS)
        for row, text in zip(rows, texts, strict=True)
    ]
    _cut_where_reviewed(rows, rejected)
    longest_s = math.floor(settings.max_clip_s * FRAMES_PER_SECOND) / FRAMES_PER_SECOND + 1e-9
    runs: list[list[range]] = []
    for block in _uncuttable_blocks(rows):
        if reason := _unusable(block, rows, rejected, longest_s):
            for index in block:
                rejected[index] = rejected[index] or reason
        elif runs and runs[-1][-1].stop == block.start and _may_join(rows, block.start, settings.max_pause_s):
            runs[-1].append(block)
        else:
            runs.append([block])
    broken = _broken_edges(rows, texts)
    for run in runs:
        for block in _take_fragments(run, rows, broken, settings.min_fragment_s):
            rejected[block.start : block.stop] = [RejectionReason.PART_OF_SENTENCE] * len(block)
    clips = []
    worded = Counter(row.recording_id for row, text in zip(rows, texts, strict=True) if text)
    for span in (span for run in runs if run for span in _balanced(run, rows, longest_s)):
        clip, is_whole_file = _cut(span, rows), len(span) == worded[rows[span.start].recording_id]
        if any(rows[index].keep for index in span):
            clips.append(clip)
        elif all(ONLY_FILLERS.fullmatch(texts[index]) for index in span):
            rejected[span.start : span.stop] = [RejectionReason.ONLY_FILLERS] * len(span)
        elif clip.tokens / FRAMES_PER_SECOND < settings.min_clip_s and not is_whole_file:
            rejected[span.start : span.stop] = [RejectionReason.TOO_SHORT] * len(span)
        else:
            clips.append(clip)
    return ClipLayout(rows, texts, rejected, clips)


def _cut_where_reviewed(rows: list[SentenceRow], rejected: list[str | None]) -> None:
    """Allow gapless cuts beside a kept sentence, and at the nearest sentence ends around a dropped one."""
    for index, row in enumerate(rows):
        if not (row.keep or rejected[index] == RejectionReason.DROPPED_IN_REVIEW):
            continue
        for edges in (range(index - 1, -1, -1), range(index, len(rows))):
            for at in edges:
                if row.keep or rows[at].ends_sentence or rows[at].clean_cut_after:
                    rows[at].clean_cut_after = True
                    break


def _broken_edges(rows: list[SentenceRow], texts: list[str]) -> list[tuple[bool, bool]]:
    """Whether each row's sentence began in an earlier row, and whether it breaks off before a later one."""
    begun, unfinished = [False] * len(rows), [False] * len(rows)
    for left, right in pairwise(index for index, text in enumerate(texts) if text):
        if rows[left].recording_id == rows[right].recording_id and not rows[left].ends_sentence:
            unfinished[left] = True
            begun[right] = rows[left].speaker == rows[right].speaker or texts[right][0].islower()
    return list(zip(begun, unfinished, strict=True))


def _take_fragments(
    run: list[range], rows: list[SentenceRow], broken: list[tuple[bool, bool]], shortest_s: float
) -> list[range]:
    """Removes from each end of the run what is a short part of a sentence whose rest lies outside it."""
    taken: list[range] = []
    # `end` picks a block's first or last row, and also that row's flag: begun earlier, or unfinished.
    for end, inwards in ((0, 1), (-1, -1)):
        stays = (not broken[b[end]][end] or any(rows[index].keep for index in b) for b in run[::inwards])
        count = next((n for n, found in enumerate(stays) if found), len(run))
        part = slice(count) if end == 0 else slice(len(run) - count, None)
        if count and rows[run[part][-1][-1]].end_s - rows[run[part][0][0]].start_s < shortest_s:
            taken += run[part]
            del run[part]
    return taken


def _uncuttable_blocks(rows: list[SentenceRow]) -> Iterator[range]:
    """Sentences that run into each other stay together."""
    start = 0
    for stop, row in enumerate(rows, 1):
        if row.clean_cut_after or stop == len(rows) or rows[stop].recording_id != row.recording_id:
            yield range(start, stop)
            start = stop


def _unusable(
    block: range, rows: list[SentenceRow], rejected: list[str | None], longest_s: float
) -> str | None:
    first, last = rows[block.start], rows[block.stop - 1]
    if not last.clean_cut_after or any(rejected[block.start : block.stop]):
        return RejectionReason.NO_CLEAN_CUT
    if len(block) > 1 and not all(_follows(rows, index, math.inf) for index in block[1:]):
        return RejectionReason.NO_CLEAN_CUT
    if last.cut_end_s - first.cut_start_s > longest_s:
        return RejectionReason.TOO_LONG if len(block) == 1 else RejectionReason.NO_CLEAN_CUT
    return RejectionReason.TOO_SHORT if last.cut_end_s - first.cut_start_s < 1 / FRAMES_PER_SECOND else None


def _may_join(rows: list[SentenceRow], index: int, max_pause_s: float) -> bool:
    return _follows(rows, index, max_pause_s) and not rows[index - 1].voice_in_doubt_after


def _follows(rows: list[SentenceRow], index: int, max_pause_s: float) -> bool:
    """Whether only a short silence lies between this sentence and one before it by the same speaker."""
    before, row = rows[index - 1], rows[index]
    same_voice = before.recording_id == row.recording_id and before.speaker == row.speaker
    return same_voice and before.pause_after_s is not None and before.pause_after_s <= max_pause_s


def _balanced(run: list[range], rows: list[SentenceRow], longest_s: float) -> list[range]:
    """The fewest cuts inside a sentence, then the fewest clips, then the most even, to leave no scrap."""
    if rows[run[-1].stop - 1].cut_end_s - rows[run[0].start].cut_start_s <= longest_s:
        return [range(run[0].start, run[-1].stop)]
    starts = [rows[block.start].cut_start_s for block in run]
    per_clip = longest_s**2 * len(run)
    costs, previous = [0.0], [0]
    for last, block in enumerate(run):
        end_s = rows[block.stop - 1].cut_end_s
        best, best_first, first = math.inf, last, last
        while first >= 0 and (length := end_s - starts[first]) <= longest_s:
            if (cost := costs[first] + length * length) < best:
                best, best_first = cost, first
            first -= 1
        costs.append(best + per_clip * (1 if rows[block.stop - 1].ends_sentence else len(run)))
        previous.append(best_first)
    edges = [len(run)]
    while edges[-1]:
        edges.append(previous[edges[-1]])
    return [range(run[first].start, run[stop - 1].stop) for first, stop in pairwise(reversed(edges))]


def _cut(span: range, rows: list[SentenceRow]) -> Clip:
    """Trim spare margin down to whole frames. Without enough of it, the last frame is left to be padded."""
    first, last = rows[span.start], rows[span.stop - 1]
    start, end = math.ceil(first.cut_start_s * 1000 - 1e-6), math.floor(last.cut_end_s * 1000 + 1e-6)
    head = max(math.floor(first.start_s * 1000) - start - KEPT_MARGIN_MS, 0)
    tail = max(end - math.ceil(last.end_s * 1000) - KEPT_MARGIN_MS, 0)
    excess = (end - start) % FRAME_MS
    if 0 < excess <= head + tail and excess < end - start:
        from_head = excess * head // (head + tail)
        start, end = start + from_head, end - (excess - from_head)
    samples = f"{first.recording_id}:{start}:{end}:{DECODER_VERSION}"
    clip_id = hashlib.sha256(samples.encode()).hexdigest()[:KEY_LENGTH]
    return Clip(clip_id, span, start / 1000, end / 1000, -((start - end) // FRAME_MS))
