"""Transcripts, subtitles and speaker turns that lie beside a recording under its name."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH113, PTH208

import math
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.files import shown
from mosscap_resources.languages import normalize_language
from mosscap_resources.records import Cue, Turn
from mosscap_resources.sources.formats.fields import WHOLE_FILE, Annotations, Excerpt, read_annotations
from mosscap_resources.sources.formats.file_types import FileType, file_type, stem_of
from mosscap_resources.sources.formats.registry import SIDECARS
from mosscap_resources.sources.formats.table import FormatError, NotLabels, read_table
from mosscap_resources.sources.formats.vctk import Trees, utterance
from mosscap_resources.sources.merging import add_text, with_origin
from mosscap_resources.sources.unused import NOT_READ, Unused, unused_in

Timed = TypeVar("Timed", Cue, Turn)

_RANKS = {suffix: rank for rank, suffix in enumerate(SIDECARS)}
# A cue that reaches only this far into a span is its neighbour's.
_CUE_SLACK_S = 0.5


class Sidecar(NamedTuple):
    path: str
    suffix: str
    tag: str
    """What stands between the name and the suffix, as in talk.en.srt and talk.normalized.txt."""


@dataclass(frozen=True, slots=True)
class _Folder:
    by_name: dict[str, list[Sidecar]] = field(default_factory=dict)
    audio: frozenset[str] = frozenset()
    speaker: dict[str, str] = field(default_factory=dict)


class Sidecars:
    """Lists each folder once, instead of probing for every recording."""

    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}
        self._trees = Trees()
        self.used: set[str] = set()
        self.passed_over: dict[str, str] = {}
        """Why, for each file that some recording did not use."""
        self.notes: list[Unused] = []

    def beside(self, audio: str) -> list[Sidecar]:
        folder, _, name = audio.rpartition(os.sep)
        if not (by_name := self._folder(folder).by_name):
            return []
        keys = dict.fromkeys((name, stem_of(name), utterance(stem_of(name))))
        found = [sidecar for key in keys for sidecar in by_name.get(key, ())]
        return sorted(
            found, key=lambda each: (_RANKS.get(each.suffix, len(_RANKS)), each.tag != "normalized")
        )

    def fill(
        self, audio: str, parts: dict[Excerpt, Annotations], language: str | None
    ) -> Iterator[tuple[Excerpt, Annotations | BadRecording]]:
        """Each part in order, with what the manifests left out."""
        folder, _, name = audio.rpartition(os.sep)
        sidecars, known = self.beside(audio), self._folder(folder)
        tables: dict[Sidecar, dict[str, Any] | BadRecording] = {}
        speaker = known.speaker if name.lower().startswith(folder.rpartition(os.sep)[2].lower() + "_") else {}
        labels = with_origin(read_annotations(speaker), "folder name") if speaker else {}
        for excerpt in sorted(
            parts, key=lambda part: (part.start_s or 0, part.end_s or 0, part.channel or 0)
        ):
            given, found = parts[excerpt], []
            if speaker and (first := name.replace("_mic2.", "_mic1.")) != name and first in known.audio:
                yield excerpt, BadRecording("duplicate", f"another microphone's take of {shown(first)}")
                continue
            for sidecar in sidecars:
                if why := _objection(sidecar, sidecars, excerpt, given, given.get("language", language)):
                    self.passed_over[sidecar.path] = why
                    continue
                if sidecar not in tables:
                    tables[sidecar] = self._read(sidecar, stem_of(name))
                found.append((sidecar, tables[sidecar]))
            try:
                yield excerpt, labels | self._combined(found, excerpt, given) | given
            except BadRecording as problem:
                yield excerpt, problem

    def _read(self, sidecar: Sidecar, stem: str) -> dict[str, Any] | BadRecording:
        """The fields that a file gives this recording."""
        try:
            if not os.path.isfile(sidecar.path):
                raise NotLabels(sidecar.path, None, "it is no file")
            table = read_table(sidecar.path, [SIDECARS[sidecar.suffix]])
            own = [row for row in table.rows if len(table.rows) == 1 or row.fields["audio"] == stem]
            if table.rows and not own:
                raise FormatError(sidecar.path, None, f"of its recordings, none is named {shown(stem)}")
        except NotLabels as error:
            self.passed_over[sidecar.path] = error.cause
            return {}
        except (FormatError, OSError) as error:
            self.passed_over[sidecar.path] = getattr(error, "cause", str(error))
            return BadRecording("bad_sidecar", shown(str(error)))
        self.passed_over[sidecar.path] = "it says nothing about the speech that is used"
        self.notes += unused_in(sidecar.path, table)
        fields = own[0].fields if own else {}
        return fields | {name: _Sweep(fields[name]) for name in ("cues", "turns") if name in fields}

    def _combined(
        self, found: list[tuple[Sidecar, dict[str, Any] | BadRecording]], excerpt: Excerpt, given: Annotations
    ) -> Annotations:
        combined: Annotations = {}
        for sidecar, fields in found:
            if isinstance(fields, BadRecording) or not (own := _annotations(sidecar, fields, excerpt)):
                continue
            self.used.add(sidecar.path)
            if _has_text(given) or _has_text(combined):
                if "text" in combined and "text" in own and add_text(combined, own["text"]):
                    why = f"{combined['text_from']} has another text. The one that matches the speech is used"
                    self.notes.append(Unused(shown(sidecar.path), why))
                own = {name: own[name] for name in own.keys() - {"text", "words", "cues", "text_from"}}
            combined = own | combined
        for sidecar, fields in found:
            # Another file can stand in for a text, but not for the turns.
            if isinstance(fields, BadRecording) and (sidecar.suffix == "rttm" or not _has_text(combined)):
                self.used.add(sidecar.path)  # The rejection names it.
                raise fields.with_traceback(None)
        return combined

    def _folder(self, folder: str) -> _Folder:
        if folder not in self._folders:
            names = _names(folder)
            files = [(folder, name) for name in names]
            files += [(other, name) for other in self._trees.text_folders(folder) for name in _names(other)]
            audio = frozenset(name for name in names if file_type(name) is FileType.AUDIO)
            speaker, info = self._trees.speaker(folder)
            self.used.update(filter(None, [info]))
            self._folders[folder] = _Folder(
                _by_name(files, audio), audio if speaker else frozenset(), speaker
            )
        return self._folders[folder]


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder or os.sep))
    return []


def _by_name(files: list[tuple[str, str]], audio: frozenset[str]) -> dict[str, list[Sidecar]]:
    """Under their recording's name: the very one, else in another letter case, else without a tag."""
    labels = [
        (folder, name)
        for folder, name in files
        if name not in audio and "." in name[1:]
        if name.rpartition(".")[2].lower() in SIDECARS or file_type(name) is FileType.OTHER_LABELS
    ]
    exact = (
        {key for name in audio for key in (name, stem_of(name), utterance(stem_of(name)))} if labels else ()
    )
    folded = {_folded(key): key for key in sorted(exact)}
    by_name: dict[str, list[Sidecar]] = {}
    for folder, name in labels:
        stem, _, suffix = name.rpartition(".")
        start, _, tag = stem.rpartition(".")
        owners = (
            (key if key in exact else folded.get(_folded(key)), tag)
            for key, tag in ((stem, ""), (start, tag))
        )
        owner, tag = next((pair for pair in owners if pair[0]), (stem, ""))
        by_name.setdefault(owner or stem, []).append(
            Sidecar(folder + os.sep + name, suffix.lower(), tag.lower())
        )
    return by_name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _has_text(annotations: Annotations) -> bool:
    return "text" in annotations or "words" in annotations


