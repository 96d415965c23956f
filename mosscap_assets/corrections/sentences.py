"""Applies sentence corrections, also after their recording was cut into other sentences."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

import duckdb
import polars as pl

from mosscap_assets.alignment.transcripts.offsets import moved_offsets, words_of
from mosscap_assets.captioning.clips.quality import QualitySettings, limits
from mosscap_assets.captioning.labels.reader import LabelReader
from mosscap_assets.captioning.labels.supplied import read_labels
from mosscap_assets.captioning.sentence_table import Origin
from mosscap_assets.corrections.entries import Correction, CorrectionEntry, Corrections
from mosscap_assets.corrections.speakers import corrected_speakers
from mosscap_assets.corrections.transcripts import take_in_tagged_sounds
from mosscap_resources.records import Span, recording_id_in
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.hashing import digest

SLACK_S = 0.3
SHARED_S = 0.15
"""Neighbours can seem to share this much once they are aligned again."""
FEW_WORDS = 2

# These were measured on the old words, so they say nothing about a corrected transcript.
TRANSCRIPT_MEASURES = ("confidence", "recheck_wer", "transcript_wer", "syllables_per_s")
LIFTED_BY_A_TRANSCRIPT = [
    limit.reason for limit in limits(QualitySettings()) if limit.measure in TRANSCRIPT_MEASURES
]


class CurrentSentence(NamedTuple):
    """A sentence as it is now cut and transcribed."""

    sentence_id: str
    text: str
    start_s: float
    end_s: float


class SentencePart(NamedTuple):
    """The part of a corrected passage that one sentence holds."""

    sentence: CurrentSentence
    start: int
    stop: int
    """With `start`: offsets in the sentence's text."""
    reworded: str | None


def find_passage(
    span: Span | None, was: str, reworded: str | None, now: Sequence[CurrentSentence]
) -> list[SentencePart]:
    """Empty unless the words are found in the span, at one place only."""
    if not span:
        return []
    passage = words_of(was)
    rows = [row for row in now if row.start_s < span.end_s and row.end_s > span.start_s]
    words = [words_of(row.text) for row in rows]
    owners = [(index, number) for index, own in enumerate(words) for number in range(len(own.forms))]
    forms, size = [form for own in words for form in own.forms], len(passage.forms)
    places = [at for at in range(len(forms)) if size and forms[at : at + size] == passage.forms]
    # Where the words occur more than once, the span identifies those that begin or end a sentence.
    if len(places) > 1 and abs(rows[0].start_s - span.start_s) < SLACK_S:
        places = [at for at in places if at == 0]
    if len(places) > 1 and abs(rows[-1].end_s - span.end_s) < SLACK_S:
        places = [at for at in places if at + size == len(forms)]
    if len(places) != 1:
        return []

    found = owners[places[0] : places[0] + size]
    breaks = [at for at in range(1, size) if found[at][0] != found[at - 1][0]]
    rewordings: list[str | None] = [None] * (len(breaks) + 1)
    if reworded is not None:
        offsets = moved_offsets(was, reworded, [passage.edges[at] for at in breaks])
        if None in offsets:
            return []
        rewordings = [reworded[start:stop].strip() for start, stop in pairwise([0, *offsets, None])]
    parts = []
    for (first, stop), rewording in zip(pairwise([0, *breaks, size]), rewordings, strict=True):
        index, number = found[first]
        text, edges = rows[index].text, words[index].edges
        end = edges[number + stop - first]
        parts.append(SentencePart(rows[index], end - len(text[edges[number] : end].lstrip()), end, rewording))
    return parts


def _under_drop(drop: Correction, now: Sequence[CurrentSentence]) -> list[SentencePart]:
    """A drop whose words are not found as they were takes all the sound in its span.

    In a file that replaced its own, times may have moved, so it looks for like words first.
    """
    rows = []
    if drop.recording_id != recording_id_in(drop.sentence_id):
        dropped = words_of(drop.was).forms
        rows = [row for row in now if _are_alike(dropped, words_of(row.text).forms)]
    if not rows and (span := drop.span):
        rows = [
            row
            for row in now
            if min(row.end_s, span.end_s) - max(row.start_s, span.start_s)
            > min(SHARED_S, span.duration_s / 2, (row.end_s - row.start_s) / 2)
        ]
    return [SentencePart(row, 0, len(row.text), None) for row in rows]


