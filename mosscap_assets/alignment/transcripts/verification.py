"""Asks the model who is right where a transcript (the reference) and the ASR (the hypothesis) differ.

Spelling cannot tell a misheard word from a wrong one, but the model's likelihood ratio can. The margins
are in nats, and benchmarks/quality/transcript.py measures a change.
"""

from collections.abc import Sequence
from enum import IntEnum

import regex
from rapidfuzz.distance import LCSseq, Levenshtein

from mosscap_assets.alignment.tokens import (
    Token,
    is_filler,
    is_pause,
    is_unsure,
    join,
    letters,
    mean_confidence,
    spoken_form,
)
from mosscap_assets.alignment.transcripts.matching import MatchBlock
from mosscap_assets.alignment.transcripts.parsing import ParsedTranscript
from mosscap_assets.alignment.transcripts.rescoring import ScoreTexts, likelihood_ratios
from mosscap_assets.alignment.transcripts.unspoken import is_set_apart
from mosscap_assets.alignment.transcripts.word_errors import SPELLING_DISTANCE, compare
from mosscap_resources.inference.client import Job


class Verdict(IntEnum):
    """On the reference's side of a block."""

    CONFIRMED = -1
    """The model prefers it to its own first guess, so the difference counts as no error."""
    ACCEPTED = 0
    DOUBTFUL = 1
    REFUTED = 2


_INSERTION_MARGIN, _FINAL_INSERTION_MARGIN = 4.0, 7.0
"""Where speech stops dead, Parakeet completes the phrase with some confidence."""
_DELETION_MARGIN = 9.0
_SUBSTITUTION_MARGIN, _MARGIN_PER_SHARED_LETTER = 7.5, 0.8
"""The model is also sure of its own spelling of a name or a rare word."""
_LETTERS_OF_A_SHORT_WORD, _SURE_OF_AN_EDGE = 3, 0.6
_SPACING_MARGIN = 7.0
_LEEWAY_PER_DOUBT, _LEEWAY_PER_MISSPELLING = 3.0, 0.4
_REFUTED_MARGINS = 1.7
_NEARBY_BLOCKS = 10
_MOST_WORDS, _LONGEST_S = 12, 10.0
_MOST_GUESSED_WORDS, _LONGEST_GUESS_S = 2, 0.55


def verify(
    blocks: Sequence[MatchBlock],
    parsed: ParsedTranscript,
    hypothesis: Sequence[Token],
    language: str,
    score: ScoreTexts,
) -> Job[list[Verdict]]:
    """A verdict for each block."""
    reference = parsed.tokens
    verdicts = [_without_the_model(block, parsed, hypothesis, language) for block in blocks]
    asked = [at for at, verdict in enumerate(verdicts) if verdict is None]
    ratios = yield from likelihood_ratios([blocks[at] for at in asked], reference, hypothesis, score)
    for at, ratio in zip(asked, ratios, strict=True):
        margin = _margin(blocks[at], reference, hypothesis) * _leeway(at, blocks, reference, hypothesis)
        verdicts[at] = Verdict((ratio > margin) + (ratio > _REFUTED_MARGINS * margin) - (ratio < 0))
    return [
        max(
            verdict or Verdict.ACCEPTED,
            Verdict.DOUBTFUL if _may_be_cut_off(block, reference, hypothesis) else Verdict.CONFIRMED,
        )
        for block, verdict in zip(blocks, verdicts, strict=True)
    ]


def is_respaced(block: MatchBlock, reference: Sequence[Token], hypothesis: Sequence[Token]) -> bool:
    """Whether both sides have the same letters, but in other words."""
    ref, hyp = (
        [form for word in regex.split(r"[\s\p{Pd}/]|(?<=\.)", join(side)) if (form := spoken_form(word))]
        for side in (reference[block.ref], hypothesis[block.hyp])
    )
    return ref != hyp and "".join(ref) == "".join(hyp)


