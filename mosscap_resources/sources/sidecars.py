"""Finds and reads sidecars: the transcripts, subtitles and speaker turns named after a recording."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH113, PTH208

import math
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.records import Cue, Turn
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.alignments import read_textgrid
from mosscap_resources.sources.formats.fields import Annotations, AudioExcerpt, read_annotations
from mosscap_resources.sources.formats.file_types import FileType, file_type, stem_of
from mosscap_resources.sources.formats.json_rows import read_json_sidecar
from mosscap_resources.sources.formats.layouts import CorpusLayouts, utterance_id
from mosscap_resources.sources.formats.rttm import read_rttm
from mosscap_resources.sources.formats.table import FormatError, FormatReader, NoLabelsError, read_table
from mosscap_resources.sources.formats.transcripts import read_lab, read_subtitles, read_transcript
from mosscap_resources.sources.merging import add_alternative_text, have_same_words, with_origin
from mosscap_resources.sources.result import ScanResult
from mosscap_resources.system.files import printable_path
from mosscap_resources.text.languages import normalize_language

SIDECAR_READERS: dict[str, FormatReader] = {
    "rttm": read_rttm,
    **dict.fromkeys(("vtt", "srt", "ass", "ssa"), read_subtitles),
    "lab": read_lab,
    "txt": read_transcript,
    "json": read_json_sidecar,
    "textgrid": read_textgrid,
}
"""The reader for each suffix. Between equally good labels, the earlier suffix takes precedence."""

UNSUPPORTED_FORMAT = "this format is not read. Save it as plain CSV, text, SRT or RTTM"

Timed = TypeVar("Timed", Cue, Turn)
SidecarFields = dict[str, Any] | BadRecording
"""What a file gives a recording, or why it cannot be read."""

# A cue that reaches only this far into a span is its neighbour's.
_CUE_SLACK_S = 0.5

_RANKS = {suffix: rank for rank, suffix in enumerate(SIDECAR_READERS)}


class Sidecar(NamedTuple):
    path: str
    suffix: str
    tag: str
    """What stands between the name and the suffix, as in talk.en.srt and talk.normalized.txt."""


class SidecarIndex:
    """Matches sidecars to recordings by name. Listing a folder once is faster than probing for each file."""

    def __init__(self) -> None:
        self.layouts = CorpusLayouts()
        self._folder_index = cache(self._index_folder)

    def find(self, audio: str) -> list[Sidecar]:
        """The recording's sidecars, in order of precedence."""
        folder, _, name = audio.rpartition(os.sep)
        if not (by_name := self._folder_index(folder)):
            return []
        found = [sidecar for key in _keys(name) for sidecar in by_name.get(key, ())]
        return sorted(found, key=lambda one: (_RANKS.get(one.suffix, len(_RANKS)), one.tag != "normalized"))

    def _index_folder(self, folder: str) -> dict[str, list[Sidecar]]:
        """Sidecars by recording name. An exact match wins, then another letter case, then a tagged name."""
        names = _list_folder(folder)
        files = [(folder, name) for name in names]
        files += [
            (other, name) for other in self.layouts.text_folders(folder) for name in _list_folder(other)
        ]
        if not (labels := [(place, name) for place, name in files if _holds_labels(name)]):
            return {}
        exact = {key for name in names if file_type(name) is FileType.AUDIO for key in _keys(name)}
        folded = {_folded(key): key for key in sorted(exact)}

        def owner(key: str) -> str | None:
            return key if key in exact else folded.get(_folded(key))

        by_name: dict[str, list[Sidecar]] = {}
        for place, name in labels:
            stem, _, suffix = name.rpartition(".")
            start, _, tag = stem.rpartition(".")
            if owner(stem) or not owner(start):
                start, tag = stem, ""
            sidecar = Sidecar(place + os.sep + name, suffix.lower(), tag.lower())
            by_name.setdefault(owner(start) or start, []).append(sidecar)
        return by_name


