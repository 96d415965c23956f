"""What a transcript sets apart from its running text, and whether anyone said it.

Its shape only tells where an aside begins and ends. Whether it stays is for the audio to decide.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import regex

from mosscap_assets.alignment.tokens import Token, letters, spoken_form, tokenize
from mosscap_assets.alignment.transcripts.burst_tags import TAG
from mosscap_assets.alignment.transcripts.matching import match, matched_letters
from mosscap_assets.alignment.transcripts.normalization import strip_markup
from mosscap_resources.records import Cue

_TIME = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,:]\d{1,3})?"
_BRACKETS = "|".join(
    rf"\{left}(?:[^\{left}\{right}]|\{left}[^\{left}\{right}]{{0,200}}\{right}){{0,2000}}+\{right}"
    for left, right in ("[]", "()", "{}", "（）", "【】")
)
_CAPITALISED = r"(?:(?:Dr|Mrs?|Ms|Prof|St|DR|MRS?|MS|\p{Lu})\.|[\p{Lu}\p{Lo}\p{N}#][\w'’#-]{0,30})"
_NUMBERED = r"(?i:speaker|spk|sprecher(?:in)?|voice|locuteur|hablante)[ _-]?(?:\d+|[a-z]\b)"
_NAME = (
    rf"{_NUMBERED}|(?=\p{{L}}){_CAPITALISED}(?:,? (?:(?:v[ao]n|de[rl]?|&) )?{_CAPITALISED}){{0,3}}"
    r"|\p{L}[\w.@-]{0,30}"
)
_COLON = r"(?: ?[(\[][^()\[\]\n]{1,40}[)\]])? ?(?::(?!\d|//)|：)"
_LINE_START = r"(?<=(?:^|[\])])[^\p{L}\n]{0,60})"
_TIMES = rf"{_TIME}(?: ?(?:-*>|[-–]) ?{_TIME})?(?![\w:])"
_NO_LOWER_CASE = r"[^\n\p{Ll}\p{Lo}\[{]"
_SHAPES = (
    rf"(?P<burst>(?i:{TAG.pattern}))",
    # Labels: "Anna Lee:" where a line or sentence begins; "ANNA:", "[Speaker 1]" and "<v Anna>" anywhere.
    rf"(?:{_LINE_START}|(?<=[.!?…。！？]\W{{0,4}}))(?<!\w)(?:\[(?P<name>{_NAME})\]|(?P<name>{_NAME})){_COLON}",
    rf"(?<!\w)(?P<name>{_NUMBERED}|\p{{Lu}}[\p{{Lu}}\d_]{{1,30}}){_COLON}",
    rf"[\[(<](?P<name>{_NUMBERED})[\])>]|<v (?P<name>[^<>\n]{{1,60}})>",
    rf"^ ?(?P<name>{_NAME}) [(\[]?{_TIME}[)\]]? ?$",
    r"(?P<turn>>>+|(?<=^ ?)[-–—](?![-\d]| ?\p{Ll})|(?<=[.!?] )- (?=\p{Lu}))",
    rf"(?P<bracket>\$?(?:{_BRACKETS})|<(?![\s\d]{{2}})[^<>\n]{{1,100}}>|\b[xX]{{3,}}\b)",
    rf"{_LINE_START}(?<![\w:]){_TIMES}",
    # A page's number or head: within a split word, or as a paragraph beside running text.
    rf"(?<=\p{{Ll}}-\s{{1,4}})^(?:{_NO_LOWER_CASE}{{1,80}}\n+){{1,3}}(?= ?\p{{Ll}})",
    rf"(?<=\p{{Ll}}[^\p{{Ll}}]{{0,200}}\n ?\n) ?(?=\w){_NO_LOWER_CASE}{{1,60}}(?=\n ?\n)",
    # Marks of footnotes and verses: "books²", "books^2", "books2", "2And".
    r"[⁰¹²³⁴-⁹]+|\^\d+|(?<=\p{Ll}{3}[.,;!?”]?)\d{1,3}(?!\w)|(?<!\w)\d{1,3}(?=\p{Lu}\p{Ll})",
)
_ASIDE = regex.compile("|".join(_SHAPES), regex.MULTILINE)
_DEEPEST_NESTING = 3
_CONTEXT_BLOCKS = 4
_CONTEXT_WORDS = 30
_SURELY_SPOKEN_LETTERS = 15


@dataclass(slots=True)
class TextPart:
    """A stretch of a transcript."""

    text: str
    cue: Cue
    is_aside: bool = False
    spoken: bool = True
    name: str | None = None
    """Whose words follow, if this is a label."""
    is_turn: bool = False
    """It marks a change of speaker, and names nobody."""
    interrupts: bool = False
    """It stands after a word of an unfinished sentence."""
    may_hide_speech: bool = False
    """As [inaudible], <unk> and [?] may, but no label, time or page number."""

    def tokens(self) -> list[Token]:
        tokens = tokenize(TAG.sub("", self.text))
        for token in tokens:
            token.start_s, token.end_s = self.cue.start_s, self.cue.end_s
        return tokens


def read_parts(cues: Sequence[Cue], hypothesis: Sequence[Token], language: str) -> list[TextPart]:
    parts = [part for cue in cues for part in _split(strip_markup(cue.text) + "\n", cue)]
    for depth in range(1, _DEEPEST_NESTING + 1):
        _find_spoken(parts, hypothesis, language)
        nested = [inner for part in parts for inner in _nested_parts(part)]
        if len(nested) == len(parts) or depth == _DEEPEST_NESTING:
            break
        parts = nested
    return parts


def _nested_parts(part: TextPart) -> list[TextPart]:
    """A spoken aside may hold others, and what looked like a long name may only end in one."""
    if not (part.is_aside and part.spoken and _ASIDE.search(part.text, 1)):
        return [part]
    text = f"({part.text[1:-1]})" if regex.fullmatch(r"(?s)[\[{<].*[\]}>]", part.text) else part.text
    return list(_split(text, part.cue, 1))


def _split(text: str, cue: Cue, search_from: int = 0) -> Iterator[TextPart]:
    position = 0
    for found in _ASIDE.finditer(text, search_from):
        if not found["burst"]:
            yield TextPart(text[position : found.start()], cue)
            aside = TextPart(found[0], cue, is_aside=True, spoken=False, name=found["name"])
            aside.is_turn = bool(found["turn"])
            aside.may_hide_speech = bool(found["bracket"] and regex.search(r"\p{L}{3}|^\P{N}*$", found[0]))
            yield aside
            position = found.end()
    yield TextPart(text[position:], cue)


def _find_spoken(parts: Sequence[TextPart], hypothesis: Sequence[Token], language: str) -> None:
    """An aside was spoken if the words around it account for more of the speech with it than without."""
    if not any(part.is_aside for part in parts):
        return
    pieces = [part.tokens() for part in parts]
    reference = [token for piece in pieces for token in piece]
    owners = [part for part, piece in zip(parts, pieces, strict=True) for _ in piece]
    blocks = list(match(reference, hypothesis))
    stops = [block.ref.stop for block in blocks]
    for part, piece, stop in zip(parts, pieces, accumulate(map(len, pieces)), strict=True):
        if part.spoken or not piece:
            continue
        start = stop - len(piece)
        first, last = bisect_right(stops, start), bisect_left(stops, stop)
        if blocks[first].hyp.start == blocks[last].hyp.stop:
            continue
        left = blocks[max(0, first - _CONTEXT_BLOCKS)]
        right = blocks[min(last + _CONTEXT_BLOCKS, len(blocks) - 1)]
        if right.hyp.stop - left.hyp.start > 4 * (len(piece) + 2 * _CONTEXT_WORDS):
            continue
        before = range(max(left.ref.start, start - _CONTEXT_WORDS), start)
        after = range(stop, min(right.ref.stop, stop + _CONTEXT_WORDS))
        head, tail = ([reference[at] for at in side if owners[at].spoken] for side in (before, after))
        speech = hypothesis[left.hyp.start : right.hyp.stop]
        with_aside = matched_letters(head + piece + tail, speech, language)
        gain = with_aside - matched_letters(head + tail, speech, language)
        part.spoken = gain >= min(0.55 * letters(spoken_form(part.text)), _SURELY_SPOKEN_LETTERS)