def _without_the_model(
    block: MatchBlock, parsed: ParsedTranscript, hypothesis: Sequence[Token], language: str
) -> Verdict | None:
    ref, hyp = parsed.tokens[block.ref], hypothesis[block.hyp]
    if len(ref) > _MOST_WORDS or (hyp and hyp[-1].end_s - hyp[0].start_s > _LONGEST_S):
        return Verdict.REFUTED
    if not hyp:
        return Verdict.REFUTED if is_set_apart(block.ref, parsed) else None
    if not ref:
        return None if _may_be_guessed(block.hyp, hypothesis) else Verdict.REFUTED
    errors = compare(ref, hyp, language)
    if errors.too_far:
        return Verdict.REFUTED
    is_settled = errors.same_words and not (
        len(ref) != len(hyp) and is_respaced(block, parsed.tokens, hypothesis)
    )
    return Verdict.ACCEPTED if is_settled else None


def _may_be_guessed(words: slice, hypothesis: Sequence[Token]) -> bool:
    """A guess takes little time. The model often omits fillers and repeats, so it is no judge of those."""
    hyp = hypothesis[words]
    beside = [*hypothesis[max(0, words.start - 1) : words.start], *hypothesis[words.stop : words.stop + 1]]
    repeated = {spoken_form(token.text) for token in beside}
    return (
        len(hyp) <= _MOST_GUESSED_WORDS
        and hyp[-1].end_s - hyp[0].start_s <= _LONGEST_GUESS_S
        and all(
            token.text and not is_filler(token) and spoken_form(token.text) not in repeated for token in hyp
        )
    )


def _may_be_cut_off(block: MatchBlock, reference: Sequence[Token], hypothesis: Sequence[Token]) -> bool:
    """The model learnt from clips that had lost their first or last word, and finds any word likely there.

    So at either end a word must have been heard, and a short one heard surely. That is too much to ask of a
    Chinese character, which has many homophones.
    """
    ref, hyp = reference[block.ref], hypothesis[block.hyp]
    if not ref or (block.hyp.start > 0 and block.hyp.stop < len(hypothesis)):
        return False
    is_short = letters(form := spoken_form(join(ref))) == len(form) <= _LETTERS_OF_A_SHORT_WORD
    return not hyp or (is_short and is_unsure(hyp, _SURE_OF_AN_EDGE))


def _margin(block: MatchBlock, reference: Sequence[Token], hypothesis: Sequence[Token]) -> float:
    """The likelihood ratio up to which the reference is accepted."""
    ref, hyp, stop = *_forms(block, reference, hypothesis), block.hyp.stop
    if ref == hyp:
        return _SPACING_MARGIN
    if not ref:
        at_end = stop == len(hypothesis) or is_pause(hypothesis[stop - 1], hypothesis[stop])
        return _FINAL_INSERTION_MARGIN if at_end else _INSERTION_MARGIN
    if not hyp:
        return _DELETION_MARGIN
    shared_letters = letters(ref) * LCSseq.similarity(ref, hyp) / len(ref)
    return _SUBSTITUTION_MARGIN + _MARGIN_PER_SHARED_LETTER * shared_letters


def _leeway(
    index: int, blocks: Sequence[MatchBlock], reference: Sequence[Token], hypothesis: Sequence[Token]
) -> float:
    """Where the ASR is unsure of the words nearby, or misspells them, its opinion counts for less."""
    nearby = blocks[max(0, index - _NEARBY_BLOCKS) : index + 1 + _NEARBY_BLOCKS]
    others = (_forms(block, reference, hypothesis) for block in nearby if block is not blocks[index])
    misspelt = sum(0 < Levenshtein.normalized_distance(*forms) <= SPELLING_DISTANCE for forms in others)
    confidence = mean_confidence(hypothesis[nearby[0].hyp.start : nearby[-1].hyp.stop])
    return 1 + _LEEWAY_PER_DOUBT * (1 - (confidence or 1)) + _LEEWAY_PER_MISSPELLING * misspelt


def _forms(block: MatchBlock, reference: Sequence[Token], hypothesis: Sequence[Token]) -> tuple[str, str]:
    return spoken_form(join(reference[block.ref])), spoken_form(join(hypothesis[block.hyp]))
