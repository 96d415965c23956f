"""Text as a list of tokens: words, or single characters in scripts written without spaces."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from mosscap_resources.records import Span, Word
from mosscap_resources.rejections import RejectionReason

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_UNSPACED_LETTER = regex.compile(f"[{_UNSPACED}]")
_TAKES_NO_SPACE = regex.compile(f"[{_UNSPACED}\u3000-\u303f\uff01-\uff65]")
_IN_A_WORD = rf"[^\s{_UNSPACED}\u3001-\u303f，？！；：]"
_AFTER_A_DASH = r"(?<=\w\p{P}?(?:—|--))\p{L}"
_PIECE = regex.compile(
    rf"(\s*)([{_UNSPACED}]\p{{M}}*|[\u3001-\u303f，？！；：]|{_IN_A_WORD}(?:(?!{_AFTER_A_DASH}){_IN_A_WORD})*)"
)
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}¿¡\p{Sc}]+")
_NOT_SPOKEN = regex.compile(r"[^\p{L}\p{N}\p{M}]|[\u0300-\u036f]")
_LETTERS_IN_A_CHARACTER = 2.5
_CLOSERS = r"[\p{Pe}\p{Pi}\p{Pf}\"'\s]*$"
_FULL_STOP = regex.compile(rf"[\p{{Sentence_Terminal}}…]{_CLOSERS}")
_CLAUSE_MARK = regex.compile(rf"[\p{{Terminal_Punctuation}}—–]{_CLOSERS}")
_CLOSING_MARKS = regex.compile(rf"[\p{{Terminal_Punctuation}}…—–]+{_CLOSERS}")
_FILLER = regex.compile(r"[uae]+h+m*|u+m+|erm?|euh|h?m+")
_PAUSE_S = 0.15
SEVERAL_LETTERS = 7


@dataclass(slots=True)
class Token:
    """A word with its punctuation. Speech that has no words is a token with no text."""

    text: str
    start_s: float = 0.0
    end_s: float = 0.0
    space: str = " "
    """What goes between this and the token before."""
    confidence: float | None = None
    speaker: str | None = None
    ends_sentence: bool = False
    burst: str | None = None
    errors: float | None = None
    """How many of its supplied words the ASR heard otherwise. None for the ASR's own text."""
    rejected: RejectionReason | None = None
    left_out: str = ""
    """What the transcript has beside this word that nobody said."""

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2


def tokenize(text: str) -> list[Token]:
    """Split so that `join` gives the text back, with each run of white space as one space."""
    tokens: list[Token] = []
    waiting: Token | None = None
    for spaces, piece in _PIECE.findall(text):
        token = Token(piece, space=" " if spaces else "")
        if waiting:
            token, waiting = Token(waiting.text + token.space + piece, space=waiting.space), None
        if spoken_form(piece):
            tokens.append(token)
        elif not tokens or _OPENING.fullmatch(token.text):
            waiting = token
        else:
            tokens[-1].text += token.space + token.text
    if waiting and tokens:
        tokens[-1].text += waiting.space + waiting.text
    return tokens


def from_words(words: Iterable[Word]) -> list[Token]:
    """A word of several tokens shares its time out evenly."""
    tokens: list[Token] = []
    opening = ""
    for word in words:
        pieces = tokenize(opening + word.text)
        if not pieces:
            if tokens and not _OPENING.fullmatch(word.text.strip()):
                tokens[-1].text += word.text.strip()
            else:
                opening += word.text.strip()
            continue
        opening = ""
        start_s = word.start_s or 0.0
        step_s = max(0.0, (word.end_s or 0.0) - start_s) / len(pieces)
        pieces[0].space = space_between(tokens[-1].text if tokens else "", pieces[0].text)
        for index, piece in enumerate(pieces):
            piece.start_s, piece.end_s = start_s + index * step_s, start_s + (index + 1) * step_s
            piece.confidence, piece.speaker = word.confidence, word.speaker
        tokens += pieces
    return tokens


def space_between(left: str, right: str) -> str:
    return "" if _TAKES_NO_SPACE.search(left[-1:] + right[:1]) else " "


def join(tokens: Iterable[Token]) -> str:
    return "".join(token.space + token.text for token in tokens if token.text).strip()


def spoken_form(text: str) -> str:
    """What is left to compare once case, accents and punctuation are gone."""
    return unicodedata.normalize("NFC", _NOT_SPOKEN.sub("", unicodedata.normalize("NFKD", text.casefold())))


def spoken_forms(tokens: Iterable[Token]) -> list[str]:
    return [spoken_form(token.text) for token in tokens]


def letters(form: str) -> float:
    """The length of a spoken form, on one scale for all scripts."""
    return len(form) + (_LETTERS_IN_A_CHARACTER - 1) * len(_UNSPACED_LETTER.findall(form))


def letters_in(tokens: Iterable[Token]) -> float:
    return letters(spoken_form(join(tokens)))


def mean_confidence(tokens: Sequence[Token]) -> float | None:
    known = [token.confidence for token in tokens if token.confidence is not None]
    return sum(known) / len(known) if known else None


def is_unsure(tokens: Sequence[Token], least: float) -> bool:
    """Whether the mean confidence is below `least`. Tokens that have no confidence are not unsure."""
    confidence = mean_confidence(tokens)
    return confidence is not None and confidence < least


def has_full_stop(token: Token) -> bool:
    return bool(_FULL_STOP.search(token.text))


def ends_clause(token: Token) -> bool:
    return bool(_CLAUSE_MARK.search(token.text))


def closing_marks(text: str) -> str:
    return text[len(_CLOSING_MARKS.sub("", text)) :]


def with_marks(token: Token, marks: str) -> Token:
    """With these in place of its own closing punctuation."""
    return replace(token, text=_CLOSING_MARKS.sub("", token.text) + marks)


def is_filler(token: Token) -> bool:
    return bool(_FILLER.fullmatch(spoken_form(token.text)))


def split_where(tokens: Sequence[Token], parts: Callable[[Token, Token], bool]) -> list[list[Token]]:
    groups = [[token] for token in tokens[:1]]
    for left, right in pairwise(tokens):
        if parts(left, right):
            groups.append([])
        groups[-1].append(right)
    return groups


def gap_s(left: Token, right: Token) -> float:
    return round(right.start_s - left.end_s, 3)


def is_pause(left: Token, right: Token) -> bool:
    """Longer than the silence inside a stop consonant."""
    return gap_s(left, right) >= _PAUSE_S