def _are_alike(dropped: Sequence[str], words: Sequence[str]) -> bool:
    """Whether they share most of the dropped words, or enough for a sentence of its own."""
    shared = sum(block.size for block in SequenceMatcher(None, dropped, words, False).get_matching_blocks())
    return shared > len(dropped) / 2 or shared > max(len(words) / 2, FEW_WORDS)


class SentenceEdit(NamedTuple):
    """What the corrections make of one sentence."""

    sentence_id: str
    drop: bool
    keep: bool
    corrected_text: str | None
    all_checked: bool
    """Whether the corrected transcripts cover every word."""
    caption: list[str] | None
    emotion: str | None
    typed_burst: str | None
    burst_closes: bool


EDIT_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(SentenceEdit._fields, pl.Boolean()),
        **dict.fromkeys(("sentence_id", "corrected_text", "emotion", "typed_burst"), pl.String()),
        "caption": pl.List(pl.String),
    }
)


class Resolution(NamedTuple):
    outcomes: list[SentenceEdit]
    lost: Sequence[CorrectionEntry]
    """Those that could not be applied, or only in part."""
    by_sentence: dict[str, list[Correction]]
    """By the id of the sentence that now holds their words, in order of precedence."""

    def first_sentences(self) -> dict[tuple[str, str], str]:
        """By a correction's `sentence_id` and `was`: the first sentence that now holds its words."""
        latest_first = sorted(self.by_sentence.items(), reverse=True)
        return {(c.sentence_id, c.was): now for now, own in latest_first for c in own}


class _Claim(NamedTuple):
    correction: Correction
    part: SentencePart
    burst: str | None


def resolve(sentences: pl.DataFrame, corrections: Sequence[Correction]) -> Resolution:
    recording_ids = [c.recording_id for c in corrections]
    corrected = sentences.filter(pl.col("recording_id").is_in(recording_ids)).sort("start_s", "end_s")
    now = defaultdict(list)
    for recording_id, *row in corrected.select("recording_id", *CurrentSentence._fields).rows():
        now[recording_id].append(CurrentSentence(*row))
    exact = {(row.sentence_id, row.text): row for rows in now.values() for row in rows}

    claims: dict[CurrentSentence, list[_Claim]] = defaultdict(list)
    lost = []
    # A sentence's own correction goes first, then the longest of those made when it was cut otherwise.
    for c in sorted(corrections, key=lambda c: ((c.sentence_id, c.was) not in exact, -len(c.was), digest(c))):
        words, burst, closes = c.typed or (None, None, False)
        if own := exact.get((c.sentence_id, c.was)):
            parts = [SentencePart(own, 0, len(own.text), words)]
        else:
            parts = find_passage(c.span, c.was, words, now[c.recording_id])
            parts = parts or (_under_drop(c, now[c.recording_id]) if c.drop else [])
        if not parts:
            lost.append(c)
        for part in parts:
            is_tagged = part is parts[-1 if closes else 0]
            claims[part.sentence].append(_Claim(c, part, burst if is_tagged else None))
    outcomes = [_combine(row, claimed, lost) for row, claimed in claims.items()]
    by_sentence = {row.sentence_id: [c for c, *_ in claimed] for row, claimed in claims.items()}
    unapplied = set(map(id, lost))
    return Resolution(outcomes, [c for c in corrections if id(c) in unapplied], by_sentence)


def _combine(row: CurrentSentence, claims: list[_Claim], lost: list[Correction]) -> SentenceEdit:
    """Adds to `lost` the corrections that an earlier one overrules."""
    caption = next((c.caption for c, *_ in claims if c.caption is not None), None)
    lost += [c for c, *_ in claims if c.caption not in (None, caption)]
    emotion = next((c.emotion for c, *_ in claims if c.emotion), None)
    lost += [c for c, *_ in claims if c.emotion not in (None, emotion)]
    edits: list[SentencePart] = []
    for c, part, _ in claims:
        if part.reworded is None:
            continue
        if any(part.start < other.stop and other.start < part.stop for other in edits):
            lost.append(c)
        else:
            edits.append(part)
    text = unchecked = row.text
    for _, start, stop, reworded in sorted(edits, reverse=True):
        text, unchecked = f"{text[:start]}{reworded}{text[stop:]}", unchecked[:start] + unchecked[stop:]
    drop = any(c.drop for c, *_ in claims)
    # The user approved only the cut that they heard, so `keep` must cover the whole sentence.
    keep = not drop and any(
        c.keep and part.start == 0 and part.stop == len(row.text) for c, part, _ in claims
    )
    lost += [c for c, *_ in claims if c.keep and not keep]
    tags = ((burst, c.typed.burst_closes) for c, _, burst in claims if burst and c.typed)
    burst, closes = next(tags, (None, False))
    reworded, all_checked = text if edits else None, not unchecked.strip()
    return SentenceEdit(row.sentence_id, drop, keep, reworded, all_checked, caption, emotion, burst, closes)


