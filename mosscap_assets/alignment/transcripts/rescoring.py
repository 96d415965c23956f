"""Scores the ASR's text (the hypothesis) with and without a transcript's (the reference's) words put in."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import regex

from mosscap_assets.alignment.tokens import (
    Token,
    closing_marks,
    gap_s,
    is_pause,
    join,
    space_between,
    with_marks,
)
from mosscap_assets.alignment.transcripts.matching import MatchBlock
from mosscap_resources.inference.client import Job
from mosscap_resources.records import Span

ScoreTexts = Callable[[list[tuple[Span, list[str]]]], Job[list[list[float]]]]
"""Gives the log likelihood of each text for its span of the recording."""

_LEAST_CONTEXT_S, _MOST_CONTEXT_S = 1.5, 6.0
_LONGEST_PASSAGE_S = 25.0
_PAD_S = 0.3
_OUTER_MARKS = regex.compile(r"^\W+|\W+$")


@dataclass
class _Passage:
    """The hypothesis tokens that are scored together, and the disputed blocks among them."""

    start: int
    stop: int
    blocks: list[MatchBlock]


def likelihood_ratios(
    blocks: Sequence[MatchBlock], reference: Sequence[Token], hypothesis: Sequence[Token], score: ScoreTexts
) -> Job[list[float]]:
    """For each block, by how many nats the model prefers the hypothesis to the reference.

    It is the smaller of two ratios: with the other blocks as the ASR has them, and as the reference has them.
    So a word is not blamed for its misheard neighbour, nor a traditional character for simplified ones.
    """
    queries, comparisons = [], []
    for passage in _passages(blocks, reference, hypothesis):
        heard = hypothesis[passage.start : passage.stop]
        edits = [
            (slice(hyp.start - passage.start, hyp.stop - passage.start), reference[ref])
            for ref, hyp in passage.blocks
        ]
        own = [
            [
                (_variants(heard, others), _variants(heard, edited))
                for others, edited in (([], [edit]), (edits[:at] + edits[at + 1 :], edits))
            ]
            for at, edit in enumerate(edits)
        ]
        comparisons.append(own)
        texts = {text for pairs in own for pair in pairs for variants in pair for text in variants}
        queries.append((_span(passage, hypothesis), sorted(texts)))
    ratios = []
    for (_, scored), own, scores in zip(queries, comparisons, (yield from score(queries)), strict=True):
        score_of = dict(zip(scored, scores, strict=True)).__getitem__
        ratios += [
            min(max(map(score_of, without)) - max(map(score_of, with_it)) for without, with_it in pairs)
            for pairs in own
        ]
    return ratios


def _passages(
    blocks: Sequence[MatchBlock], reference: Sequence[Token], hypothesis: Sequence[Token]
) -> Iterator[_Passage]:
    passage = None
    for block in blocks:
        start, stop = _context(block, reference, hypothesis)
        if (
            passage
            and start < passage.stop
            and hypothesis[stop - 1].end_s - hypothesis[passage.start].start_s <= _LONGEST_PASSAGE_S
        ):
            passage.stop = max(passage.stop, stop)
            passage.blocks.append(block)
            continue
        if passage:
            yield passage
        passage = _Passage(start, stop, [block])
    if passage:
        yield passage


def _context(block: MatchBlock, reference: Sequence[Token], hypothesis: Sequence[Token]) -> tuple[int, int]:
    """The hypothesis around a block, from pause to pause where there is one in reach."""
    start, stop = block.hyp.start, block.hyp.stop
    if start == stop:
        # Words that were not heard go with the speech that their sentence goes on in.
        opens = start == 0 or (stop < len(hypothesis) and reference[block.ref.start - 1].ends_sentence)
        start, stop = (start, stop + 1) if opens else (start - 1, stop)
    start_s, end_s = hypothesis[start].start_s, hypothesis[stop - 1].end_s
    earliest = bisect_left(hypothesis, start_s - _MOST_CONTEXT_S, key=lambda token: token.start_s)
    latest = bisect_right(hypothesis, end_s + _MOST_CONTEXT_S, key=lambda token: token.end_s)

    def is_edge(index: int, context_s: float) -> bool:
        return context_s >= _LEAST_CONTEXT_S and is_pause(hypothesis[index - 1], hypothesis[index])

    while start > earliest and not is_edge(start, start_s - hypothesis[start].start_s):
        start -= 1
    while stop < latest and not is_edge(stop, hypothesis[stop - 1].end_s - end_s):
        stop += 1
    return start, stop


def _span(passage: _Passage, hypothesis: Sequence[Token]) -> Span:
    def pad_s(index: int) -> float:
        is_inside = 0 < index < len(hypothesis)
        return min(_PAD_S, gap_s(hypothesis[index - 1], hypothesis[index])) if is_inside else _PAD_S

    start_s, end_s = hypothesis[passage.start].start_s, hypothesis[passage.stop - 1].end_s
    return Span(max(0.0, start_s - pad_s(passage.start)), end_s + pad_s(passage.stop))


def _variants(heard: Sequence[Token], edits: Sequence[tuple[slice, Sequence[Token]]]) -> set[str]:
    """The ASR's text with these edits, cased in several ways, since case must not count."""
    variants = set()
    for is_lowered, is_capitalised in product((False, True), repeat=2):
        tokens = list(heard)
        for place, words in reversed(edits):
            texts = [_OUTER_MARKS.sub("", word.text).replace("’", "'") for word in words]
            texts = [text.lower() for text in texts] if is_lowered else texts
            new = [replace(word, text=text) for word, text in zip(words, texts, strict=True)]
            tokens = _edited(tokens, place, new, is_capitalised)
        variants.add(join(tokens))
    return variants


def _edited(tokens: list[Token], place: slice, new: list[Token], is_capitalised: bool) -> list[Token]:
    before, old, after = tokens[: place.start], tokens[place], tokens[place.stop :]
    # The closing marks stay at the end of the place, and words added at the very end go before them.
    if before and not (old or after):
        old, new = [before[-1]], [with_marks(before.pop(), ""), *new]
    elif before and old and not new:
        new = [before.pop()]
    if new:
        new[0] = replace(new[0], space=space_between(join(before[-1:]), new[0].text))
        new[-1] = with_marks(new[-1], closing_marks(join(old)))
    if new and after:
        after[0] = replace(after[0], space=space_between(new[-1].text, after[0].text))
        if is_capitalised and not old:
            after[0].text = after[0].text.lower()
    edited = [*before, *new, *after]
    if is_capitalised and place.start < len(edited):
        first = edited[place.start]
        edited[place.start] = replace(first, text=first.text[:1].upper() + first.text[1:])
    return edited
