"""Which files of labels belong to which recording, by their names."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH208

import os
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from mosscap_resources.sources.formats.file_types import FileType, file_type, stem_of
from mosscap_resources.sources.formats.registry import SIDECARS
from mosscap_resources.sources.formats.vctk import Trees, utterance

_RANKS = {suffix: rank for rank, suffix in enumerate(SIDECARS)}


class Sidecar(NamedTuple):
    path: str
    suffix: str
    tag: str
    """What stands between the name and the suffix, as in talk.en.srt and talk.normalized.txt."""


class Beside:
    """Lists each folder once, instead of probing for every recording."""

    def __init__(self) -> None:
        self.trees = Trees()
        self._index = cache(self._by_name)

    def __call__(self, audio: str) -> list[Sidecar]:
        """In order of precedence."""
        folder, _, name = audio.rpartition(os.sep)
        if not (by_name := self._index(folder)):
            return []
        found = [sidecar for key in _keys(name) for sidecar in by_name.get(key, ())]
        return sorted(found, key=lambda one: (_RANKS.get(one.suffix, len(_RANKS)), one.tag != "normalized"))

    def _by_name(self, folder: str) -> dict[str, list[Sidecar]]:
        """Under their recording's name: the very one, else in another letter case, else without a tag."""
        names = _names(folder)
        files = [(folder, name) for name in names]
        files += [(other, name) for other in self.trees.text_folders(folder) for name in _names(other)]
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
    return dict.fromkeys((audio_name, stem_of(audio_name), utterance(stem_of(audio_name))))


def _holds_labels(name: str) -> bool:
    stem, _, suffix = name.rpartition(".")
    return bool(stem) and (suffix.lower() in SIDECARS or file_type(name) is FileType.OTHER_LABELS)


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder or os.sep))
    return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
