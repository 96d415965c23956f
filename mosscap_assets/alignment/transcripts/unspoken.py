"""Which words of the running text nobody said, such as a heading or a page number, and closing their gap."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import combinations

import regex

from mosscap_assets.alignment.tokens import (
    Token,
    ends_clause,
    has_full_stop,
    join,
    letters_in,
    spoken_forms,
)
from mosscap_assets.alignment.transcripts.matching import MatchBlock, match
from mosscap_assets.alignment.transcripts.parsing import ParsedTranscript
from mosscap_assets.alignment.transcripts.word_errors import compare

_MAX_WORDS_TO_SPLIT = 8
_MAX_WORDS_TO_SHIFT = 30
_TINY_LETTERS = 3
_NO_PROSE = regex.compile(r"[\d\[\]{}<>/\\=@]|:$")
_OPENING_QUOTES = regex.compile(r"[\"'\p{Pi}„‚¿¡]+")
_CLOSING_MARKS = regex.compile(r"(\p{Terminal_Punctuation}*)([\"'\p{Pf}“]*)$")


def match_transcript(
    parsed: ParsedTranscript, hypothesis: Sequence[Token], language: str
) -> list[MatchBlock]:
    """As `match`, but deletions begin and end at the text's own line and sentence boundaries."""
    blocks = match(parsed.tokens, hypothesis)
    split = [part for block in blocks for part in _split_block(block, parsed, hypothesis, language)]
    return _shift_deletions(split, parsed)


def close_gap(gap: slice, parsed: ParsedTranscript) -> None:
    """Moves the closing punctuation and unpaired quotes of removed words to their neighbours."""
    words, tokens = parsed.tokens[gap], parsed.tokens
    last = next((word for word in words if word.ends_sentence), words[-1])
    opening, closing = _OPENING_QUOTES.match(words[0].text), _CLOSING_MARKS.search(last.text)
    assert closing, "it matches nothing too"
    marks, quotes = closing.groups()
    if gap.stop < len(tokens):
        after = tokens[gap.stop]
        after.space = after.space or words[0].space
        if opening and not quotes and last is words[-1] and not last.ends_sentence:
            after.text = opening[0] + after.text
    if _is_boundary(gap.start, parsed):
        return
    before = tokens[gap.start - 1]
    if last.ends_sentence:
        before.text, before.ends_sentence = before.text.rstrip(",;:，、") + marks, True
    elif marks in (",", ";", "，") and not ends_clause(before):
        before.text += marks
    before.text += "" if opening else quotes


def _is_boundary(index: int, parsed: ParsedTranscript) -> bool:
    """Whether a line begins, or a sentence may begin, here."""
    tokens = parsed.tokens
    return index in (0, len(tokens)) or index in parsed.line_breaks or has_full_stop(tokens[index - 1])


def is_set_apart(gap: slice, parsed: ParsedTranscript) -> bool:
    """Whether words that were not heard look like a heading, a number or a whole sentence."""
    words, following = parsed.tokens[gap], join(parsed.tokens[gap.stop : gap.stop + 1])
    text, cue, tiny = join(words), parsed.cues[gap.start], letters_in(words) <= _TINY_LETTERS
    if any(_NO_PROSE.search(word.text) for word in words):
        return True
    at_boundary = _is_boundary(gap.start, parsed)
    if at_boundary and _is_boundary(gap.stop, parsed) and not (tiny and text.endswith(",")):
        return True
    if cue.end_s and (gap.start == 0 and cue.start_s < 0):
        return True
    shouts = text.isupper() and not following.isupper()
    before_an_opening = at_boundary and bool(regex.match(r"\W*\p{Lu}", following))
    return (shouts and (before_an_opening or len(text) > 2)) or (before_an_opening and not tiny)