def _objection(
    sidecar: Sidecar, others: list[Sidecar], excerpt: Excerpt, given: Annotations, language: str | None
) -> str | None:
    """Why a file is not for this part, as far as its name tells."""
    if sidecar.suffix not in SIDECARS:
        return NOT_READ
    if excerpt.channel is not None:
        return "it describes all channels, and a manifest takes one"
    if sidecar.suffix in {"txt", "json"} and excerpt != WHOLE_FILE:
        return "it describes a whole file that a manifest cuts up"
    if _has_text(given) and sidecar.suffix not in {"json", "rttm"}:
        return "a manifest gives the text"
    if sidecar.tag != "normalized" and any(
        o.tag == "normalized" and o.suffix == sidecar.suffix for o in others
    ):
        return "the normalised text is used"
    if sidecar.tag in {"", "normalized"}:
        return None
    try:
        stated = normalize_language(sidecar.tag.removesuffix("-orig"))
    except MosscapError:
        return f"only a language or `normalized` may stand before .{sidecar.suffix}"
    return None if language in {None, stated} else "it is in another language than the recording"


def _annotations(sidecar: Sidecar, fields: dict[str, Any], excerpt: Excerpt) -> Annotations:
    origin = shown(sidecar.path)
    if "turns" in fields:
        length_s = (excerpt.end_s or math.inf) - (excerpt.start_s or 0)
        turns = tuple(
            Turn(max(turn.start_s, 0.0), round(min(turn.end_s, length_s), 6), turn.speaker)
            for turn in fields["turns"].within(excerpt, 0)
            if turn.end_s > turn.start_s
        )
        return {"turns": turns, "speaker_from": origin} if turns else {}
    if "cues" not in fields:
        return with_origin(read_annotations(fields), origin) if excerpt == WHOLE_FILE else {}
    if not (cues := fields["cues"].within(excerpt, _CUE_SLACK_S)):
        return {}
    voices = {"speaker_from": origin} if any(cue.speaker for cue in cues) else {}
    return {"cues": cues, "text": "\n".join(cue.text for cue in cues), "text_from": origin, **voices}


class _Sweep(Generic[Timed]):
    """Hands timed labels to spans, both in order of their starts, in one pass."""

    def __init__(self, labels: Sequence[Timed]) -> None:
        self._waiting: list[Timed] = list(reversed(labels))
        self._open: list[Timed] = []

    def within(self, excerpt: Excerpt, slack_s: float) -> tuple[Timed, ...]:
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
            or excerpt == WHOLE_FILE
        )