def _keys(audio_name: str) -> dict[str, None]:
    return dict.fromkeys((audio_name, stem_of(audio_name), utterance_id(stem_of(audio_name))))


def _holds_labels(name: str) -> bool:
    stem, _, suffix = name.rpartition(".")
    return bool(stem) and (suffix.lower() in SIDECAR_READERS or file_type(name) is FileType.OTHER_LABELS)


def _list_folder(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder or os.sep))
    return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class SidecarReader:
    def __init__(self, result: ScanResult) -> None:
        self._result = result
        self.index = SidecarIndex()
        self.used: set[str] = set()
        self.skip_causes: dict[str, str] = {}
        """Why, for each file that some recording did not use."""

    def fill(
        self, audio: str, parts: dict[AudioExcerpt, Annotations], language: str | None
    ) -> Iterator[tuple[AudioExcerpt, Annotations | BadRecording]]:
        """Each part in time order, with the labels that the manifests lack filled in from sidecars."""
        sidecars, labels = self.index.find(audio), self._speaker(audio)
        read: dict[Sidecar, SidecarFields] = {}
        normalized = {sidecar.suffix for sidecar in sidecars if sidecar.tag == "normalized"}
        is_split = len({part.channel for part in parts}) > 1
        for excerpt in sorted(parts, key=lambda part: [value or 0 for value in part]):
            given, found = parts[excerpt], []
            for sidecar in sidecars:
                if sidecar.tag != "normalized" and sidecar.suffix in normalized:
                    self.used.add(sidecar.path)  # Its normalised text stands for it.
                    continue
                cause = _skip_cause(sidecar, excerpt, given.get("language", language))
                if is_split and not cause:
                    cause = "it describes channels that a manifest takes apart"
                if cause:
                    self.skip_causes[sidecar.path] = cause
                    continue
                if sidecar not in read:
                    read[sidecar] = self._read(sidecar, stem_of(audio.rpartition(os.sep)[2]))
                found.append((sidecar, read[sidecar]))
            try:
                yield excerpt, labels | self._combined(found, excerpt, given) | given
            except BadRecording as problem:
                yield excerpt, problem

    def _speaker(self, audio: str) -> Annotations:
        fields, tables = self.index.layouts.speaker(audio)
        self.used.update(tables)
        return with_origin(read_annotations(fields), "folder name") if fields else {}

    def _read(self, sidecar: Sidecar, stem: str) -> SidecarFields:
        try:
            if not os.path.isfile(sidecar.path):
                raise NoLabelsError(sidecar.path, None, "it is no file")
            table = read_table(sidecar.path, [SIDECAR_READERS[sidecar.suffix]])
            own = [row for row in table.rows if len(table.rows) == 1 or row.fields["audio"] == stem]
            if table.rows and not own:
                cause = f"of its recordings, none is named {printable_path(stem)}"
                raise FormatError(sidecar.path, None, cause)
        except NoLabelsError as error:
            self.skip_causes[sidecar.path] = error.cause
            return {}
        except (FormatError, OSError) as error:
            self.skip_causes[sidecar.path] = getattr(error, "cause", str(error))
            return BadRecording(RejectionReason.BAD_SIDECAR, printable_path(str(error)))
        self.skip_causes[sidecar.path] = "it says nothing about the speech that is used"
        self._result.add_unused(sidecar.path, *table.warnings())
        fields = own[0].fields if own else {}
        return fields | {name: _IntervalSweep(fields[name]) for name in ("cues", "turns") if name in fields}

    def _combined(
        self, found: list[tuple[Sidecar, SidecarFields]], excerpt: AudioExcerpt, given: Annotations
    ) -> Annotations:
        combined: Annotations = {}
        first_text = None
        for sidecar, fields in found:
            if isinstance(fields, BadRecording) or not (own := _annotations(sidecar, fields, excerpt)):
                continue
            if "speaker" in given and sidecar.suffix != "rttm":
                own = _without(own, "turns", "speaker_from")
            agrees = have_same_words(own.get("text", ""), given.get("text", ""))
            if _has_text(given) or _has_text(combined):
                if "text" in combined and "text" in own and add_alternative_text(combined, own["text"]):
                    cause = f"{first_text} has another text. The one that matches the speech is used"
                    self._result.add_unused(sidecar.path, cause)
                own = _without(own, "text", "words", "cues", "text_from")
                own = own if own.keys() & {"turns", "speaker"} else _without(own, "speaker_from")
            if own or agrees or not _has_text(given):
                self.used.add(sidecar.path)
            else:
                self.skip_causes[sidecar.path] = "a manifest gives the text"
            combined, first_text = own | combined, first_text or own.get("text_from")
        for sidecar, fields in found:
            # Another file can stand in for a text, but not for the turns.
            if isinstance(fields, BadRecording) and (
                sidecar.suffix == "rttm" or not _has_text(given | combined)
            ):
                self.used.add(sidecar.path)  # The rejection names it.
                raise fields.with_traceback(None)
        return combined


