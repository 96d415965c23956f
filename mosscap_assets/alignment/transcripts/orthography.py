"""Gives a transcript (the reference) the ASR's case, punctuation and spaces, where it lacks its own."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from mosscap_assets.alignment.tokens import Token, closing_marks, ends_clause, join, spoken_form, with_marks
from mosscap_assets.alignment.transcripts.matching import MatchBlock

_LETTER = regex.compile(r"\p{L}")


def restore_orthography(
    blocks: Sequence[MatchBlock],
    reference: Sequence[Token],
    hypothesis: Sequence[Token],
    *,
    has_mark_tags: bool,
) -> None:
    """`blocks` are those whose reference words stay."""
    words = [token for block in blocks for token in reference[block.ref]]
    is_punctuated = any(ends_clause(word) and (word.ends_sentence or word.text[-1] != ".") for word in words)
    text = join(words)
    # One sentence in lower case that has its own marks may be the rest of a longer one.
    is_fragment = is_punctuated and not has_mark_tags and not any(word.ends_sentence for word in words[:-1])
    is_cased = not (text.isupper() or text.islower()) or (text.islower() and is_fragment)
    if is_cased and is_punctuated:
        return
    for block in blocks:
        ref, hyp = reference[block.ref], hypothesis[block.hyp]
        if not is_cased:
            _copy_case(ref, hyp)
        if not is_punctuated:
            for word, heard in zip(ref[::-1], hyp[::-1] if len(ref) == len(hyp) else hyp[-1:], strict=False):
                if marks := closing_marks(heard.text):
                    word.text = with_marks(word, marks).text
                word.ends_sentence |= heard.ends_sentence
    for before, word in pairwise(words):
        if before.ends_sentence and ends_clause(before):
            word.text = _capitalised(word.text)


def respace(ref: Sequence[Token], hyp: Sequence[Token]) -> None:
    """Puts the spaces where the hypothesis, which has the same letters, has them."""
    starts, count = set(), 0
    for token in hyp:
        starts.add(count)
        count += len(spoken_form(token.text))
    count = 0
    for token in ref:
        if count and count not in starts:
            token.space = ""
        text = ""
        for character in token.text:
            size = len(spoken_form(character))
            text += " " * bool(size and count in starts and text[-1:].isalnum()) + character
            count += size
        token.text = text


def _copy_case(ref: Sequence[Token], hyp: Sequence[Token]) -> None:
    """Letter by letter where the words agree, and else for the first letter."""
    heard = _LETTER.findall(join(hyp))
    agree = len(heard) == len(_LETTER.findall(join(ref)))
    cases = iter(heard if agree else heard[:1])
    for token in ref:
        token.text = _LETTER.sub(
            lambda letter: letter[0].upper() if next(cases, "").isupper() else letter[0], token.text.lower()
        )


def _capitalised(text: str) -> str:
    return _LETTER.sub(lambda letter: letter[0].upper(), text, count=1)
