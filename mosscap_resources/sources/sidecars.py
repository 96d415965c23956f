"""Transcripts and speaker turns that lie beside a recording under its name."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH119, PTH208

import json
import math
import os
from contextlib import suppress
from functools import lru_cache

from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Turn
from mosscap_resources.sources.formats.fields import (
    WHOLE_FILE,
    Annotations,
    Excerpt,
    known_fields,
    read_annotations,
)
from mosscap_resources.sources.formats.file_types import FileType, file_type, stem_of
from mosscap_resources.sources.formats.notes import read_sidecar
from mosscap_resources.sources.formats.rttm import read_rttm

_SUFFIXES = (".txt", ".rttm", ".json")


class Sidecars:
    """Lists each folder once, instead of probing for every recording."""

    def __init__(self) -> None:
        self._folders: dict[str, tuple[dict[str, str], set[str]]] = {}
        self._turns = lru_cache(maxsize=16)(read_rttm)

    def paths(self, audio: str) -> dict[str, str]:
        """By suffix. For a.wav, a.wav.txt comes before a.txt and LibriTTS's a.normalized.txt."""
        folder, _, name = audio.rpartition(os.sep)
        names, _ = self._listing(folder)
        if not names:
            return {}
        stem = stem_of(name)
        return {
            suffix: folder + os.sep + names[start + suffix]
            for suffix in _SUFFIXES
            for start in (stem + ".normalized", stem, name)
            if start + suffix in names
        }

    def is_one(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        return name.lower().endswith(_SUFFIXES) and stem_of(name) in self._listing(folder)[1]

    def annotations(self, audio: str, excerpt: Excerpt, given: Annotations) -> Annotations:
        """`given`, filled in. A file's transcript says nothing about one part of it."""
        paths = self.paths(audio)
        if not paths:
            return given
        annotations: Annotations = {}
        if excerpt == WHOLE_FILE:
            if ".json" in paths:
                annotations |= _emilia_annotations(paths[".json"])
            if ".txt" in paths and not given.keys() & {"text", "words"}:
                annotations |= read_annotations({"text": read_sidecar(paths[".txt"])})
        if ".rttm" in paths:
            turns = _within(self._turns(paths[".rttm"], stem_of(os.path.basename(audio))), excerpt)
            annotations |= {"turns": turns} if turns else {}
        return annotations | given

    def _listing(self, folder: str) -> tuple[dict[str, str], set[str]]:
        if folder not in self._folders:
            names: list[str] = []
            with suppress(OSError):
                names = sorted(os.listdir(folder or os.sep))
            sidecars = {
                stem_of(name) + name[name.rindex(".") :].lower(): name
                for name in names
                if name.lower().endswith(_SUFFIXES)
            }
            audio = [name for name in names if file_type(name) is FileType.AUDIO] if sidecars else []
            self._folders[folder] = sidecars, {*audio, *map(stem_of, audio)}
        return self._folders[folder]


def _emilia_annotations(path: str) -> Annotations:
    """An unpacked shard keeps its JSON files. Other programs' JSON is none of our business."""
    try:
        record = json.loads(read_sidecar(path))
    except (ValueError, RecursionError, BadRecording):
        return {}
    is_emilia = isinstance(record, dict) and "text" in record and record.keys() & {"wav", "dnsmos"}
    return read_annotations(known_fields(record)) if is_emilia else {}


def _within(turns: tuple[Turn, ...], excerpt: Excerpt) -> tuple[Turn, ...]:
    start, end = excerpt.start_s or 0.0, excerpt.end_s or math.inf
    return tuple(
        Turn(round(max(turn.start_s, start) - start, 6), round(min(turn.end_s, end) - start, 6), turn.speaker)
        for turn in turns
        if start < turn.end_s > turn.start_s < end
    )
