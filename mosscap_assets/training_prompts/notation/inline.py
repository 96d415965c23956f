"""The markup of a row's `text`: its writer and its parser.

text     = [ duration ] unit { sep unit }
unit     = [ duration ] [ caption ] [ burst ] words
caption  = "(" phrase { "," phrase } ")"
burst    = "(" burst-note ")"
sep      = " " | "[pause " seconds "s]"
duration = "${token:" integer "}"
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mosscap_assets.captioning.markup import MAX_PHRASES, UNSPACED, has_words, split_phrases


class GrammarError(ValueError):
    pass


class Unit(NamedTuple):
    """A sentence, or its words up to a pause. Unquoted sentences with no markup between parse as one unit."""

    words: str
    caption: str | None = None
    """What stands between the brackets."""
    burst: str | None = None
    tokens: int | None = None
    pause_after_s: float | None = None
    quoted: bool = False


class ParsedText(NamedTuple):
    units: list[Unit]
    tokens: int | None = None
    """The whole clip's duration. A leading marker counts as this when no later unit has one."""


_WIDE_PUNCTUATION = "\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f"
_TIGHT_JOINT = re.compile(f"[{_WIDE_PUNCTUATION}].|.[{_WIDE_PUNCTUATION}]|[{UNSPACED}”…][{UNSPACED}]")


def write(units: Iterable[Unit], tokens: int | None = None) -> str:
    """The text for units whose words have been through `sanitize_text`."""
    text = f"${{token:{tokens}}}" if tokens else ""
    after_words = False
    for words, caption, burst, frames, pause_after_s, quoted in units:
        piece = f'"{words}"' if quoted else words
        if caption:
            piece = f"({caption})({burst}) {piece}" if burst else f"({caption}) {piece}"
        elif burst:
            piece = f"({burst}) {piece}"
        if frames:
            piece = f"${{token:{frames}}} {piece}"
        if after_words and piece is words:
            text = _joined(text, words)
        else:
            text = f"{text} {piece}" if text else piece
        if pause_after_s:
            text = f"{text} [pause {pause_after_s:.1f}s]"
        after_words = not (quoted or pause_after_s)
    return text


def _joined(left: str, right: str) -> str:
    """Chinese and Japanese have no spaces between sentences."""
    joint = left[-1:] + right[:1]
    is_tight = not left or (not joint.isascii() and _TIGHT_JOINT.match(joint))
    return left + right if is_tight else f"{left} {right}"


_UNIT = re.compile(
    r"""
    (?: \$\{token:([1-9][0-9]{0,8})\} \s* )?
    (?: \( ([^()\[\]{}"\n]*) \) \s* )?
    (?: \( ([^()\[\]{}"\n]*) \) \s* )?
    (?: "([^()\[\]{}"]*)" (?= \s* (?: [(\["] | \$\{ | \Z )) | ((?: [^()\[\]{}$]++ | \$(?!\{) )*+) ) \s*
    (?: \[pause\ ([0-9]+\.[0-9])s\] \s* )?
    """,
    re.VERBOSE,
)
_CLIP_DURATION = re.compile(r"\$\{token:([1-9][0-9]{0,8})\}\s*")


def parse(text: str) -> ParsedText:
    """Raises GrammarError. A burst note with no caption before it is returned as a caption."""
    text = text.strip()
    position, clip_tokens = 0, None
    leading = _CLIP_DURATION.match(text)
    if leading and (text.startswith("${", leading.end()) or text.count("${") == 1):
        position, clip_tokens = leading.end(), int(leading[1])
    units: list[Unit] = []
    while not units or position < len(text):
        match = _UNIT.match(text, position)
        assert match, "every part of the pattern is optional"
        frames, caption, burst, in_quotes, plain, pause = match.groups()
        words = (plain if in_quotes is None else in_quotes).strip()
        if not has_words(words):
            raise GrammarError(_why_no_words(text, match.end(4 if plain is None else 5)))
        if plain and plain.count('"') % 2:
            raise GrammarError(f"an unclosed quote, or markup inside quotes, near {words[:30]!r}")
        _check_brackets(caption, burst)
        if pause is not None and not float(pause):
            raise GrammarError("a pause of no length")
        pause_s = float(pause) if pause else None
        units.append(Unit(words, caption, burst, int(frames) if frames else None, pause_s, plain is None))
        position = match.end()
    if units[-1].pause_after_s:
        raise GrammarError("a pause with no words after it")
    return ParsedText(units, clip_tokens)


def _check_brackets(caption: str | None, burst: str | None) -> None:
    if caption is not None:
        phrases = split_phrases(caption)
        if not phrases or not all(phrases):
            raise GrammarError(f"an empty phrase in the caption ({caption})")
        if len(phrases) > MAX_PHRASES:
            raise GrammarError(f"the caption ({caption}) has {len(phrases)} phrases; {MAX_PHRASES} at most")
    if burst is not None and ("," in burst or not burst.strip()):
        raise GrammarError(f"the second bracket ({burst}) must be one burst note")


def _why_no_words(text: str, position: int) -> str:
    rest = text[position:]
    near = repr(rest[:30])
    if re.match(r"\[pause [0-9]+\.[0-9]s\]", rest):
        return f"a pause with no words before it, at {near}"
    if rest.startswith("["):
        return f"a square bracket that is not a pause such as [pause 0.8s], at {near}"
    if re.match(r"\([^()\[\]{}\"\n]*\)", rest):
        return f"more brackets than one caption and one burst before a sentence, at {near}"
    if rest.startswith(("${", "{")):
        return f"a misplaced duration, or one that is not like ${{token:42}}, at {near}"
    if rest[:1] in ("(", ")", "]", "}"):
        return f"an unbalanced or nested bracket, at {near}"
    return "markup or punctuation with no words to speak" if text else "no words"
