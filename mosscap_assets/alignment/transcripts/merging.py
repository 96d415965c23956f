"""Puts the text of a supplied transcript (the reference) on the ASR's timed tokens (the hypothesis)."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from mosscap_assets.alignment.timing.level_profile import LevelProfile
from mosscap_assets.alignment.timing.word_boundaries import PHRASE_GAP_S
from mosscap_assets.alignment.tokens import (
    SEVERAL_LETTERS,
    Token,
    ends_clause,
    is_pause,
    join,
    letters_in,
    space_between,
    spoken_forms,
)
from mosscap_assets.alignment.transcripts.burst_tags import attach_bursts
from mosscap_assets.alignment.transcripts.matching import CUE_SLACK_S, MatchBlock
from mosscap_assets.alignment.transcripts.rescoring import ScoreTexts
from mosscap_assets.alignment.transcripts.selection import MatchedTranscript, best_transcript
from mosscap_assets.alignment.transcripts.verification import Verdict
from mosscap_assets.alignment.transcripts.word_errors import (
    LETTERS_IN_A_SYMBOL,
    SYMBOL,
    compare,
    read_numbers,
)
from mosscap_resources.inference.client import Job
from mosscap_resources.records import Recording
from mosscap_resources.rejections import RejectionReason

_LONGEST_FILLER_S = 0.8
_MAX_LETTERS_PER_S = 25


def apply_transcript(
    hypothesis: list[Token], recording: Recording, profile: LevelProfile, score: ScoreTexts
) -> Job[list[Token]]:
    """Returns the supplied words that were said, with the ASR's times. Other speech is marked as such."""
    transcript = yield from best_transcript(hypothesis, recording, score)
    if transcript is None:
        return hypothesis
    merger = _TranscriptMerger(transcript, hypothesis, recording)
    tags_left, placed_tags = transcript.parsed.tags[::-1], []
    for block, verdict in zip(transcript.blocks, transcript.verdicts, strict=True):
        while tags_left and tags_left[-1].before < block.ref.stop:
            placed_tags.append(tags_left.pop()._replace(before=len(merger.tokens)))
        merger.add(block, verdict)
    tokens = merger.finish()
    attach_bursts(tokens, placed_tags + [tag._replace(before=len(tokens)) for tag in tags_left], profile)
    return tokens


