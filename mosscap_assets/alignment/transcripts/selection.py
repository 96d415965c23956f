"""Which supplied text is the one that was read, and which of its words and speakers hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from mosscap_assets.alignment.splitting import mark_sentence_ends
from mosscap_assets.alignment.tokens import Token, ends_clause, from_words, has_full_stop, join, letters_in
from mosscap_assets.alignment.transcripts.matching import MatchBlock
from mosscap_assets.alignment.transcripts.parsing import ParsedTranscript, parse_transcript
from mosscap_assets.alignment.transcripts.speaker_labels import borrow_speakers, name_speakers
from mosscap_assets.alignment.transcripts.unspoken import (
    UnheardKind,
    close_gap,
    judge_unheard,
    match_transcript,
)
from mosscap_assets.alignment.transcripts.word_errors import compare
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Cue, Recording
from mosscap_resources.rejections import RejectionReason

_MIN_AGREEMENT = 0.35
_LONGEST_SENTENCE_WORDS = 60
_LETTERS_OF_A_HIDDEN_WORD = 3


@dataclass
class MatchedTranscript:
    """One text, matched to the speech."""

    script: ParsedTranscript
    blocks: list[MatchBlock]
    verdicts: dict[int, UnheardKind]
    """On each block that has no speech, by its first token."""
    inaudible: set[int]
    """The blocks whose speech lies under an aside such as [inaudible], by their first heard token."""
    spoilt: list[tuple[slice, RejectionReason]]
    """The written places that cost their whole sentence, each with its reason."""
    agreed_letters: float = 0.0
    distance: float = 0.0
    is_punctuated: bool = False


def best_transcript(heard: Sequence[Token], recording: Recording) -> MatchedTranscript | None:
    """None if no words were supplied. Of texts that match equally well, the first counts."""
    timed_words = from_words(recording.words or ())
    text, others = recording.text or join(timed_words), recording.other_texts or ()
    if not (text or others):
        return None
    candidates = [recording.cues or [Cue(0, 0, text)], *([Cue(0, 0, other)] for other in others)]
    transcripts = [_match(cues, heard, recording.language) for cues in candidates]
    best = min(transcripts, key=lambda transcript: transcript.distance)
    written = best.script.tokens
    if not written:
        return None
    # Another clip's transcript shares a few words by chance; those must not pass as sentences.
    if best.agreed_letters < _MIN_AGREEMENT * min(letters_in(written), letters_in(heard)):
        raise BadRecording(
            RejectionReason.TRANSCRIPT_MISMATCH, f'The transcript is not what is said: "{join(heard[:15])}".'
        )
    for tokens in (timed_words, *(each.script.tokens for each in transcripts if each is not best)):
        borrow_speakers(written, tokens)
    _punctuate(best, recording.language)
    if any(map(ends_clause, written)):  # Without punctuation, nothing tells how far a sentence goes.
        for place, reason in best.spoilt:
            _reject_sentence(place, best.script, reason)
    return best


def _match(cues: Sequence[Cue], heard: Sequence[Token], language: str) -> MatchedTranscript:
    script = parse_transcript(cues, heard, language)
    transcript = MatchedTranscript(script, match_transcript(script, heard, language), {}, set(), [])
    unheard: set[int] = set()
    for block in transcript.blocks:
        ours, theirs = script.tokens[block.written], heard[block.heard]
        if not theirs:
            transcript.verdicts[block.written.start] = judge_unheard(block, script, heard, language)
            unheard.update(range(block.written.start, block.written.stop))
            transcript.distance += 1  # However long: it can be left out.
            continue
        errors, distance, too_far, is_other_number = compare(ours, theirs, language)
        transcript.distance += distance + too_far
        if not too_far:
            transcript.agreed_letters += letters_in(ours) * max(0.0, 1 - errors / max(len(ours), len(theirs)))
        if is_other_number:
            transcript.spoilt.append((block.written, RejectionReason.TRANSCRIPT_MISMATCH))
        places = range(block.written.start, block.written.stop + 1)
        if any(part.may_hide_speech for at in places for part in script.asides.get(at, ())):
            says_more = errors and letters_in(theirs) - letters_in(ours) >= _LETTERS_OF_A_HIDDEN_WORD
            if says_more or not ours or not all(token.text for token in theirs):
                transcript.inaudible.add(block.heard.start)
                reason = RejectionReason.NOT_IN_TRANSCRIPT if join(theirs) else RejectionReason.UNTRANSCRIBED
                transcript.spoilt.append((block.written, reason))
    name_speakers(script, unheard)
    return transcript


def _punctuate(transcript: MatchedTranscript, language: str) -> None:
    """Gives the words that stay the marks and sentence ends that they have without the rest."""
    kept: list[Token] = []
    for written, heard in transcript.blocks:
        if heard.start == heard.stop and transcript.verdicts[written.start] == "unspoken":
            close_gap(written, transcript.script)
        else:
            kept += transcript.script.tokens[written]
    mark_sentence_ends(kept, language)
    transcript.is_punctuated = any(token.ends_sentence for token in kept[:-1])


def _reject_sentence(gap: slice, script: ParsedTranscript, reason: RejectionReason) -> None:
    """The sentence around these words or this gap. Between two sentences there is none."""
    tokens, start, stop = script.tokens, gap.start, gap.stop
    if start and has_full_stop(tokens[start - 1]):
        tokens[start - 1].ends_sentence = True
    is_open = start > 0 and not tokens[start - 1].ends_sentence
    if is_open or (start > 0 and any(part.interrupts for part in script.asides.get(start, ()))):
        behind = range(start - 1, max(0, start - _LONGEST_SENTENCE_WORDS), -1)
        start = next((at for at in behind if tokens[at - 1].ends_sentence), behind.stop)
    if is_open or tokens[gap] or regex.match(r"\p{Ll}", join(tokens[stop : stop + 1])):
        ahead = range(max(stop, gap.start + 1), min(len(tokens), stop + _LONGEST_SENTENCE_WORDS))
        stop = next((at for at in ahead if tokens[at - 1].ends_sentence), ahead.stop)
    for token in tokens[start:stop]:
        token.rejected = reason