def apply_corrections(
    sentences: pl.DataFrame, corrections: Sequence[Correction], reader: LabelReader
) -> pl.DataFrame:
    """Only marks what is kept or dropped. Call `overrule_rejections` after each check that may reject."""
    present = set(sentences["recording_id"].unique())
    own = [c for c in corrections if c.recording_id in present]
    outcomes = pl.DataFrame(resolve(sentences, own).outcomes, EDIT_SCHEMA, orient="row")
    outcomes = outcomes.with_columns(labels=read_labels(outcomes.select("emotion"), reader))
    has_caption, has_label = (pl.col(name).is_not_null() for name in ("caption", "labels_edit"))
    joined = sentences.join(outcomes, on="sentence_id", how="left", suffix="_edit", maintain_order="left")
    unchecked = ~pl.col("all_checked").fill_null(False)
    corrected = joined.with_columns(
        *(pl.when(unchecked).then(pl.col(name)).alias(name) for name in TRANSCRIPT_MEASURES),
        keep=pl.col("keep_edit").fill_null(False),
        drop=pl.col("drop_edit").fill_null(False),
        text=pl.coalesce("corrected_text", "text"),
        burst=pl.coalesce("typed_burst", "burst"),
        caption_override=pl.when(has_caption).then("caption").when(~has_label).then("caption_override"),
        labels=pl.when(~has_caption).then(pl.coalesce("labels_edit", "labels")),
        origin=pl.when(has_caption | has_label).then(pl.lit(Origin.CORRECTED)).otherwise("origin"),
        as_written=has_caption | pl.col("typed_burst").is_not_null() | (pl.col("as_written") & ~has_label),
    ).select(sentences.columns)
    tagged = dict(outcomes.drop_nulls("typed_burst").select("sentence_id", "burst_closes").iter_rows())
    return take_in_tagged_sounds(corrected, tagged)


def overrule_rejections(sentences: pl.DataFrame) -> pl.DataFrame:
    """Applies what the user kept and dropped, and notes what the checks had made of those sentences."""
    dropped, rejected = pl.lit(RejectionReason.DROPPED_IN_REVIEW), pl.col("rejected")
    return sentences.with_columns(
        rejected=pl.when("drop").then(dropped).when(~pl.col("keep")).then(rejected),
        rejected_before_review=pl.coalesce(
            "rejected_before_review", pl.when(rejected != dropped).then(rejected)
        ),
    )


def resolve_stored(connection: duckdb.DuckDBPyConnection, corrections: Corrections) -> Resolution:
    """Where the corrections fall among the stored sentences. `lost` has the speakers' too."""
    sentences, speakers = corrections.sentences, corrections.speakers
    entries: list[CorrectionEntry] = [*sentences, *speakers]
    if not entries:
        return Resolution([], [], {})
    query = """
        SELECT recording_id, sentence_id, heard AS text, label AS speaker, start_s, end_s
        FROM sentences WHERE recording_id IN (SELECT unnest(?))
    """
    stored = connection.sql(query, params=[[c.recording_id for c in entries]]).pl()
    query = "SELECT recording_id, speaker FROM raw_audio WHERE speaker IN (SELECT unnest(?::VARCHAR[]))"
    named = connection.sql(query, params=[[c.was for c in speakers]]).pl()
    resolution, found = resolve(stored, sentences), set(corrected_speakers(stored, named, speakers)["entry"])
    lost_speakers = [c for n, c in enumerate(speakers) if n not in found]
    return resolution._replace(lost=[*resolution.lost, *lost_speakers])
