"""One recording's words with their times and speakers: WhisperX's JSON and Praat's TextGrids."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Cue, Turn
from mosscap_resources.sources.formats.fields import plain_text, transcript
from mosscap_resources.sources.formats.table import (
    InputFile,
    ManifestTable,
    NoLabelsError,
    RawRow,
    require_small,
)
from mosscap_resources.sources.formats.transcripts import SILENCES

# The Montreal Forced Aligner writes `anna - words`, ELAN `words@anna`, and MAUS `ORT-MAU`.
_TEXT_TIER = re.compile(
    r"(?:(?P<before>.+?)\s*[-_:]\s*)??"
    r"(?:(?P<words>words?|ort(?:-mau)?)|text|transcript(?:ion)?s?|sentences?|utterances?|orthography)"
    r"(?:@(?P<after>.+))?",
    re.IGNORECASE,
)
_SPEAKER_TIER = re.compile(r"speakers?|turns?", re.IGNORECASE)
_OTHER_TIER = re.compile(r"phon|syll|transla|gloss|comment|note|emotion|noise|tone", re.IGNORECASE)
_PAUSE_S = 0.3


def timed_table(cues: Iterable[Cue], turns: Sequence[Turn] = ()) -> ManifestTable:
    """Speakers are given as turns too, which show overlaps and still hold where another text is used."""
    cues = sorted(cues, key=lambda cue: cue.start_s)
    if not turns and all(cue.speaker for cue in cues):
        turns = [Turn(cue.start_s, cue.end_s, cue.speaker or "") for cue in cues]
    return ManifestTable([RawRow(1, {"cues": cues, "turns": turns})])


def whisperx_cues(record: Any) -> list[Cue]:
    """Nothing for other JSON. Its `language` is not taken, since it may be that of the aligner's model."""
    try:
        return [cue for segment in record["segments"] for cue in _segment_cues(segment) if cue.text]
    except (LookupError, TypeError, ValueError, AttributeError, BadRecording):
        return []


def _segment_cues(segment: dict[str, Any]) -> Iterator[Cue]:
    """A segment is split where its words change speaker. Numerals come without times or a speaker."""
    text, words = transcript(segment["text"] or ""), list[Cue]()
    start_s, end_s, speaker = float(segment["start"]), float(segment["end"]), segment.get("speaker")
    for word in segment.get("words") or ():
        speaker, at_s = word.get("speaker") or speaker, words[-1].end_s if words else start_s
        start, end = (float(word.get(edge) or at_s) for edge in ("start", "end"))
        words.append(Cue(start, end, plain_text("a word", word["word"]), _name(speaker)))
    if len({word.speaker for word in words}) < 2:
        yield Cue(start_s, end_s, text, _name(speaker))
        return
    for _, run in groupby(words, lambda word: word.speaker):
        yield _joined(list(run), " " if " " in text else "")


def _name(speaker: object) -> str | None:
    return None if speaker is None else plain_text("a speaker", speaker) or None


def _joined(words: Sequence[Cue], space: str = " ") -> Cue:
    return Cue(words[0].start_s, words[-1].end_s, space.join(w.text for w in words), words[0].speaker)


def read_textgrid(file: InputFile) -> ManifestTable:
    tiers = textgrid_tiers(file.path)
    by_speaker: dict[str | None, list[Cue]] = {}
    matches = [match for name in tiers if (match := _TEXT_TIER.fullmatch(name))]
    # Whole sentences come first, since they have the punctuation.
    for match in sorted(matches, key=lambda match: bool(match["words"])):
        by_speaker.setdefault(match["before"] or match["after"], tiers[match.string])
    if len(by_speaker) > 1:
        by_speaker.pop(None, None)
    if not (by_speaker := by_speaker or _tiers_of_speakers(tiers)):
        raise NoLabelsError(file.path, None, "it is unclear which tier holds the speech. Name it `words`")
    named = next((cues for name, cues in tiers.items() if _SPEAKER_TIER.fullmatch(name)), [])
    return timed_table(
        (phrase for speaker, cues in by_speaker.items() for phrase in _phrases(cues, speaker)),
        [Turn(cue.start_s, cue.end_s, cue.text) for cue in named],
    )


def textgrid_tiers(path: str) -> dict[str, list[Cue]]:
    """The interval tiers that hold anything but silence, by name."""
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    require_small(path, Path(path).stat().st_size)
    try:
        grid = textgrid.openTextgrid(path, False, reportingMode="silence", duplicateNamesMode="rename")
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = "this is not a TextGrid as Praat saves it in a text file, in UTF-8 or UTF-16."
        raise NoLabelsError(path, None, cause) from error
    tiers = {
        plain_text("a tier's name", tier.name): [
            Cue(start_s, end_s, text)
            for start_s, end_s, label in tier.entries
            if (text := transcript(label)).lower() not in SILENCES
        ]
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }
    return {name: cues for name, cues in tiers.items() if cues}


def _tiers_of_speakers(tiers: dict[str, list[Cue]]) -> dict[str | None, list[Cue]]:
    """Tiers named at will are speakers' if they hold phrases and take turns. Others may hold any labels."""
    spoken = {name: cues for name, cues in tiers.items() if not _OTHER_TIER.search(name)}
    spoken = {name: cues for name, cues in spoken.items() if not _SPEAKER_TIER.fullmatch(name)}
    cues = sorted((cue for own in spoken.values() for cue in own), key=lambda cue: cue.start_s)
    if not cues or median(len(re.findall(r"[\u3040-\u9fff]|\w+", cue.text)) for cue in cues) < 2:
        return {}
    together = sum(after.start_s < (cue.start_s + cue.end_s) / 2 for cue, after in pairwise(cues))
    if 3 * together >= len(cues):
        return {}
    return {name if len(spoken) > 1 else None: own for name, own in spoken.items()}


def _phrases(cues: Sequence[Cue], speaker: str | None) -> Iterator[Cue]:
    start = 0
    for stop, cue in enumerate(cues, 1):
        if stop == len(cues) or cues[stop].start_s - cue.end_s >= _PAUSE_S or " " in cue.text:
            yield replace(_joined(cues[start:stop]), speaker=speaker)
            start = stop
