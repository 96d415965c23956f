"""Which tokens end a sentence, judged by the text alone."""

from collections.abc import Sequence
from functools import cache

import pysbd
import regex
from pysbd.languages import LANGUAGE_CODES

from mosscap_assets.alignment.tokens import Token

_CLOSERS = r"[\p{Pe}\p{Pi}\p{Pf}\"'\s]*$"
_FULL_STOP = regex.compile(rf"[\p{{Sentence_Terminal}}…]{_CLOSERS}")
_CLAUSE_MARK = regex.compile(rf"[\p{{Terminal_Punctuation}}—–]{_CLOSERS}")
_INITIAL = regex.compile(r"\W*\p{LC}\.")
_ORDINAL = regex.compile(r"\W*(\d{1,2}\.)+")
# Titles that pysbd takes for a sentence's end, or whose language it lacks.
_TITLE = regex.compile(r"\W*(Sra?|Srta|Dra?|Prof|Mme|Mlle|Sig|Dott|Dhr|Mevr|Hr|Fr|Ing|Mgr)\.")
_STARTS_LOWER = regex.compile(r"\W*\p{Ll}")
_WRITES_ORDINALS_WITH_A_DOT = {
    "cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr",
}  # fmt: skip


def mark_sentence_ends(tokens: Sequence[Token], language: str) -> None:
    cased = any(token.text != token.text.lower() for token in tokens)
    for index, token in enumerate(tokens):
        if not _FULL_STOP.search(token.text):
            continue
        following = tokens[index + 1].text if index + 1 < len(tokens) else ""
        if not following:
            token.ends_sentence = True
        elif not (cased and _STARTS_LOWER.match(following)):
            token.ends_sentence = not _is_abbreviation(token.text, following, language)


def ends_clause(token: Token) -> bool:
    return bool(_CLAUSE_MARK.search(token.text))


def _is_abbreviation(word: str, following: str, language: str) -> bool:
    if not word.endswith("."):
        return False
    if _TITLE.fullmatch(word) or (_INITIAL.fullmatch(word) and word != "I."):
        return True
    if _ORDINAL.fullmatch(word):
        return language in _WRITES_ORDINALS_WITH_A_DOT
    # One dot at a time: on whole texts pysbd is quadratic, and never splits inside quotation marks.
    bare = regex.sub(r"^\W+", "", word)[-40:]
    after = regex.sub(r"\W", "", following)[:40]
    return len(_segmenter(language).segment(f"so {bare} {after} so")) == 1


@cache
def _segmenter(language: str) -> pysbd.Segmenter:
    return pysbd.Segmenter(language if language in LANGUAGE_CODES else "en")
