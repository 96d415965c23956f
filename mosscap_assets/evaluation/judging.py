"""What became of one take: whether it says its words, and what was measured on each of its sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import Any

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.tokens import spoken_form, tokenize
from mosscap_assets.alignment.transcripts.word_errors import compare
from mosscap_assets.evaluation.prompts import Prompt

Row = dict[str, Any]
MOST_ERRORS = 0.5
SAME_WORD = 80
"""As a percentage of like letters. The ASR may write "sigh" for "sighs"."""
_SENTENCE_END = re.compile(r"[.!?。！？][\"”»]?$")
_FILLER_WORDS = frozenset(("a", "an", "the", "in", "of", "and", "with", "to", "s"))


class Outcome(StrEnum):
    """Only a take that is `spoken` can count as obeyed."""

    SPOKEN = "spoken"
    REFUSED = "refused"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    SILENT = "silent"
    RUNAWAY = "runaway"
    READ_ALOUD = "markup_read_aloud"
    SKIPPED = "skipped_sentence"
    WRONG_WORDS = "wrong_words"


@dataclass
class JudgedTake:
    prompt: Prompt
    outcome: Outcome = Outcome.SPOKEN
    detail: str | None = None
    duration_s: float | None = None
    heard: str | None = None
    word_errors: float | None = None
    words: int | None = None
    read_aloud: bool | None = None
    rows: list[Row] = field(default_factory=list)
    """The heard sentences, each with the numbers of the prompt's `sentences` that it holds."""
    pause_s: float = 0.0
    """The silence between the prompt's first two sentences."""

    def rows_of(self, sentence: int | None) -> list[Row]:
        """Those that hold this sentence and no other, or all."""
        return [row for row in self.rows if sentence is None or row["sentences"] == {sentence}]


def judge_take(prompt: Prompt, rows: Sequence[Row], refusal: str | None) -> JudgedTake:
    """`rows` are this take's, from `listen`."""
    if not rows:
        return JudgedTake(prompt, Outcome.REFUSED if refusal else Outcome.MISSING, refusal)
    duration_s, spoken = rows[0]["duration_s"], [dict(row) for row in rows if row["text"]]
    if rows[0]["rejected"]:
        is_empty = rows[0]["rejected"] in ("no_samples", "too_short")
        return JudgedTake(prompt, Outcome.SILENT if is_empty else Outcome.UNREADABLE, rows[0]["detail"])
    take = JudgedTake(
        prompt, duration_s=duration_s, heard=" ".join(row["text"] for row in spoken), rows=spoken
    )
    _compare_words(take)
    if duration_s >= prompt.longest_s - 0.1:
        take.outcome, take.detail = Outcome.RUNAWAY, f"it lasts over {prompt.longest_s:g} s"
    elif not spoken:
        take.outcome, take.detail = Outcome.SILENT, None
    return take


def _compare_words(take: JudgedTake) -> None:
    reference = [token for token in tokenize(take.prompt.words) if spoken_form(token.text)]
    sentence_of = np.cumsum([0, *(bool(_SENTENCE_END.search(token.text)) for token in reference)])
    placed = [(token, row) for row in take.rows for token in tokenize(row["text"]) if spoken_form(token.text)]
    heard = [token for token, _ in placed]
    said, extra, errors = dict[int, int](), list[str](), 0.0
    forms = ([spoken_form(token.text) for token in side] for side in (reference, heard))
    for kind, ref, hyp in _blocks(*forms):
        counted = 0 if kind == "equal" else max(len(reference[ref]), len(heard[hyp]))
        if counted and reference[ref] and heard[hyp]:
            # Spelling, spacing and how a number is written are no errors.
            counted *= bool(compare(reference[ref], heard[hyp], take.prompt.language_code).errors)
        if counted:
            extra += [spoken_form(token.text) for token in heard[hyp]]
        else:
            said |= {at: min(hyp.start + at - ref.start, hyp.stop - 1) for at in range(ref.start, ref.stop)}
        errors += counted
    take.word_errors, take.words = errors, len(reference)
    for row in take.rows:
        row["sentences"] = {int(sentence_of[at]) for at, place in said.items() if placed[place][1] is row}
    take.pause_s = _pause_s(take.rows, len(reference) and int(np.sum(sentence_of[:-1] == 0)), said, placed)

    aloud = [bracket for bracket in take.prompt.markup if _is_among(bracket, extra)]
    take.read_aloud = bool(aloud) if take.prompt.markup else None
    shares = {
        int(number): np.mean([at in said for at in np.flatnonzero(sentence_of[:-1] == number)])
        for number in set(sentence_of[:-1])
    }
    skipped = [number for number, share in sorted(shares.items()) if share < 0.3]
    if aloud:
        take.outcome, take.detail = Outcome.READ_ALOUD, " ".join(aloud)
    elif skipped and len(skipped) < len(shares):
        take.outcome, take.detail = Outcome.SKIPPED, f"sentence {skipped[0] + 1} of {len(shares)}"
    elif errors > MOST_ERRORS * len(reference):
        take.outcome = Outcome.WRONG_WORDS


def _blocks(reference: list[str], heard: list[str]) -> list[tuple[str, slice, slice]]:
    """Neighbouring differences are joined, so that "a head" can be compared with "ahead"."""
    blocks: list[tuple[str, slice, slice]] = []
    for kind, ref_start, ref_stop, hyp_start, hyp_stop in Levenshtein.opcodes(reference, heard):
        if blocks and "equal" not in (kind, blocks[-1][0]):
            _, ref, hyp = blocks.pop()
            ref_start, hyp_start = ref.start, hyp.start
        blocks.append((str(kind), slice(ref_start, ref_stop), slice(hyp_start, hyp_stop)))
    return blocks


def _is_among(bracket: str, extra: Sequence[str]) -> bool:
    """Whether most of its words were heard close together, in place of the prompt's or beside them."""
    words = {spoken_form(word) for word in re.findall(r"[^\W\d_]+", bracket)} - _FILLER_WORDS
    if re.search(r"\d", bracket):  # its number gives it away, however the rest is misheard
        return any(each[0].isdigit() or each in {*words, "point"} for each in extra)

    def found_in(near: Sequence[str]) -> int:
        forms = [*near, *map("".join, pairwise(near))]
        return sum(any(fuzz.ratio(word, form) >= SAME_WORD for form in forms) for word in words)

    return any(found_in(extra[at : at + 2 * len(words)]) > len(words) / 2 for at in range(len(extra)))


def _pause_s(
    rows: Sequence[Row], first_words: int, said: dict[int, int], placed: Sequence[tuple[Any, Row]]
) -> float:
    """The longest silence between the last word heard of the first sentence and the next that is heard."""
    before = max((place for at, place in said.items() if at < first_words), default=None)
    after = min((place for at, place in said.items() if at >= first_words), default=None)
    if before is None or after is None:
        return 0.0
    silences, count = [0.0], 0
    for row, following in pairwise([*rows, None]):
        assert row
        ends = [(each["offset"], each["duration_s"]) for each in row["pauses"] or ()]
        ends += [(len(row["text"]), following["start_s"] - row["end_s"])] if following else []
        for offset, seconds in ends:
            words = count + sum(bool(spoken_form(token.text)) for token in tokenize(row["text"][:offset]))
            silences += [seconds] if before < words <= after else []
        count += sum(own is row for _, own in placed)
    return max(silences)
