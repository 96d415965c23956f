"""Where sentences end: by the punctuation first, then by silences, voices and length."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import pysbd
import regex
from pysbd.languages import LANGUAGE_CODES

from mosscap_assets.alignment.settings import LONGEST_SPEECH_S, AlignmentSettings
from mosscap_assets.alignment.timing.level_profile import LevelProfile
from mosscap_assets.alignment.tokens import Token, ends_clause, gap_s, has_full_stop, is_pause, split_where
from mosscap_resources.records import Span
from mosscap_resources.rejections import RejectionReason

_INITIAL = regex.compile(r"\W*\p{LC}\.")
_ORDINAL = regex.compile(r"\W*(\d{1,2}\.)+")
# Titles that pysbd takes for a sentence's end, or whose language it lacks.
_TITLE = regex.compile(r"\W*(Sra?|Srta|Dra?|Prof|Mme|Mlle|Sig|Dott|Dhr|Mevr|Hr|Fr|Ing|Mgr)\.")
_STARTS_LOWER = regex.compile(r"\W*\p{Ll}")
_STARTS_UPPER = regex.compile(r"\W*\p{Lu}")
_WRITES_ORDINALS_WITH_A_DOT = {
    "cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr",
}  # fmt: skip


def mark_sentence_ends(tokens: Sequence[Token], language: str) -> None:
    cased = any(token.text != token.text.lower() for token in tokens)
    for index, token in enumerate(tokens):
        if not has_full_stop(token):
            continue
        following = tokens[index + 1].text if index + 1 < len(tokens) else ""
        if not following:
            token.ends_sentence = True
        elif not (cased and _STARTS_LOWER.match(following)):
            token.ends_sentence = not _is_abbreviation(token.text, following, language)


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
    # A segmenter remembers its last text, so threads cannot share one.
    segmenter = pysbd.Segmenter(language if language in LANGUAGE_CODES else "en")
    return len(segmenter.segment(f"so {bare} {after} so")) == 1


def split_sentences(
    tokens: Sequence[Token], profile: LevelProfile, settings: AlignmentSettings
) -> list[list[Token]]:
    # A scream or a sob that runs into a sentence gets a row of its own, where it may still be recognised.
    for before, sound, word in zip([None, *tokens], tokens, tokens[1:], strict=False):
        if not sound.text and (before is None or before.ends_sentence) and _STARTS_UPPER.match(word.text):
            sound.ends_sentence = True

    def ends_here(left: Token, right: Token) -> bool:
        return (
            left.ends_sentence
            or left.speaker != right.speaker
            or gap_s(left, right) >= settings.split_silence_s
            or profile.disturbance(Span(left.end_s, right.start_s)) is not None
            or RejectionReason.NOT_SPOKEN in (left.rejected, right.rejected)
        )

    # Sentences that run into each other must share a clip, so a long run of them is split like one sentence.
    runs = split_where(tokens, lambda left, right: gap_s(left, right) > 0 and ends_here(left, right))
    return [
        piece
        for run in runs
        for stretch in _split_to_length(run, LONGEST_SPEECH_S)
        for part in _isolate_unusable(stretch)
        for sentence in split_where(part, ends_here)
        for piece in _split_to_length(sentence, settings.max_sentence_s)
    ]


def _isolate_unusable(run: Sequence[Token]) -> Iterator[list[Token]]:
    """Splits off the words around a rejected word or an interruption, as far as the nearest pauses."""

    def is_unusable(phrase: list[Token]) -> bool:
        return any(token.rejected or token.speaker != phrase[0].speaker for token in phrase)

    for _, group in groupby(split_where(run, is_pause), is_unusable):
        yield [token for phrase in group for token in phrase]


def _split_to_length(sentence: list[Token], longest_s: float) -> Iterator[list[Token]]:
    first = 0
    while first + 1 < len(sentence) and sentence[-1].end_s - sentence[first].start_s > longest_s:
        stop = first + 2
        while stop < len(sentence) and sentence[stop - 1].end_s - sentence[first].start_s <= longest_s:
            stop += 1
        span = Span(sentence[first].start_s, sentence[-1].end_s)
        scores = [_split_score(left, right, span) for left, right in pairwise(sentence[first:stop])]
        cut = first + 1 + scores.index(max(scores))
        yield sentence[first:cut]
        first = cut
    yield sentence[first:]


def _split_score(left: Token, right: Token, sentence: Span) -> float:
    """Long pauses and commas make good places to split, unless they leave a scrap."""
    shorter_part_s = min(left.end_s - sentence.start_s, sentence.end_s - right.start_s)
    gap = gap_s(left, right)
    score = gap + (0.15 if gap and ends_clause(left) else 0.0) + (0.02 if left.ends_sentence else 0.001)
    return score * min(1.0, shorter_part_s / 4)
