"""A corrected transcript: its burst tag counts as in any transcript, and other markup is refused."""

import re
from dataclasses import asdict
from typing import NamedTuple

import polars as pl

from mosscap_assets.alignment.sentence import LEAD_S, TAIL_S
from mosscap_assets.alignment.tokens import join
from mosscap_assets.alignment.transcripts.burst_tags import take_tags
from mosscap_assets.alignment.transcripts.offsets import words_of
from mosscap_assets.captioning.clips.bursts import LONGEST_WAIT_S
from mosscap_assets.captioning.markup import has_words
from mosscap_assets.captioning.sentence_table import SentenceRow, rows_of
from mosscap_resources.scorers.base import SoundEvent

_MARKED = re.compile(r"[(（][^)）]*[)）]?|[\[【［][^\]】］]*[\]】］]?|\$?\{[^}]*\}?|<[^>]*>|\*[^*]+\*")
_PAUSE = re.compile(r"pause|silence|break|^\W*[\d.,]+ ?m?s\W*$", re.IGNORECASE)
_EDGES = ("start_s", "end_s", "cut_start_s", "cut_end_s", "pause_after_s")


class TypedTranscript(NamedTuple):
    words: str
    burst: str | None = None
    burst_closes: bool = False
    """Whether the tag stands after the last word."""


def read_typed(text: str, was: str) -> TypedTranscript:
    """Raises ValueError for what would be exported as words that nobody said."""
    tokens, tags = take_tags(text) if _MARKED.search(text) else ([], [])
    words = join(tokens) if tags else text
    for marked in _MARKED.findall(words):
        # An aside in brackets is speech.
        if marked not in was and (_PAUSE.search(marked) or not _is_spoken_aside(marked, was)):
            raise ValueError(f"{marked} would be exported as spoken words. {_advice(marked)}")
    if len(tags) > 1:
        raise ValueError("A sentence takes one burst tag.")
    if not has_words(words):
        raise ValueError("A transcript needs a word. To leave the sentence out, drop it.")
    if not tags:
        return TypedTranscript(words)
    return TypedTranscript(words, tags[0].sound, tags[0].before == len(tokens))


def _is_spoken_aside(marked: str, was: str) -> bool:
    return marked[0] in "(（" and set(words_of(marked).forms) <= set(words_of(was).forms)


def _advice(marked: str) -> str:
    if _PAUSE.search(marked):
        return "Pauses are measured in the audio and written for you (captions.min_pause_s), so take it out."
    return (
        "How a sentence is spoken goes in its caption, and a sound takes a tag such as [laughs] or [sighs]. "
        "If these words are spoken, write them without brackets."
    )


def take_in_tagged_sounds(sentences: pl.DataFrame, closing: dict[str, bool]) -> pl.DataFrame:
    """Extends each tagged sentence over the sound beside it, since a note must describe audio in the cut.

    `closing` says, by sentence id, whether its tag stands after the last word.
    """
    for index in sentences["sentence_id"].is_in(list(closing)).arg_true():
        sentence_id, recording_id = sentences[index, "sentence_id"], sentences[index, "recording_id"]
        near = rows_of(sentences[max(index - 1, 0) : index + 2].filter(recording_id=recording_id))
        at = [row.sentence_id for row in near].index(sentence_id)
        _extend(near, at, closing[sentence_id])
        for rows, columns in (near, _EDGES), ([near[at]], ("words_start_s", "words_end_s")):
            schema = {name: sentences.schema[name] for name in ("sentence_id", *columns)}
            sentences = sentences.update(pl.from_dicts(list(map(asdict, rows)), schema), on="sentence_id")
    return sentences


def _extend(near: list[SentenceRow], at: int, closes: bool) -> None:
    row, before, after = near[at], near[at - 1] if at else None, near[at + 1] if at + 1 < len(near) else None
    sounds = [SoundEvent(**sound) for each in near for sound in each.sounds or ()]
    if closes:
        limit_s = after.cut_start_s if after else row.end_s + LONGEST_WAIT_S
        beside = [sound for sound in sounds if row.end_s <= sound.start_s <= row.end_s + LONGEST_WAIT_S]
        if ends := [sound.end_s for sound in beside if sound.end_s <= limit_s]:
            row.pause_after_s = row.pause_after_s and row.pause_after_s - (min(ends) - row.end_s)
            row.end_s, row.cut_end_s = min(ends), min(min(ends) + TAIL_S, limit_s)
        return
    limit_s = before.cut_end_s if before else 0.0
    beside = [sound for sound in sounds if row.start_s - LONGEST_WAIT_S <= sound.end_s <= row.start_s]
    if starts := [sound.start_s for sound in beside if sound.start_s >= limit_s]:
        if before and before.pause_after_s:
            before.pause_after_s -= row.start_s - max(starts)
        row.start_s, row.cut_start_s = max(starts), max(max(starts) - LEAD_S, limit_s)
