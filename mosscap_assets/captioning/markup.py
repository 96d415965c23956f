"""The limits of a row's markup, and making users' words safe to stand beside it."""

import re

MAX_PHRASES = 5
FRAMES_PER_SECOND = 12.5
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

_WORD = re.compile(r"[^\W_]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff]")
_TEMPLATE_MARKS = r"\$*\{|\}|<\||\|>|<(?=/?user_inst)/?|(?<=user_inst)>"
_INSTRUCTION_MARKS = re.compile(f"(?:{_TEMPLATE_MARKS})+")
_TEXT_MARKS = re.compile(rf"(?:{_TEMPLATE_MARKS}|[()\[\]])+")
_SUSPECT = re.compile(r'[()\[\]{}<>"]')
_SPACED_LETTER = re.compile(f"[^\\W{UNSPACED}]")
_OPENING_QUOTE = re.compile(r'(?:^|(?<=[\s—–：]))"')


def split_phrases(caption: str) -> list[str]:
    """The phrases of a caption in either style."""
    parts = caption.removesuffix(".").replace(". ", ",").split(",") if caption else []
    return [part.strip() for part in parts]


def sanitize_text(words: str) -> str:
    """A transcript that cannot be read as markup: the brackets go and the words in them stay."""
    words = _without(_TEXT_MARKS, words)
    return _OPENING_QUOTE.sub("“", words).replace('"', "”") if '"' in words else words


def sanitize_instruction(words: str) -> str:
    """A scene or persona as written, less what would break the trainer's template."""
    return _without(_INSTRUCTION_MARKS, words)


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def _without(marks: re.Pattern[str], words: str) -> str:
    if not words.isprintable():
        words = _CONTROL.sub("", words)
    # Removing one mark can bring the halves of another together.
    removed = _SUSPECT.search(words) is not None
    while removed:
        words, count = marks.subn(_gap, words)
        removed = count > 0
    return " ".join(words.split())


def _gap(mark: re.Match[str]) -> str:
    """A space where two words would otherwise run together."""
    before, after = mark.string[: mark.start()][-1:], mark.string[mark.end() :][:1]
    ends_word = _SPACED_LETTER.match(before) or before in (".", ",", "!", "?", ":", ";")
    return " " if ends_word and _SPACED_LETTER.match(after) else ""
