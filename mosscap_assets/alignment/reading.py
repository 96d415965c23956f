"""Which supplied text is the one that was read, and which of its words and speakers hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from mosscap_assets.alignment.differences import compare
from mosscap_assets.alignment.labels import borrow_speakers, name_speakers
from mosscap_assets.alignment.matching import Block
from mosscap_assets.alignment.script import Script, read_script
from mosscap_assets.alignment.splitting import ends_clause, has_full_stop, mark_sentence_ends
from mosscap_assets.alignment.tokens import Token, from_words, join, letters_in
from mosscap_assets.alignment.unspoken import Verdict, close_gap, judge_unheard, match_script
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Cue, Recording

_LEAST_AGREEMENT = 0.35
_LONGEST_SENTENCE_WORDS = 60
_LETTERS_OF_A_HIDDEN_WORD = 3


@dataclass
class Reading:
    """One text, matched to the speech."""

    script: Script
    blocks: list[Block]
    verdicts: dict[int, Verdict]
    """On each block that has no speech, by its first token."""
    inaudible: set[int]
    """The blocks whose speech lies under an aside such as [inaudible], by their first heard token."""
    spoilt: list[tuple[slice, str]]
    """The written places that cost their whole sentence, each with its reason."""
    agreed_letters: float = 0.0
    distance: float = 0.0
    is_punctuated: bool = False


def best_reading(heard: Sequence[Token], recording: Recording) -> Reading | None:
    """None if no words were supplied. Of texts that match equally well, the first counts."""
    timed_words = from_words(recording.words or ())
    first, *rivals = (
        [Cue(0, 0, text)] for text in (recording.text or join(timed_words), *(recording.other_texts or ()))
    )
    if not (first[0].text or rivals):
        return None
    readings = [_read(cues, heard, recording.language) for cues in (recording.cues or first, *rivals)]
    best = min(readings, key=lambda reading: reading.distance)
    written = best.script.tokens
    if not written:
        return None
    # Another clip's transcript shares a few words by chance; those must not pass as sentences.
    if best.agreed_letters < _LEAST_AGREEMENT * min(letters_in(written), letters_in(heard)):
        raise BadRecording(
            "transcript_mismatch", f'The transcript is not what is said: "{join(heard[:15])}".'
        )
    for other in (timed_words, *(reading.script.tokens for reading in readings if reading is not best)):
        borrow_speakers(written, other)
    _punctuate(best, recording.language)
    if any(map(ends_clause, written)):  # Without punctuation, nothing tells how far a sentence goes.
        for place, reason in best.spoilt:
            _reject_sentence(place, best.script, reason)
    return best


def _read(cues: Sequence[Cue], heard: Sequence[Token], language: str) -> Reading:
    script = read_script(cues, heard, language)
    reading = Reading(script, match_script(script, heard, language), {}, set(), [])
    unheard: set[int] = set()
    for block in reading.blocks:
        ours, theirs = script.tokens[block.written], heard[block.heard]
        if not theirs:
            reading.verdicts[block.written.start] = judge_unheard(block, script, heard, language)
            unheard.update(range(block.written.start, block.written.stop))
            reading.distance += 1  # However long: it can be left out.
            continue
        errors, distance, too_far, is_other_number = compare(ours, theirs, language)
        reading.distance += distance + too_far
        if not too_far:
            reading.agreed_letters += letters_in(ours) * max(0.0, 1 - errors / max(len(ours), len(theirs)))
        if is_other_number:
            reading.spoilt.append((block.written, "transcript_mismatch"))
        places = range(block.written.start, block.written.stop + 1)
        if any(part.may_hide_speech for at in places for part in script.asides.get(at, ())):
            says_more = errors and letters_in(theirs) - letters_in(ours) >= _LETTERS_OF_A_HIDDEN_WORD
            if says_more or not ours or not all(token.text for token in theirs):
                reading.inaudible.add(block.heard.start)
                reading.spoilt.append(
                    (block.written, "not_in_transcript" if join(theirs) else "untranscribed")
                )
    name_speakers(script, unheard)
    return reading


def _punctuate(reading: Reading, language: str) -> None:
    """Gives the words that stay the marks and sentence ends that they have without the rest."""
    kept: list[Token] = []
    for written, heard in reading.blocks:
        if heard.start == heard.stop and reading.verdicts[written.start] == "unspoken":
            close_gap(written, reading.script)
        else:
            kept += reading.script.tokens[written]
    mark_sentence_ends(kept, language)
    reading.is_punctuated = any(token.ends_sentence for token in kept[:-1])


def _reject_sentence(gap: slice, script: Script, reason: str) -> None:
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