def _split_block(
    block: MatchBlock, parsed: ParsedTranscript, hypothesis: Sequence[Token], language: str
) -> Iterator[MatchBlock]:
    """Splits a block so that a misrecognised word is not paired with a heading or page number beside it."""
    (start, stop), (first, last) = ((side.start, side.stop) for side in block)
    reference, hyp_letters = parsed.tokens, letters_in(hypothesis[block.hyp])
    unsplit = compare(reference[block.ref], hypothesis[block.hyp], language)
    if not (hyp_letters and start < stop and unsplit.distance) or last - first > _MAX_WORDS_TO_SPLIT:
        yield block
        return

    best, least = [block], unsplit.distance
    for split in _candidate_splits(block, parsed):
        paired = [part for part in split if hypothesis[part.hyp]]
        kept = [compare(reference[part.ref], hypothesis[part.hyp], language) for part in paired]
        distance = sum(difference.distance for difference in kept)
        size = sum(letters_in(reference[part.ref]) for part in paired)
        fits = abs(size - hyp_letters) <= 2 or not any(difference.errors for difference in kept)
        if fits and distance < least and not any(difference.too_far for difference in kept):
            best, least = [part for part in split if reference[part.ref]], distance
    is_paragraph = all(at in (0, len(reference)) or parsed.line_breaks.get(at, 0) > 1 for at in (start, stop))
    if best == [block] and is_paragraph and unsplit.distance >= hyp_letters and stop - start < len(reference):
        best = [MatchBlock(slice(start, start), block.hyp), MatchBlock(block.ref, slice(last, last))]
    yield from best


def _candidate_splits(block: MatchBlock, parsed: ParsedTranscript) -> Iterator[list[MatchBlock]]:
    """Yields the ways to delete a block's middle or its ends, splitting at boundaries and beside digits."""
    (start, stop), (first, last) = ((side.start, side.stop) for side in block)
    reach = last - first + _MAX_WORDS_TO_SPLIT
    places = [
        at
        for at in sorted({*range(start, stop + 1)[:reach], *range(start, stop + 1)[-reach:]})
        if at in (start, stop)
        or _is_boundary(at, parsed)
        or regex.search(r"\d", join(parsed.tokens[at - 1 : at + 1]))
    ]
    for left, right in combinations(places, 2):
        sides = slice(start, left), slice(left, right), slice(right, stop)
        if right - left <= reach:
            yield list(map(MatchBlock, sides, (slice(first, first), block.hyp, slice(last, last))))
        for at in range(first, last + 1):
            if (left == start) == (at == first) and (right == stop) == (at == last):
                yield list(map(MatchBlock, sides, (slice(first, at), slice(at, at), slice(at, last))))


def _shift_deletions(blocks: Sequence[MatchBlock], parsed: ParsedTranscript) -> list[MatchBlock]:
    """Shifts deletions onto boundaries: if a heading and its text share a word, the heading's is deleted."""
    forms, settled, waiting = spoken_forms(parsed.tokens), list[MatchBlock](), deque(blocks)
    while waiting:
        block = waiting.popleft()
        if block.hyp.start < block.hyp.stop:
            settled.append(block)
            continue
        (start, stop), at = (block.ref.start, block.ref.stop), block.hyp.start
        shifts = [0]
        for step in range(1, min(len(settled), _MAX_WORDS_TO_SHIFT) + 1):
            if not _is_one_word(settled[-step]) or forms[start - step] != forms[stop - step]:
                break
            shifts.append(-step)
        for step in range(min(len(waiting), _MAX_WORDS_TO_SHIFT)):
            if not _is_one_word(waiting[step]) or forms[start + step] != forms[stop + step]:
                break
            shifts.append(step + 1)
        shift = max(shifts, key=lambda by: _is_boundary(start + by, parsed) + _is_boundary(stop + by, parsed))
        for step in range(shift):
            settled.append(waiting.popleft()._replace(ref=slice(start + step, start + step + 1)))
        for step in range(-shift):
            waiting.appendleft(settled.pop()._replace(ref=slice(stop - step - 1, stop - step)))
        start, stop, at = start + shift, stop + shift, at + shift
        if settled and settled[-1].hyp == slice(at, at):
            start = settled.pop().ref.start
        settled.append(MatchBlock(slice(start, stop), slice(at, at)))
    return settled


def _is_one_word(block: MatchBlock) -> bool:
    return all(side.stop - side.start == 1 for side in block)
