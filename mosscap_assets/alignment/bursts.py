"""Tags such as [laughs] in a supplied transcript."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from mosscap_assets.alignment.profile import Profile
from mosscap_assets.alignment.tokens import Token, tokenize

_SOUNDS = (
    r"(?:chuckl|giggl|cackl|inhal|exhal|sniffl|sneez|whistl)(?:es?|ing)"
    r"|(?:sigh|gasp|cough|sniff|groan|moan|grunt|growl|scoff|yawn|scream|snort|whimper|gulp)(?:s|ing)?"
    r"|laugh(?:s|ing|ter)?|cr(?:y|ies|ying)|sob(?:s|bing)?|breath(?:s|es|ing)?|clears throat"
    r"|lach(?:t|en)|seufz(?:t|en)|huste[tn]|räuspert sich|rires?|soupir|risas?|suspiro|笑い?|笑声"
)
_MANNER = r"(?:soft|softly|light|lightly|nervous|nervously|deep|deeply|heavy|heavily|shaky|quiet|quietly)"
_INSIDE = rf" *(?:{_MANNER} )?(?P<sound>{_SOUNDS})(?: {_MANNER})? *"
_TAG = regex.compile(rf"\[{_INSIDE}\]|\({_INSIDE}\)|<{_INSIDE}>|\*{_INSIDE}\*", regex.IGNORECASE)
_LONGEST_BURST_S = 4.0


class Tag(NamedTuple):
    before: int
    """The index of the token that follows it."""
    sound: str
    closes: bool
    """Punctuation follows it, so it belongs with the words before."""


def take_tags(text: str) -> tuple[list[Token], list[Tag]]:
    """The text's tokens without its tags, and the tags."""
    pieces, tags, position, length = [], [], 0, 0
    for found in _TAG.finditer(text):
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
        placed.append(Tag(index, sound, closes))
    return tokens, placed


def attach_bursts(tokens: list[Token], tags: Sequence[Tag], profile: Profile) -> None:
    """Give each tag to the word nearest its sound.

    That word grows to take the sound in: a note must not describe what the clip leaves out.
    """
    for index, sound, closes in sorted(tags, reverse=True):
        span = None
        if index > 0 and _is_wordless(tokens[index - 1]):
            index -= 1
        if index < len(tokens) and _is_wordless(tokens[index]) and len(tokens) > 1:
            wordless = tokens.pop(index)
            span = wordless.start_s, wordless.end_s
        left = tokens[index - 1] if index > 0 else None
        right = tokens[index] if index < len(tokens) else None
        gap = left.end_s if left else 0.0, right.start_s if right else profile.duration_s
        span = span or profile.disturbance(gap)
        if span and span[1] - span[0] <= _LONGEST_BURST_S:
            if left and (not right or span[0] - gap[0] < gap[1] - span[1]):
                left.end_s, left.burst = min(span[1], gap[1]), sound
            elif right:
                right.start_s, right.burst = max(span[0], gap[0]), sound
        elif owner := (left or right) if closes else (right or left):
            owner.burst = sound


def _is_wordless(token: Token) -> bool:
    return token.rejected == "untranscribed" and token.end_s - token.start_s <= _LONGEST_BURST_S