class _TranscriptMerger:
    def __init__(
        self, transcript: MatchedTranscript, hypothesis: Sequence[Token], recording: Recording
    ) -> None:
        self.tokens: list[Token] = []
        self._transcript, self._reference, self._hypothesis = transcript, transcript.parsed.tokens, hypothesis
        self._language = recording.language
        # Word times and subtitles may cover part of a recording; a plain text claims to be all of it.
        spans = [(cue.start_s, cue.end_s) for cue in recording.cues or ()]
        spans = spans or ([(0.0, math.inf)] if recording.text else [])
        self._claimed_from = [start_s for start_s, _ in spans]
        self._claimed_until = list(accumulate((end_s for _, end_s in spans), max))
        self._last_ref_token: Token | None = None
        # These are pending until the next reference word.
        self._missed: list[Token] = []
        self._left_out: list[str] = []
        self._early_start_s = math.inf

    def add(self, block: MatchBlock, verdict: Verdict) -> None:
        self._note_asides(range(block.ref.start, block.ref.stop))
        if not self._hypothesis[block.hyp]:
            self._add_deletion(block, verdict)
        elif not self._reference[block.ref]:
            self._add_insertion(block, verdict)
        else:
            self._add_pair(block, verdict)

    def finish(self) -> list[Token]:
        self._note_asides([len(self._reference)])
        if self._last_ref_token:
            self._attach_pending(self._last_ref_token, after=True)
        return self.tokens

    def _note_asides(self, places: Iterable[int]) -> None:
        self._left_out += [part.text for at in places for part in self._transcript.parsed.asides.get(at, ())]

    def _add_pair(self, block: MatchBlock, verdict: Verdict) -> None:
        ref, hyp = self._reference[block.ref], self._hypothesis[block.hyp]
        errors = 0.0 if verdict is Verdict.CONFIRMED else compare(ref, hyp, self._language).errors
        differs = verdict > Verdict.ACCEPTED or block.hyp.start in self._transcript.inaudible
        rejected = _rejection_reason(ref, hyp, differs=differs)
        for share, source in zip(_share_out(ref, hyp), hyp, strict=True):
            if not share:
                if rejected:
                    self.tokens.append(replace(source, text="", ends_sentence=False, rejected=rejected))
                else:
                    self.tokens[-1].end_s = source.end_s
                continue
            token = replace(source, text=join(share), space=share[0].space, rejected=rejected)
            token.start_s, self._early_start_s = min(token.start_s, self._early_start_s), math.inf
            token.ends_sentence = share[-1].ends_sentence
            token.errors = errors * len(share) / len(ref)
            token.speaker = share[0].speaker or source.speaker
            self._attach_pending(token, after=False)
            self._append(token)
            self._last_ref_token = token
        if hyp[-1].ends_sentence and self._may_end_unmarked(block.ref.stop):
            self.tokens[-1].ends_sentence = True

    def _may_end_unmarked(self, index: int) -> bool:
        """Whether the ASR's full stop counts here: in a text that has none, or after a heading."""
        ends_paragraph = self._transcript.parsed.line_breaks.get(index, 0) > 1
        following = join(self._reference[index : index + 1])
        runs_on = ends_clause(self._reference[index - 1]) or following[:1].islower()
        return not self._transcript.is_punctuated or (ends_paragraph and not runs_on)

    def _add_insertion(self, block: MatchBlock, verdict: Verdict) -> None:
        """Speech that the transcript lacks, unless it is a symbol read out or the ASR's own guess."""
        hyp, is_inaudible = self._hypothesis[block.hyp], block.hyp.start in self._transcript.inaudible
        is_symbol = self._reads_a_symbol(block)
        is_excused = is_symbol or verdict <= Verdict.ACCEPTED
        if is_excused and not is_inaudible and all(token.text for token in hyp):
            previous, following = self._last_ref_token, self._hypothesis[block.hyp.stop : block.hyp.stop + 1]
            after_s = following[0].start_s - hyp[-1].end_s if following else math.inf
            if previous and hyp[0].start_s - previous.end_s <= after_s:
                if not is_symbol and self._is_behind_a_pause(hyp[0]):
                    self.tokens[-2].end_s, previous.start_s = previous.end_s, hyp[0].start_s
                previous.end_s = hyp[-1].end_s
                return
            if following:
                self._early_start_s = hyp[0].start_s
                return
        for token in hyp:
            reason = RejectionReason.NOT_IN_TRANSCRIPT if is_inaudible or self._is_claimed(token) else None
            self._append(replace(token, rejected=token.rejected or reason))

    def _reads_a_symbol(self, block: MatchBlock) -> bool:
        """As "and" does in "salt & pepper", and "dollars" in "$5 million", unless the ASR wrote it too."""
        at, hyp = block.ref.start, self._hypothesis[block.hyp]
        if len(hyp) > 2 or letters_in(hyp) > LETTERS_IN_A_SYMBOL:
            return False
        follows_a_number = at > 0 and read_numbers(self._reference[at - 1].text, self._language).values
        before = self._reference[max(0, at - (2 if follows_a_number else 1)) : at]
        beside = join(before) + join(self._reference[at : at + 1])[:1]
        hyp_beside = join(self._hypothesis[max(0, block.hyp.start - 2) : block.hyp.stop + 1])
        return bool(SYMBOL.search(beside)) and not SYMBOL.search(hyp_beside)

    def _is_behind_a_pause(self, guess: Token) -> bool:
        """Whether the last reference word lies before a pause only because the guess took its place."""
        if len(self.tokens) < 2 or self.tokens[-2].rejected:
            return False
        earlier, last = self.tokens[-2:]
        return is_pause(last, guess) and not is_pause(earlier, last) and last.span.duration_s < PHRASE_GAP_S

    def _is_claimed(self, token: Token) -> bool:
        ended = bisect_left(self._claimed_until, token.start_s - CUE_SLACK_S)
        return ended < bisect_right(self._claimed_from, token.end_s + CUE_SLACK_S)

    def _add_deletion(self, block: MatchBlock, verdict: Verdict) -> None:
        """Whole sentences that nobody said become a row of no length. Missed words join a neighbour."""
        ref, previous = self._reference[block.ref], self._last_ref_token
        is_passage = any(token.ends_sentence for token in ref) and letters_in(ref) >= SEVERAL_LETTERS
        if verdict is not Verdict.REFUTED:
            if verdict is Verdict.DOUBTFUL:
                ref[0].rejected = RejectionReason.TRANSCRIPT_MISMATCH
            self._missed += ref
            if previous and not previous.ends_sentence and any(map(ends_clause, ref)):
                self._attach_pending(previous, after=True)
        elif is_passage and (not previous or previous.ends_sentence):
            time_s = self.tokens[-1].end_s if self.tokens else 0.0
            self.tokens.append(
                Token(join(ref), time_s, time_s, ends_sentence=True, rejected=RejectionReason.NOT_SPOKEN)
            )
        else:
            self._left_out.append(join(ref))

    def _attach_pending(self, token: Token, *, after: bool) -> None:
        """Attaches the waiting missed words and left-out text to `token`, after or before its own text."""
        token.left_out = " ".join(" ".join([token.left_out, *self._left_out]).split())
        missed, self._missed, self._left_out = self._missed, [], []
        if missed:
            token.text = join([token, *missed] if after else [*missed, token])
            token.space = token.space if after else missed[0].space
            token.ends_sentence |= after and any(word.ends_sentence for word in missed)
            token.errors = (token.errors or 0) + len(missed)
            token.rejected = token.rejected or missed[0].rejected

    def _append(self, token: Token) -> None:
        """Where the transcript's words meet the ASR's, neither knows the space between them."""
        if self.tokens and (token.errors is None) != (self.tokens[-1].errors is None):
            token.space = space_between(self.tokens[-1].text, token.text)
        self.tokens.append(token)


