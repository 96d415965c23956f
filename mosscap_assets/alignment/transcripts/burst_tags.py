"""Tags such as [laughs] in a supplied transcript."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from mosscap_assets.alignment.timing.level_profile import LevelProfile
from mosscap_assets.alignment.tokens import Token, tokenize
from mosscap_resources.records import Span
from mosscap_resources.rejections import RejectionReason

_SOUNDS = (
    r"(?:chuckl|giggl|cackl|inhal|exhal|sniffl|sneez|whistl)(?:es?|ing)"
    r"|(?:sigh|gasp|cough|sniff|groan|moan|grunt|growl|scoff|yawn|scream|snort|whimper|gulp)(?:s|ing)?"
    r"|laugh(?:s|ing|ter)?|cr(?:y|ies|ying)|sob(?:s|bing)?|breath(?:s|es|ing)?|clears throat"
    r"|lach(?:t|en)|seufz(?:t|en)|huste[tn]|räuspert sich|rires?|soupir|risas?|suspiro|笑い?|笑声"
)
_MANNER = r"(?:soft|softly|light|lightly|nervous|nervously|deep|deeply|heavy|heavily|shaky|quiet|quietly)"
_INSIDE = rf" *(?:{_MANNER} )?(?P<sound>{_SOUNDS})(?: {_MANNER})? *"
TAG = regex.compile(rf"\[{_INSIDE}\]|\({_INSIDE}\)|<{_INSIDE}>|\*{_INSIDE}\*", regex.IGNORECASE)
_LONGEST_BURST_S = 4.0


class BurstTag(NamedTuple):
    before: int
    """The index of the token that follows it."""
    sound: str
    closes: bool
    """Punctuation follows it, so it belongs with the words before."""


def take_tags(text: str) -> tuple[list[Token], list[BurstTag]]:
    """The text's tokens without its tags, and the tags."""
    pieces, tags, position, length = [], [], 0, 0
    for found in TAG.finditer(text):
        piece = text[position : found.start()]
        position = found.end()
        if not regex.match(r"[\w\p{Ps}]", text[position : position + 1]):
            piece = piece.rstrip()
        pieces.append(piece)
        length += len("".join(piece.split()))
        closes = bool(regex.match(r"\p{Terminal_Punctuation}", text[position : position + 1]))
        tags.append((length, found["sound"].lower(), closes))
    tokens = tokenize("".join(pieces) + text[position:])

    placed, index, length = [], 0, 0
    for tag_at, sound, closes in tags:
        while index < len(tokens) and length < tag_at:
            length += len(tokens[index].text.replace(" ", ""))
            index += 1
        placed.append(BurstTag(index, sound, closes))
    return tokens, placed


def attach_bursts(tokens: list[Token], tags: Sequence[BurstTag], profile: LevelProfile) -> None:
    """Give each tag to the word nearest its sound.

    That word grows to take the sound in: a note must not describe what the clip leaves out.
    """
    for index, sound, closes in sorted(tags, reverse=True):
        span = None
        if index > 0 and _is_wordless(tokens[index - 1]):
            index -= 1
        if index < len(tokens) and _is_wordless(tokens[index]) and len(tokens) > 1:
            span = tokens.pop(index).span
        left = tokens[index - 1] if index > 0 else None
        right = tokens[index] if index < len(tokens) else None
        gap = Span(left.end_s if left else 0.0, right.start_s if right else profile.duration_s)
        span = span or profile.disturbance(gap)
        if span and span.duration_s <= _LONGEST_BURST_S:
            if left and (not right or span.start_s - gap.start_s < gap.end_s - span.end_s):
                left.end_s, left.burst = min(span.end_s, gap.end_s), sound
            elif right:
                right.start_s, right.burst = max(span.start_s, gap.start_s), sound
        elif owner := (left or right) if closes else (right or left):
            owner.burst = sound


def _is_wordless(token: Token) -> bool:
    return token.rejected == RejectionReason.UNTRANSCRIBED and token.span.duration_s <= _LONGEST_BURST_S
