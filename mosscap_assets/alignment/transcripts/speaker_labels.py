"""Who says each word of a transcript, by its labels and its cues' voices."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import regex

from mosscap_assets.alignment.tokens import Token
from mosscap_assets.alignment.transcripts.matching import match
from mosscap_assets.alignment.transcripts.parsing import ParsedTranscript

_NO_NAME = regex.compile(
    r"(?:title|author|chapter|part|book|act|scene|section|page|(?:foot|side)?note|transcript(?:ion)?|text|source"
    r"|date|language|file|subtitles?|captions?|music|illustration|figure|summary|topic|subject|warning|https?"
    r"|titel|autor|kapitel|teil|seite|anmerkung|fußnote|hinweis|transkript|quelle|datum|sprache|untertitel|musik"
    r"|titre|auteur|chapitre|título|capítulo|nota)(?: .*)?",
    regex.IGNORECASE,
)
_WORDS_AFTER_A_LABEL = 3
_SHARE_OF_ONE_NAME = 0.8


def name_speakers(parsed: ParsedTranscript, unspoken: Collection[int]) -> None:
    """A name holds until the next turn, and in subtitles to the end of its cue's last sentence."""
    names = _labels(parsed, unspoken)
    punctuated = any(token.ends_sentence for token in parsed.tokens[:-1])
    speaker, named_in = None, None
    for index, (token, cue) in enumerate(zip(parsed.tokens, parsed.cues, strict=True)):
        runs_on = punctuated and index > 0 and not parsed.tokens[index - 1].ends_sentence
        if index in names:
            speaker, named_in = names[index] or cue.speaker, cue
        elif cue is not named_in and (cue.speaker or not runs_on):
            speaker, named_in = cue.speaker, cue
        token.speaker = speaker


def _labels(parsed: ParsedTranscript, unspoken: Collection[int]) -> dict[int, str | None]:
    """By the token that follows. None where the voice changes to one that is not named."""
    labels: dict[int, str | None] = {}
    for index, parts in parsed.asides.items():
        names = [part.name for part in parts if part.name and not _NO_NAME.fullmatch(part.name)]
        # "Publisher: ..." heads words that nobody says.
        heads_speech = any(at not in unspoken for at in _line_from(parsed, index))
        if names or any(part.is_turn for part in parts):
            labels[index] = names[-1] if names and heads_speech else None

    # In running text, a lone "So:" is more likely a word that the ASR missed.
    first_spoken = next((at for at in range(len(parsed.tokens)) if at not in unspoken), 0)
    is_labelled = any(name and index <= first_spoken for index, name in labels.items())
    counts = Counter(labels.values())
    return {
        index: name
        for index, name in labels.items()
        if is_labelled or not name or counts[name] > 1 or not regex.fullmatch(r"\p{Lu}?\p{Ll}+", name)
    }


def _line_from(parsed: ParsedTranscript, index: int) -> range:
    stop = min(index + _WORDS_AFTER_A_LABEL, len(parsed.tokens))
    return range(index, next((at for at in range(index + 1, stop) if at in parsed.line_breaks), stop))


def borrow_speakers(reference: Sequence[Token], other: Sequence[Token]) -> None:
    """From another text of the same speech, for the words that have none."""
    if any(token.speaker for token in other):
        for block in match(reference, other):
            for token in reference[block.ref]:
                token.speaker = token.speaker or next((word.speaker for word in other[block.hyp]), None)


def restore_names(tokens: Sequence[Token], names: Sequence[str | None]) -> None:
    """After detection: named words get their names back, and so does a voice that had only one."""
    local_speakers: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for token, name in zip(tokens, names, strict=True):
        if name:
            local_speakers[token.speaker][name] += 1
    usual = {
        voice: name
        for voice, counts in local_speakers.items()
        for name, count in counts.items()
        if count >= _SHARE_OF_ONE_NAME * counts.total()
    }
    for token, name in zip(tokens, names, strict=True):
        token.speaker = name or usual.get(token.speaker, token.speaker)
