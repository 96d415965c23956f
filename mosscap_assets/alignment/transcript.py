"""Putting a supplied transcript's own text on the tokens that the ASR heard."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import regex

from mosscap_assets.alignment.bursts import attach_bursts, take_tags
from mosscap_assets.alignment.matching import Block, count_errors, differ_by_words, match
from mosscap_assets.alignment.profile import Profile
from mosscap_assets.alignment.splitting import ends_clause, mark_sentence_ends
from mosscap_assets.alignment.tokens import Token, from_words, join, letters, mean_confidence, spoken_form
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Recording

_LEAST_AGREEMENT = 0.35
_SURELY_SAID = 0.9
_LONGEST_FILLER_S = 0.8
_ASIDE = regex.compile(r"\[[^\[\]]{0,30}\]|\([^()]{0,30}\)|\$?\{[^{}]{0,30}\}|<[^<>]{0,30}>")


def apply_transcript(heard: list[Token], recording: Recording, profile: Profile) -> list[Token]:
    """The supplied words at the times of the heard ones. Whatever only one side has is marked."""
    supplied_words = from_words(recording.words or ())
    written, tags = take_tags(recording.text or join(supplied_words))
    if not written:
        return heard
    mark_sentence_ends(written, recording.language)
    written_forms, heard_forms = _forms(written), _forms(heard)
    if any(word.speaker for word in supplied_words):
        for block in match(written_forms, _forms(supplied_words)):
            for token in written[block.written]:
                token.speaker = next((word.speaker for word in supplied_words[block.heard]), None)

    blocks = list(match(written_forms, heard_forms))
    _require_agreement(blocks, written_forms, heard_forms, heard)
    builder = _Builder(punctuated=any(token.ends_sentence for token in written[:-1]))
    tags_left, placed_tags = tags[::-1], []
    for block in blocks:
        while tags_left and tags_left[-1].before < block.written.stop:
            placed_tags.append(tags_left.pop()._replace(before=len(builder.tokens)))
        if not heard[block.heard]:
            builder.add_unspoken(written[block.written])
        elif not written[block.written]:
            # Word times alone may cover part of a recording; a text claims to be all of it.
            builder.add_unwritten(heard[block.heard], keep=not recording.text)
        else:
            builder.add_pair(written[block.written], heard[block.heard])
    tokens = builder.finish()
    attach_bursts(tokens, placed_tags + [tag._replace(before=len(tokens)) for tag in tags_left], profile)
    return tokens


class _Builder:
    def __init__(self, *, punctuated: bool) -> None:
        self.tokens: list[Token] = []
        self._punctuated = punctuated
        self._last_written: Token | None = None
        self._between_sentences = True
        self._unspoken: list[Token] = []

    def add_pair(self, written: Sequence[Token], heard: Sequence[Token]) -> None:
        errors = count_errors(_forms(written), _forms(heard))
        wordless_s = sum(token.end_s - token.start_s for token in heard if not token.text)
        rejected = next((token.rejected for token in heard if token.text), None)
        if wordless_s > _LONGEST_FILLER_S or (wordless_s and _only_asides(written)):
            rejected = "untranscribed"
        elif differ_by_words(_forms(written), _forms(heard)):
            rejected = "transcript_mismatch"
        for share, source in zip(_share_out(written, heard), heard, strict=True):
            if not share:
                if rejected:
                    self.tokens.append(replace(source, text="", ends_sentence=False, rejected=rejected))
                else:
                    self.tokens[-1].end_s = source.end_s
                continue
            ends = share[-1].ends_sentence or (not self._punctuated and source.ends_sentence)
            token = replace(
                source, text=join(share), space=share[0].space, ends_sentence=ends, rejected=rejected
            )
            token.errors, token.speaker = (
                errors * len(share) / len(written),
                share[0].speaker or source.speaker,
            )
            self._glue(token, before=self._unspoken)
            self._unspoken = []
            self.tokens.append(token)
            self._last_written = token
        self._between_sentences = written[-1].ends_sentence

    def add_unwritten(self, heard: Sequence[Token], *, keep: bool) -> None:
        """Speech that the transcript lacks. A short word that the ASR is unsure of may be its own mistake."""
        doubtful = len(heard) == 1 and heard[0].text and (mean_confidence(heard) or 0) < _SURELY_SAID
        previous = self._last_written
        if (
            doubtful
            and previous
            and not differ_by_words([], _forms(heard))
            and heard[0].start_s == previous.end_s
        ):
            previous.end_s, previous.errors = heard[0].end_s, (previous.errors or 0) + 1
            return
        for token in heard:
            self.tokens.append(
                token if keep else replace(token, rejected=token.rejected or "not_in_transcript")
            )

    def add_unspoken(self, written: Sequence[Token]) -> None:
        """Whole sentences become a row of no length. Other words stay in their sentence, as errors."""
        ends = [index + 1 for index, token in enumerate(written) if token.ends_sentence]
        head = 0
        if not self._between_sentences and (ends or ends_clause(written[-1])):
            head = ends[0] if ends else len(written)
        tail = max(head, ends[-1] if ends else 0)
        if head and self._last_written:
            self._glue(self._last_written, after=written[:head])
        if head < tail:
            if _only_asides(written[head:tail]) and self._last_written:
                self._glue(self._last_written, after=written[head:tail])
            else:
                self._add_passage(written[head:tail])
        self._unspoken = list(written[tail:])
        self._between_sentences |= bool(ends)

    def finish(self) -> list[Token]:
        if self._last_written and (not self._between_sentences or _only_asides(self._unspoken)):
            self._glue(self._last_written, after=self._unspoken)
        elif self._unspoken:
            self._add_passage(self._unspoken)
        return self.tokens

    def _add_passage(self, written: Sequence[Token]) -> None:
        time_s = self.tokens[-1].end_s if self.tokens else 0.0
        self.tokens.append(Token(join(written), time_s, time_s, ends_sentence=True, rejected="not_spoken"))

    @staticmethod
    def _glue(token: Token, before: Sequence[Token] = (), after: Sequence[Token] = ()) -> None:
        if not before and not after:
            return
        unspoken = [
            form for word in _ASIDE.sub(" ", join([*before, *after])).split() if (form := spoken_form(word))
        ]
        token.text = join([*before, token, *after])
        token.space = before[0].space if before else token.space
        token.ends_sentence |= any(word.ends_sentence for word in after)
        token.errors = (token.errors or 0) + len(unspoken)
        if differ_by_words(unspoken, []):
            token.rejected = "transcript_mismatch"


def _forms(tokens: Sequence[Token]) -> list[str]:
    return [spoken_form(token.text) for token in tokens]


def _only_asides(written: Sequence[Token]) -> bool:
    """Short brackets such as [sic] belong to the text whether or not anyone reads them out."""
    return not spoken_form(_ASIDE.sub("", join(written)))


def _share_out(written: Sequence[Token], heard: Sequence[Token]) -> list[list[Token]]:
    """The written tokens that fall on each heard one. The first gets at least one."""
    if len(written) == len(heard):
        return [[token] for token in written]
    heard_ends = list(accumulate(max(1, len(form)) for form in _forms(heard)))
    written_starts = list(accumulate((len(form) for form in _forms(written)), initial=0))
    shares: list[list[Token]] = [[] for _ in heard]
    for index, token in enumerate(written):
        middle = (written_starts[index] + written_starts[index + 1]) / 2 / written_starts[-1]
        shares[bisect_right(heard_ends, middle * heard_ends[-1]) if index else 0].append(token)
    return shares


def _require_agreement(
    blocks: Sequence[Block], written: Sequence[str], heard_forms: Sequence[str], heard: Sequence[Token]
) -> None:
    """Another clip's transcript shares a few words by chance; those must not pass as sentences."""
    agreed = 0.0
    for block in blocks:
        ours, theirs = written[block.written], heard_forms[block.heard]
        if ours and theirs and not differ_by_words(ours, theirs):
            agreed += letters("".join(ours)) * max(
                0.0, 1 - count_errors(ours, theirs) / max(len(ours), len(theirs))
            )
    if agreed < _LEAST_AGREEMENT * min(letters("".join(written)), letters("".join(heard_forms))):
        raise BadRecording(
            "transcript_mismatch", f'The transcript is not what is said: "{join(heard[:15])}".'
        )
