"""Finding a correction's words again after its recording was cut into other sentences."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from mosscap_assets.alignment.transcripts.offsets import moved_offsets, words_of
from mosscap_resources.records import Span

SLACK_S = 0.3
_SPAN_IN_ID = re.compile(r"[^-]+-(\d+)-(\d+)(-\d+)?")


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


def span_in(sentence_id: str) -> Span | None:
    times = _SPAN_IN_ID.fullmatch(sentence_id)
    return Span(int(times[1]) / 1000, int(times[2]) / 1000) if times else None


def find_passage(
    sentence_id: str, was: str, reworded: str | None, now: Sequence[CurrentSentence]
) -> list[SentencePart]:
    """Empty unless the words are found in the span that the id names, at one place only."""
    if not (span := span_in(sentence_id)):
        return []
    passage = words_of(was)
    rows = [row for row in now if row.start_s < span.end_s and row.end_s > span.start_s]
    words = [words_of(row.text) for row in rows]
    owners = [(index, number) for index, own in enumerate(words) for number in range(len(own.forms))]
    forms, size = [form for own in words for form in own.forms], len(passage.forms)
    places = [at for at in range(len(forms)) if size and forms[at : at + size] == passage.forms]
    # Of repeated words, the span can tell those that begin or end a sentence.
    if len(places) > 1 and abs(rows[0].start_s - span.start_s) < SLACK_S:
        places = [at for at in places if at == 0]
    if len(places) > 1 and abs(rows[-1].end_s - span.end_s) < SLACK_S:
        places = [at for at in places if at + size == len(forms)]
    if len(places) != 1:
        return []

    found = owners[places[0] : places[0] + size]
    breaks = [at for at in range(1, size) if found[at][0] != found[at - 1][0]]
    parts: list[str | None] = [None] * (len(breaks) + 1)
    if reworded is not None:
        offsets = moved_offsets(was, reworded, [passage.edges[at] for at in breaks])
        if None in offsets:
            return []
        parts = [reworded[start:stop].strip() for start, stop in pairwise([0, *offsets, None])]
    shares = []
    for (first, stop), part in zip(pairwise([0, *breaks, size]), parts, strict=True):
        index, number = found[first]
        text, edges = rows[index].text, words[index].edges
        end = edges[number + stop - first]
        shares.append(SentencePart(rows[index], end - len(text[edges[number] : end].lstrip()), end, part))
    return shares
