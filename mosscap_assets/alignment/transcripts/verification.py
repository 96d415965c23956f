"""Asks the model who is right where a transcript (the reference) and the ASR (the hypothesis) differ.

Spelling cannot tell a misheard word from a wrong one, but the model's likelihood ratio can. The margins
are in nats, and benchmarks/quality/transcript.py measures a change.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby

import regex
from rapidfuzz.distance import LCSseq, Levenshtein

from mosscap_assets.alignment.tokens import (
    Token,
    is_filler,
    is_pause,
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

    ACCEPTED = 0
    DOUBTFUL = 1
    REFUTED = 2


_INSERTION_MARGIN, _FINAL_INSERTION_MARGIN = 4.0, 7.0
"""Where speech stops dead, Parakeet completes the phrase with some confidence."""
_DELETION_MARGIN = 9.0
_SUBSTITUTION_MARGIN, _MARGIN_PER_SHARED_LETTER = 7.5, 0.8
"""The model is also sure of its own spelling of a name or a rare word."""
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
    """A verdict for each block. Neighbours that are both in dispute are scored as one."""
    verdicts = [_without_the_model(block, parsed, hypothesis, language) for block in blocks]

    def dispute_of(index: int) -> bool | None:
        """Spacing is a dispute of its own, since it never costs a sentence."""
        return None if verdicts[index] is not None else is_respaced(blocks[index], parsed.tokens, hypothesis)

    runs = [list(run) for kind, run in groupby(range(len(blocks)), dispute_of) if kind is not None]
    disputes = {run[0]: _joined(blocks[run[0]], blocks[run[-1]]) for run in runs}
    asked = {at: block for at, block in disputes.items() if _is_short(block, hypothesis)}
    found = yield from likelihood_ratios(list(asked.values()), parsed.tokens, hypothesis, score)
    ratios = dict(zip(asked, found, strict=True))
    for run in runs:
        margin = _margin([blocks[at] for at in run], parsed.tokens, hypothesis)
        margins = ratios.get(run[0], math.inf) / margin / _leeway(run, blocks, parsed.tokens, hypothesis)
        # Of several blocks, it is unknown which one is wrong.
        verdict = Verdict((margins > 1) + (margins > _REFUTED_MARGINS and len(run) == 1))
        verdicts[run[0] : run[-1] + 1] = [verdict] * len(run)
    return [verdict or Verdict.ACCEPTED for verdict in verdicts]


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


def _joined(first: MatchBlock, last: MatchBlock) -> MatchBlock:
    return MatchBlock(slice(first.ref.start, last.ref.stop), slice(first.hyp.start, last.hyp.stop))


def _is_short(block: MatchBlock, hypothesis: Sequence[Token]) -> bool:
    hyp = hypothesis[block.hyp]
    return block.ref.stop - block.ref.start <= _MOST_WORDS and not (
        hyp and hyp[-1].end_s - hyp[0].start_s > _LONGEST_S
    )


def _margin(run: Sequence[MatchBlock], reference: Sequence[Token], hypothesis: Sequence[Token]) -> float:
    """The likelihood ratio up to which these blocks of the reference are accepted."""
    total = 0.0
    for block in run:
        words, stop = reference[block.ref], block.hyp.stop
        ref, hyp = spoken_form(join(words)), spoken_form(join(hypothesis[block.hyp]))
        if ref == hyp:
            total += _SPACING_MARGIN
        elif not ref:
            at_end = stop == len(hypothesis) or is_pause(hypothesis[stop - 1], hypothesis[stop])
            total += _FINAL_INSERTION_MARGIN if at_end else _INSERTION_MARGIN
        elif not hyp:
            total += _DELETION_MARGIN
        else:
            shared = letters(ref) * LCSseq.similarity(ref, hyp) / len(ref)
            total += _SUBSTITUTION_MARGIN + _MARGIN_PER_SHARED_LETTER * shared
    return total


def _leeway(
    run: Sequence[int], blocks: Sequence[MatchBlock], reference: Sequence[Token], hypothesis: Sequence[Token]
) -> float:
    """Where the ASR is unsure of the words nearby, or misspells them, its opinion counts for less."""
    nearby = range(max(0, run[0] - _NEARBY_BLOCKS), min(len(blocks), run[-1] + 1 + _NEARBY_BLOCKS))
    forms = [
        (spoken_form(join(reference[blocks[at].ref])), spoken_form(join(hypothesis[blocks[at].hyp])))
        for at in nearby
        if at not in run
    ]
    misspelt = sum(0 < Levenshtein.normalized_distance(*pair) <= SPELLING_DISTANCE for pair in forms)
    confidence = mean_confidence([token for at in nearby for token in hypothesis[blocks[at].hyp]])
    return 1 + _LEEWAY_PER_DOUBT * (1 - (confidence or 1)) + _LEEWAY_PER_MISSPELLING * misspelt
