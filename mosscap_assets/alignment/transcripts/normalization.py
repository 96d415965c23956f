"""What a transcript has for the eye alone: markup, words split over lines, and brackets around an aside."""

import html
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import regex

from mosscap_assets.alignment.tokens import Token, space_between, spoken_form
from mosscap_assets.alignment.transcripts.burst_tags import TAG

JOINT = "\u2060"
"""Where something was taken from between two letters, which may be one word or two."""

_MARKS_BY_NAME = {
    **{"comma": ",", "period": ".", "fullstop": ".", "questionmark": "?", "colon": ":", "semicolon": ";"},
    **{"exclamationpoint": "!", "exclamationmark": "!", "ellipsis": "...", "dash": " —"},
}
MARK_TAG = regex.compile(
    rf"\s*[<\[{{]({'|'.join('[ _-]?'.join(name) for name in _MARKS_BY_NAME)})[>\]}}]", regex.IGNORECASE
)

_BLOCK_TAGS = "br|p|div|li|tr|td|h[1-6]|hr|blockquote|section|body|html|head|title|ul|ol|table|pre|center"
_INLINE_TAGS = "a|b|i|u|s|c|em|strong|span|font|small|big|sub|sc|mark|code|cite|q|ins|del|tt|ruby|img"
_ATTRIBUTES = r"(?:\.[\w.]+|\s[^<>=]{1,40}=[^<>]{0,500})?\s?/?"
_MARKUP = [
    (regex.compile(pattern, regex.IGNORECASE), plain)
    for pattern, plain in (
        (r"<(sup|rt)\b[^<>]{0,200}>(.{0,200}?)</\1>", r"[\2]"),
        (rf"</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}>|\\n(?=\W|(?-i:\p{{Lu}}))|(?-i:\\N)", "\n"),
        (rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}>|</[\w:]+>|\[/?[biu]\]", ""),
        (r"(?<!!)\[([^\[\]\n]{1,300})\]\((?:\w+:|[#/.])[^()\s]{0,500}\)", r"\1"),
        (r"(?<!\S)!(?=\[)", ""),
        (r"(?<!<)\|(?!>)", " "),
        (r"(?<!\w)(\*{1,3})(?=[^\s*])([^*]{1,500})\1", r"\2"),
        (r"(?<!\w)(_{1,3})(?=[^\s_])([^_]{1,500})\1(?!\w)", r"\2"),
        (r"(?<!\S)\*\*(?=\p{L})|(?<=\p{L}{3}\p{P}?)\*\*(?!\S)", ""),  # emphasis whose other half is lost
        (
            r"(?<!\p{L})\p{L}++(?:\*{2,}|\ufffd)[\p{L}\ufffd]*|\ufffd[\p{L}\ufffd]+",
            "[***]",
        ),  # censored, or wrongly decoded
        ("\ufffd", ""),
        (r"(?<=\p{L})[_*]+(?=\p{L})", JOINT),
        (r"\xad\s*|[\u200b\ufeff]", ""),
    )
]
_ORNAMENT = regex.compile(
    r"""
      (?<!\d\ ?)\*+ | \*+(?!\ ?\d) | (?<!\w)[_`]+ | [_`]+(?!\w) | [~^•†‡¶♪♫♬♩]+ | [-=]{3,}(?!\w) | -+> | ={2,}
    | (?![©®™])\p{Extended_Pictographic}[\ufe0f\u200d\p{Emoji_Modifier}]*
    | (?<=^\ *) (?: [\#>+:]+ | (?:[-–—]\ *)++(?!\p{Ll}) ) (?!(?<!\ )\d)  # what heads a line
    | (?<=\ )\#+$
    """,
    regex.MULTILINE | regex.VERBOSE,
)
_SPLIT_WORD = regex.compile(
    rf"(?<![\p{{L}}\p{{M}}])([\p{{L}}\p{{M}}]++)"
    rf"(?:([-‐‑¬⸗])[{JOINT} ]*(\s)[\s{JOINT}]*|([-‐]?){JOINT}+)(?=(\p{{L}}+))"
)
_CONJUNCTION = regex.compile("and|or|to|und|oder|bis|bzw|sowie|en|of|og|och|eller|ja")
_CLAUSE_MARKS = r"\p{Terminal_Punctuation}—–…"
_OPENS_ASIDE = regex.compile(rf"(?<=[^\s{_CLAUSE_MARKS}(（\p{{Pi}}])(\s*)([(（])\s*")
_CLOSES_ASIDE = regex.compile(rf"(?<=[^\s{_CLAUSE_MARKS}])\s*([)）])(?=\s*[^\s{_CLAUSE_MARKS})）])")


def strip_markup(text: str) -> str:
    """Without HTML, Markdown and invisible characters, and with every burst tag in square brackets."""
    text = regex.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    text = regex.sub(r"[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = TAG.sub(r"[\g<sound>]", regex.sub(r"\r\n?", "\n", text))
    text = MARK_TAG.sub(lambda tag: _MARKS_BY_NAME[spoken_form(tag[1])], text)
    for pattern, plain in _MARKUP:
        text = pattern.sub(plain, text)
    return regex.sub(r"[^\S\n]+", " ", text)


def strip_ornaments(text: str) -> str:
    return _ORNAMENT.sub("", text)


def with_commas(text: str) -> str:
    """Round brackets would be read as a caption. The pauses that they mark become commas."""
    text = _OPENS_ASIDE.sub(lambda found: "，" if found[2] == "（" else f",{found[1] or ' '}", text)
    text = _CLOSES_ASIDE.sub(lambda found: "，" if found[1] == "）" else ",", text)
    return regex.sub(rf"[(（] *|(?:,(?=[)）][{_CLAUSE_MARKS}]))? *[)）]", "", text)


def join_split_words(text: str, hypothesis: Sequence[Token]) -> str:
    """Gives "considered" but "self-made", as the rest of the text or else the ASR spells them."""
    if not _SPLIT_WORD.search(text):
        return text.replace(JOINT, "")
    in_text = {word.casefold() for word in regex.findall(r"\p{L}+(?:-\p{L}+)?", text)}
    recognised = [spoken_form(word) for token in hypothesis for word in regex.split(r"\p{Pd}", token.text)]
    words, neighbours = set(recognised), set(pairwise(recognised))

    def mend(found: regex.Match[str]) -> str:
        left, hyphen, gap, inner_hyphen, right = found.groups()
        parts = spoken_form(left), spoken_form(right)
        is_one_word = "".join(parts) in words or f"{left}{right}".casefold() in in_text
        if not hyphen and not inner_hyphen:
            return left if is_one_word else left + space_between(left, right)
        if f"{left}-{right}".casefold() in in_text:
            return f"{left}-"
        if is_one_word:
            return left
        # On one line, a space after a hyphen may be meant: "Ein- und Ausgang", "I wa- I was".
        if _CONJUNCTION.fullmatch(right) or (gap == " " and parts[1] in words):
            return f"{left}-{gap or ' '}"
        return f"{left}-" if parts in neighbours or (right[0].isupper() and not left.isupper()) else left

    return _SPLIT_WORD.sub(mend, text).replace(JOINT, "")