def _rejection_reason(ref: Sequence[Token], hyp: Sequence[Token], *, differs: bool) -> RejectionReason | None:
    wordless_s = sum(token.span.duration_s for token in hyp if not token.text)
    is_hurried = not join(hyp) and letters_in(ref) > 2 + _MAX_LETTERS_PER_S * wordless_s
    if wordless_s > _LONGEST_FILLER_S or is_hurried:
        return RejectionReason.UNTRANSCRIBED
    if differs:
        return RejectionReason.TRANSCRIPT_MISMATCH
    return next((token.rejected for token in (*hyp, *ref) if token.text and token.rejected), None)


def _share_out(ref: Sequence[Token], hyp: Sequence[Token]) -> list[list[Token]]:
    """Returns the reference tokens that fall on each hypothesis token. The first gets at least one."""
    if len(ref) == len(hyp):
        return [[token] for token in ref]
    hyp_ends = list(accumulate(max(1, len(form)) for form in spoken_forms(hyp)))
    ref_starts = list(accumulate((len(form) for form in spoken_forms(ref)), initial=0))
    shares: list[list[Token]] = [[] for _ in hyp]
    for index, token in enumerate(ref):
        middle = (ref_starts[index] + ref_starts[index + 1]) / 2 / ref_starts[-1]
        shares[bisect_right(hyp_ends, middle * hyp_ends[-1]) if index else 0].append(token)
    return shares