def _has_text(annotations: Annotations) -> bool:
    return "text" in annotations or "words" in annotations


def _without(annotations: Annotations, *names: str) -> Annotations:
    return {name: value for name, value in annotations.items() if name not in names}


def _skip_cause(sidecar: Sidecar, excerpt: AudioExcerpt, language: str | None) -> str | None:
    """Why a file is not for this part, as far as its name tells."""
    if sidecar.suffix not in SIDECAR_READERS:
        return UNSUPPORTED_FORMAT
    if sidecar.suffix == "txt" and excerpt.start_s is not None:
        return "it describes a whole file that a manifest cuts up"
    if sidecar.tag in {"", "normalized"}:
        return None
    try:
        stated = normalize_language(sidecar.tag.removesuffix("-orig"))
    except MosscapError:
        return f"only a language or `normalized` may stand before .{sidecar.suffix}"
    return None if language in {None, stated} else "it is in another language than the recording"


def _annotations(sidecar: Sidecar, fields: dict[str, Any], excerpt: AudioExcerpt) -> Annotations:
    origin, found = printable_path(sidecar.path), Annotations()
    if not fields.keys() & {"cues", "turns"}:
        return with_origin(read_annotations(fields), origin) if excerpt.start_s is None else {}
    length_s = (excerpt.end_s or math.inf) - (excerpt.start_s or 0)
    turns = tuple(
        Turn(max(turn.start_s, 0.0), round(min(turn.end_s, length_s), 6), turn.speaker)
        for turn in (fields["turns"].within(excerpt, 0) if "turns" in fields else ())
        if turn.end_s > turn.start_s
    )
    if cues := fields["cues"].within(excerpt, _CUE_SLACK_S) if "cues" in fields else ():
        found |= {"cues": cues, "text": "\n".join(cue.text for cue in cues), "text_from": origin}
    if turns or any(cue.speaker for cue in cues):
        found |= {"speaker_from": origin} | ({"turns": turns} if turns else {})
    return found


class _IntervalSweep(Generic[Timed]):
    """Hands timed labels to spans, both in order of their starts, in one pass."""

    def __init__(self, labels: Sequence[Timed]) -> None:
        self._waiting: list[Timed] = list(reversed(labels))
        self._open: list[Timed] = []

    def within(self, excerpt: AudioExcerpt, slack_s: float) -> tuple[Timed, ...]:
        """Timed from the span's start. One that shares only `slack_s` must lie at least half inside."""
        start, end = excerpt.start_s or 0.0, excerpt.end_s or math.inf
        while self._waiting and self._waiting[-1].start_s < end:
            self._open.append(self._waiting.pop())
        self._open = [label for label in self._open if label.end_s >= start]
        return tuple(
            replace(label, start_s=round(label.start_s - start, 6), end_s=round(label.end_s - start, 6))
            for label in self._open
            if (shared_s := min(end, label.end_s) - max(start, label.start_s)) > slack_s
            or 2 * shared_s >= min(label.end_s - label.start_s, end - start)
            or excerpt.start_s is None
        )
