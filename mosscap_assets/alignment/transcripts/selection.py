"""Which supplied text is the one that was read, and which of its words and speakers hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from mosscap_assets.alignment.splitting import mark_sentence_ends
from mosscap_assets.alignment.tokens import Token, ends_clause, from_words, has_full_stop, join, letters_in
from mosscap_assets.alignment.transcripts.matching import MatchBlock
from mosscap_assets.alignment.transcripts.orthography import respace, restore_orthography
from mosscap_assets.alignment.transcripts.parsing import ParsedTranscript, parse_transcript
from mosscap_assets.alignment.transcripts.rescoring import ScoreTexts
from mosscap_assets.alignment.transcripts.speaker_labels import borrow_speakers, name_speakers
from mosscap_assets.alignment.transcripts.unspoken import close_gap, match_transcript
from mosscap_assets.alignment.transcripts.verification import Verdict, is_respaced, verify
from mosscap_assets.alignment.transcripts.word_errors import compare
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.client import Job
from mosscap_resources.records import Cue, Recording
from mosscap_resources.rejections import RejectionReason

_MIN_AGREEMENT = 0.35
_LONGEST_SENTENCE_WORDS = 60
_LETTERS_OF_A_HIDDEN_WORD = 3


@dataclass
class MatchedTranscript:
    """One text, matched to the speech."""

    parsed: ParsedTranscript
    blocks: list[MatchBlock]
    verdicts: list[Verdict]
    """For each block. Only the text that is chosen has them."""
    inaudible: set[int]
    """The blocks whose speech lies under an aside such as [inaudible], by their first hypothesis token."""
    mismatches: list[tuple[slice, RejectionReason]]
    """The places in the reference that reject their whole sentence, each with its reason."""
    agreed_letters: float = 0.0
    distance: float = 0.0
    is_punctuated: bool = False


def best_transcript(
    hypothesis: Sequence[Token], recording: Recording, score: ScoreTexts
) -> Job[MatchedTranscript | None]:
    """None if no words were supplied. Of texts that match equally well, the first counts."""
    timed_words = from_words(recording.words or ())
    text, others = recording.text or join(timed_words), recording.other_texts or ()
    if not (text or others):
        return None
    candidates = [recording.cues or [Cue(0, 0, text)], *([Cue(0, 0, other)] for other in others)]
    transcripts = [_match(cues, hypothesis, recording.language) for cues in candidates]
    best = min(transcripts, key=lambda transcript: transcript.distance)
    reference = best.parsed.tokens
    if not reference:
        return None
    # Another clip's transcript shares a few words by chance; those must not pass as sentences.
    if best.agreed_letters < _MIN_AGREEMENT * min(letters_in(reference), letters_in(hypothesis)):
        start = join(hypothesis[:15])
        raise BadRecording(
            RejectionReason.TRANSCRIPT_MISMATCH, f'The transcript does not match the speech: "{start}".'
        )
    for tokens in (timed_words, *(each.parsed.tokens for each in transcripts if each is not best)):
        borrow_speakers(reference, tokens)
    best.verdicts = yield from verify(best.blocks, best.parsed, hypothesis, recording.language, score)
    _respell(best, hypothesis, recording.language)
    if any(map(ends_clause, reference)):  # Without punctuation, nothing tells how far a sentence goes.
        for place, reason in best.mismatches:
            _reject_sentence(place, best.parsed, reason)
    return best


def _match(cues: Sequence[Cue], hypothesis: Sequence[Token], language: str) -> MatchedTranscript:
    parsed = parse_transcript(cues, hypothesis, language)
    transcript = MatchedTranscript(parsed, match_transcript(parsed, hypothesis, language), [], set(), [])
    deleted: set[int] = set()
    for block in transcript.blocks:
        ref, hyp = parsed.tokens[block.ref], hypothesis[block.hyp]
        if not hyp:
            deleted.update(range(block.ref.start, block.ref.stop))
            transcript.distance += 1  # However long: it can be left out.
            continue
        errors, distance, too_far, is_other_number, _ = compare(ref, hyp, language)
        transcript.distance += distance + too_far
        if not too_far:
            transcript.agreed_letters += letters_in(ref) * max(0.0, 1 - errors / max(len(ref), len(hyp)))
        if is_other_number:
            transcript.mismatches.append((block.ref, RejectionReason.TRANSCRIPT_MISMATCH))
        places = range(block.ref.start, block.ref.stop + 1)
        if any(part.may_hide_speech for at in places for part in parsed.asides.get(at, ())):
            says_more = errors and letters_in(hyp) - letters_in(ref) >= _LETTERS_OF_A_HIDDEN_WORD
            if says_more or not ref or not all(token.text for token in hyp):
                transcript.inaudible.add(block.hyp.start)
                reason = RejectionReason.NOT_IN_TRANSCRIPT if join(hyp) else RejectionReason.UNTRANSCRIBED
                transcript.mismatches.append((block.ref, reason))
    name_speakers(parsed, deleted)
    return transcript


def _respell(transcript: MatchedTranscript, hypothesis: Sequence[Token], language: str) -> None:
    """Gives the words that stay the spaces, marks and sentence ends that they have without the rest."""
    reference, staying = transcript.parsed.tokens, []
    for index, block in enumerate(transcript.blocks):
        verdict = transcript.verdicts[index]
        if verdict > Verdict.ACCEPTED and is_respaced(block, reference, hypothesis):
            respace(reference[block.ref], hypothesis[block.hyp])
            transcript.verdicts[index] = Verdict.ACCEPTED
        if verdict is Verdict.REFUTED and not hypothesis[block.hyp]:
            close_gap(block.ref, transcript.parsed)
        else:
            staying.append(block)
    kept = [token for block in staying for token in reference[block.ref]]
    mark_sentence_ends(kept, language)
    restore_orthography(staying, reference, hypothesis, has_mark_tags=transcript.parsed.has_mark_tags)
    transcript.is_punctuated = any(token.ends_sentence for token in kept[:-1])


def _reject_sentence(gap: slice, parsed: ParsedTranscript, reason: RejectionReason) -> None:
    """Rejects the sentence around these words or this gap. A gap between two sentences rejects neither."""
    tokens, start, stop = parsed.tokens, gap.start, gap.stop
    if start and has_full_stop(tokens[start - 1]):
        tokens[start - 1].ends_sentence = True
    is_open = start > 0 and not tokens[start - 1].ends_sentence
    if is_open or (start > 0 and any(part.interrupts for part in parsed.asides.get(start, ()))):
        behind = range(start - 1, max(0, start - _LONGEST_SENTENCE_WORDS), -1)
        start = next((at for at in behind if tokens[at - 1].ends_sentence), behind.stop)
    if is_open or tokens[gap] or regex.match(r"\p{Ll}", join(tokens[stop : stop + 1])):
        ahead = range(max(stop, gap.start + 1), min(len(tokens), stop + _LONGEST_SENTENCE_WORDS))
        stop = next((at for at in ahead if tokens[at - 1].ends_sentence), ahead.stop)
    for token in tokens[start:stop]:
        token.rejected = reason
