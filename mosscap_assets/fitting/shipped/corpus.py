"""The public data folder, and which of its takes a shipped file may be fitted on. Benchmarks use the rest."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.base import BURSTS, NOISE
from mosscap_resources.system.files import read_toml

FOLDERS = ("emotion", "speech", "voices")
FOLDS = 4
EMOGATOR = "EmoGator"
"""A clone of github.com/fredbuhl/EmoGator, in the data folder."""
_DIVIDED = (
    *("dcase2016", "esc10", "music", "commonvoice", "speechocean", "librispeech"),
    *("cremad", "banglaser", "characters"),
)
_FITTED_WHOLE = (("speech", "mfa"), ("speech", "ami"))
"""These two have fillers. Every other set is left out whole."""

_CHARACTERS = {
    "asmr": "asmr|_afin|_a5c|_g5a",
    "dragon": "dragon|_fB|_g6f",
    "fairy": "fairy|_g5c2",
    "ghost": "ghost",
    "goblin": "goblin|_gFINAL|_g7c",
    "mouse": "mouse|_mbest|_m4c",
    "ork": "ork|_g4c",
    "pain": "pain|_pbest|_p4c",
    "rant": "rant",
    "grief": "sad_",
    "zombie": "zombie|_zfin|_g5z",
}
"""How the file names of `takes/characters` spell each character."""

wave_of = cache(load_audio)


@dataclass(frozen=True)
class Take:
    """One file with its data set's labels."""

    path: Path
    language: str | None = None
    corpus: str = ""
    speaker: str = ""
    """The speaker or uploader, or the file where the set names none."""
    sound: str = "speech"
    kind: str = "speech"
    """The same as `sound` for speech and bursts, and `noise` for any other."""
    fold: int | None = None
    """None for a take that neither the burst head nor the music head is fitted on."""
    text: str | None = None
    gender: str | None = None
    age: float | None = None
    emotion: str | None = None
    seconds: float | None = None
    credit: str | None = None

    @property
    def folder(self) -> str:
        return self.path.parts[-3]


def read_manifest(folder: Path) -> list[dict[str, Any]]:
    """Its rows, with `audio` as an absolute path."""
    rows = map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines())
    return [row | {"audio": str(folder.absolute() / row["audio"])} for row in rows]


def read_takes(folder: Path, *sets: str) -> list[Take]:
    """The takes of these sets, or of all, in the order of the folder's manifest."""
    rows, speakers = read_manifest(folder), defaultdict(set)
    for row in rows:
        row["speaker"] = row.get("speaker") or row["audio"]
        row["sound"] = row.get("sound") or row.get("burst") or "speech"
        speakers[row["set"], row["sound"]].add(row["speaker"])
    number_of = {
        (*key, name): number for key, names in speakers.items() for number, name in enumerate(sorted(names))
    }

    def take(row: dict[str, Any]) -> Take:
        # A third of the sources of each sound in each set are left out.
        number = number_of[row["set"], row["sound"], row["speaker"]]
        fitted = (row["set"] in _DIVIDED and number % 3) or (folder.name, row["set"]) in _FITTED_WHOLE
        kind = "noise" if row["sound"] != "speech" and row["burst"] == "none" else row["sound"]
        labels = {name: row[name] for name in Take.__dataclass_fields__ if name in row}
        fold = number % FOLDS if fitted else None
        return Take(Path(row["audio"]), corpus=row["set"], kind=kind, fold=fold, **labels)

    return [take(row) for row in rows if not sets or row["set"] in sets]


def all_takes(data: Path, *sets: str) -> list[Take]:
    return [take for folder in FOLDERS for take in read_takes(data / folder, *sets)]


def sorted_takes(data: Path) -> list[Take]:
    """The order in which the scenes with bursts and music draw their takes."""
    return sorted(all_takes(data), key=lambda take: (take.folder, take.corpus, take.sound, take.speaker))


def performed_takes(data: Path) -> list[Take]:
    """Shouts, whispers and character voices, which must pass for neither bursts nor music."""
    return read_takes(data / "acted", "banglaser") + read_takes(data / "takes", "characters")


def character_of(path: Path) -> str:
    """The character that a take of `takes` plays, or else its scene."""
    named = (name for name, spellings in _CHARACTERS.items() if re.search(spellings, path.name))
    return next(named, path.name.partition("_")[0])


def emogator_takes(data: Path) -> list[Take]:
    """A third of the contributors are left out."""
    folder = data / EMOGATOR / "data" / "mp3"
    if not folder.is_dir():
        raise MosscapError(f"{folder} is missing. Clone github.com/fredbuhl/EmoGator into {data}.")

    def take(name: str, sound: str) -> Take:
        number, kind = int(speaker := name.partition("-")[0]), sound if sound in BURSTS else NOISE
        return Take(
            folder / f"{name}.mp3",
            None,
            EMOGATOR,
            speaker,
            sound,
            kind,
            number % FOLDS if number % 3 else None,
        )

    listed = read_toml(Path(__file__).with_name("emogator.toml"))
    return [take(name, sound) for sound, names in listed.items() for name in names.split()]


def speaker_split(data: Path, corpus: str, part: str) -> list[Take]:
    """The speaker projection was fitted on `fit`. `tune` set the thresholds, and `test` did neither."""

    def part_of(own: list[Take]) -> str:
        if corpus == "cremad":
            return {3: "test", 7: "tune"}.get(int(own[0].speaker[-4:]) % 8, "fit")
        number = zlib.crc32(own[0].speaker.encode())
        if corpus == "librispeech":  # Its few readers with many takes are too valuable to fit on.
            return ("test", "tune")[number % 2] if len(own) > 1 else "fit"
        return {0: "test", 1: "tune"}.get(number % 8, "fit")

    return [take for own in by_speaker(all_takes(data, corpus)) if part_of(own) == part for take in own]


def by_speaker(takes: Sequence[Take]) -> list[list[Take]]:
    groups = defaultdict(list)
    for take in takes:
        groups[take.speaker].append(take)
    return list(groups.values())
