"""Puts in the sentence ends and capitals that the ASR left out, as it often does in acted speech."""

from collections.abc import Sequence

from mosscap_assets.alignment.tokens import (
    Token,
    ends_clause,
    gap_s,
    has_full_stop,
    is_filler,
    is_pause,
    join,
    with_marks,
)
from mosscap_assets.alignment.transcripts.rescoring import ScoreTexts
from mosscap_resources.inference.client import Job
from mosscap_resources.records import Span

_PAUSE_BEFORE_CAPITAL_S = 0.25
_BEFORE_S, _AFTER_S, _PAD_S, _MOST_WORDS = 4.0, 2.0, 0.2, 30
# In nats: how much less likely than the ASR's own text a stop may be.
_CAPITAL_MARGIN, _END_MARGIN = 5.0, 2.5
_GUESSED_WORD_MARGIN, _FULL_MARGIN_CONFIDENCE = 2.5, 0.6
"""How much likelier the sentence must be without its last word, and in proportion less for an unsure one.
Parakeet ends a quotation with "said"."""
_STOPS = (".", "?", "!", "...")
_FULL_WIDTH_STOPS = dict.fromkeys(("zh", "yue", "ja"), ("。", "？", "！", "……"))


def restore_punctuation(tokens: Sequence[Token], language: str, score: ScoreTexts) -> Job[list[Token]]:
    """The model chooses each stop. Speech that breaks off ends in an ellipsis."""
    words = [token for token in tokens if token.text]
    if language not in _FULL_WIDTH_STOPS and join(words).lower() == join(words).upper():
        return list(tokens)  # Other scripts have stops of their own, or none.
    *stops, ellipsis = _FULL_WIDTH_STOPS.get(language, _STOPS)
    places = [at for at in range(len(words)) if _lacks_a_stop(words, at)]
    scores = yield from score([_query(words, at, stops) for at in places])
    guess = None
    for at, (own, *others) in zip(places, scores, strict=True):
        word, is_last = words[at], at + 1 == len(words)
        with_word, without = others[: len(stops)], others[len(stops) :]
        margin = _GUESSED_WORD_MARGIN * min((word.confidence or 1) / _FULL_MARGIN_CONFIDENCE, 1)
        if without and max(without) > max(with_word) + margin:
            guess, word, with_word = word, words[at - 1], without
            word.end_s = guess.end_s
        if max(with_word) > own - (_END_MARGIN if is_last else _CAPITAL_MARGIN):
            word.text = with_marks(word, stops[with_word.index(max(with_word))]).text
        elif is_last:
            word.text = with_marks(word, ellipsis).text
    if words and words[0].text.islower():
        words[0].text = words[0].text[0].upper() + words[0].text[1:]
    return [token for token in tokens if token is not guess]


def _lacks_a_stop(words: Sequence[Token], at: int) -> bool:
    """At the end, or where a capital follows a pause."""
    word = words[at]
    if has_full_stop(word) or word.rejected:
        return False
    return at + 1 == len(words) or (
        words[at + 1].text[0].isupper()
        and gap_s(word, words[at + 1]) >= _PAUSE_BEFORE_CAPITAL_S
        and not ends_clause(word)
    )


def _query(words: Sequence[Token], at: int, stops: Sequence[str]) -> tuple[Span, list[str]]:
    """The text as it is; with each stop; and at the end, with each stop in place of the last word."""
    word = words[at]
    before = [w for w in words[max(0, at - _MOST_WORDS) : at] if w.start_s >= word.start_s - _BEFORE_S]
    after = [w for w in words[at + 1 : at + _MOST_WORDS] if w.start_s <= word.end_s + _AFTER_S]
    texts = [[*before, word, *after], *([*before, with_marks(word, stop), *after] for stop in stops)]
    if before and at + 1 == len(words) and not (is_filler(word) or is_pause(before[-1], word)):
        texts += [[*before[:-1], with_marks(before[-1], stop)] for stop in stops]
    return Span(max(0.0, texts[0][0].start_s - _PAD_S), texts[0][-1].end_s + _PAD_S), [*map(join, texts)]
