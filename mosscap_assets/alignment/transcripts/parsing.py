"""A supplied text as the words that may have been said, with what stood between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import regex

from mosscap_assets.alignment.splitting import mark_sentence_ends
from mosscap_assets.alignment.tokens import Token, has_full_stop
from mosscap_assets.alignment.transcripts.asides import TextPart, read_parts
from mosscap_assets.alignment.transcripts.burst_tags import TAG, BurstTag, take_tags
from mosscap_assets.alignment.transcripts.normalization import (
    JOINT,
    MARK_TAG,
    join_split_words,
    strip_ornaments,
    with_commas,
)
from mosscap_resources.records import Cue

_LETTER = regex.compile(r"[\p{L}\p{N}]")
_MARKS = r"[\p{Terminal_Punctuation}…]"
_LEADING_MARKS = regex.compile(rf" ?{_MARKS}+")
_TRAILING_MARKS = regex.compile(rf"{_MARKS}+\Z")
_OPEN_QUOTE = regex.compile(r"(?:^|\s)[\"'“„‘(]\Z")
_CLOSING_QUOTE = regex.compile(r"[\"'”“’)](?!\w)")
_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}")


@dataclass
class ParsedTranscript:
    """Tags, line breaks and asides are placed by the index of the token that follows them."""

    tokens: list[Token]
    tags: list[BurstTag]
    cues: list[Cue]
    """Each token's own."""
    line_breaks: dict[int, int] = field(default_factory=dict)
    """How many; two end a paragraph."""
    asides: dict[int, list[TextPart]] = field(default_factory=dict)
    """Those that nobody said."""
    has_mark_tags: bool = False
    """Its punctuation was written as tags, such as <COMMA>."""


def parse_transcript(cues: Sequence[Cue], hypothesis: Sequence[Token], language: str) -> ParsedTranscript:
    """A text without times is one cue of no length."""
    parts = read_parts(cues, hypothesis, language)
    text = join_split_words(with_commas(strip_ornaments(_spoken_text(parts))), hypothesis)
    tokens, tags = take_tags(text)
    mark_sentence_ends(tokens, language)

    # Only punctuation has changed, so a place is found again by the letters before it.
    token_starts = _starts([token.text for token in tokens])[:-1]
    part_starts = _starts([part.text if part.spoken else "" for part in parts])
    token_cues = [parts[bisect_right(part_starts, at, hi=len(parts)) - 1].cue for at in token_starts]
    parsed = ParsedTranscript(
        tokens, tags, token_cues, has_mark_tags=any(MARK_TAG.search(cue.text) for cue in cues)
    )
    for token, cue in zip(tokens, parsed.cues, strict=True):
        token.start_s, token.end_s = cue.start_s, cue.end_s
    for part, at in zip(parts, part_starts, strict=False):
        if not part.spoken:
            index = bisect_left(token_starts, at)
            parsed.asides.setdefault(index, []).append(part)
            if index and (part.name or part.is_turn):
                tokens[index - 1].ends_sentence |= has_full_stop(tokens[index - 1])
    for at in _starts(text.split("\n"))[1:]:
        index = bisect_left(token_starts, at)
        parsed.line_breaks[index] = parsed.line_breaks.get(index, 0) + 1
    return parsed


def _starts(texts: Sequence[str]) -> list[int]:
    return list(accumulate((len(_LETTER.findall(TAG.sub("", text))) for text in texts), initial=0))


def _spoken_text(parts: Sequence[TextPart]) -> str:
    pieces: list[str] = []
    after_gap = False
    for index, part in enumerate(parts):
        text = part.text
        if not part.spoken:
            part.interrupts = bool(regex.search(r"[\w,] ?$", "".join(pieces[-2:])[-2:]))
            after_gap = True
            continue
        if part.is_aside:
            text = _unbracketed(text, parts[index - 1].text[-1:], parts[index + 1].text[:1])
        if after_gap and text:
            text = _close_gap(pieces, text)
            after_gap = not text.strip(" ")
        if text:
            pieces.append(text)
    return "".join(pieces)


def _unbracketed(aside: str, before: str, after: str) -> str:
    """Puts a spoken aside in round brackets. Part of a word, or one word added by an editor, gets none."""
    if not (inside := regex.fullmatch(r"(?s)\$?[(\[{<【](.*)[)\]}>】]", aside)):
        return regex.sub(r"[\[\]]", "", aside)
    words, touches = inside[1].strip(), regex.search(r"\p{LC}", before + after)
    if " " in words or (aside[0] == "(" and not touches):
        return f"({words})"
    joint = JOINT if words.isalpha() else " "
    return joint * before.isalpha() + words + joint * after.isalpha()


def _close_gap(pieces: list[str], text: str) -> str:
    """Returns the text that follows a removed aside. Of the punctuation on its sides, the stronger stays."""
    while len(pieces) > 1 and not pieces[-1].strip(" "):
        pieces[-2:] = ["".join(pieces[-2:])]
    before = pieces[-1] if pieces else "\n"
    if _OPEN_QUOTE.search(before[-2:]):
        return text.lstrip(" ")
    if _CLOSING_QUOTE.match(text) and pieces:
        pieces[-1] = before.rstrip(" ")
        return text
    if not (marks := _LEADING_MARKS.match(text)):
        if regex.fullmatch(r"[\p{L}‐-]\p{L}", before[-1] + text[0]):
            return JOINT + text
        return f" {text}" if regex.match(r"[\p{LC}\d,.;:!?]", before[-1]) else text
    words = before.rstrip(" ")
    unmarked = _TRAILING_MARKS.sub("", words)
    is_stronger = _FULL_STOP.search(marks[0]) and not _FULL_STOP.search(words, len(unmarked))
    if not words or words.endswith("\n") or (unmarked != words and not is_stronger):
        return text[marks.end() :]
    pieces[-1] = unmarked
    return regex.sub(r"^ (?=[,.])", "", text)
