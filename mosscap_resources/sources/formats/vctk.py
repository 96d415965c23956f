"""Corpora that keep texts in a tree beside the sound's, as VCTK does with wav48/p225 and txt/p225."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from mosscap_resources.sources.formats.table import FormatError, read_whole_text
from mosscap_resources.system.files import printable_path

_AUDIO_TREE = re.compile(r"wav|audio|flac|mp3|clips", re.IGNORECASE)
_TEXT_TREE = re.compile(r"te?xts?|transcript(ion)?s?|labs?|subtitles|srt|vtt|rttms?", re.IGNORECASE)
# Under other names, such a folder may as well hold an episode with many voices.
_SPEAKERS_FILE = re.compile(
    r"/(?:wav\d\d[^/]*/|(?:wav|flac)s?/(?=p\d))(?P<speaker>[^/]+)/(?P=speaker)_[^/]+$", re.I
)
_MICROPHONE = re.compile(r"_mic\d$", re.IGNORECASE)


class VctkLayout:
    """Finds the text folders and the speaker table beside an audio tree, and remembers recent listings."""

    def __init__(self) -> None:
        self._children = lru_cache(maxsize=64)(_children)
        self._speakers = lru_cache(maxsize=4)(_speakers)

    def text_folders(self, audio_folder: str) -> list[str]:
        if not (tree := _tree(audio_folder)):
            return []
        trees = [path for path in self._children(tree.parent) if _TEXT_TREE.fullmatch(path.name)]
        return [str(path / Path(audio_folder).relative_to(tree)) for path in trees]

    def speaker(self, audio: str) -> tuple[dict[str, str], str | None]:
        """The fields of the speaker whom a VCTK folder is named after, and the file that describes them."""
        if not (match := _SPEAKERS_FILE.search(audio)):
            return {}, None
        name, files = match["speaker"], self._children(Path(audio).parents[2])
        if not any(_TEXT_TREE.fullmatch(path.name) for path in files):
            return {}, None
        info = next((str(path) for path in files if path.name.lower() == "speaker-info.txt"), None)
        described = self._speakers(info).get(name.lower().lstrip("p"), {}) if info else {}
        return {"speaker": printable_path(name), **described}, info


def first_microphone(audio: str) -> str | None:
    """For a take from VCTK's second microphone, the path that the first one's would have."""
    if "_mic2." in audio and _SPEAKERS_FILE.search(audio):
        return "_mic1.".join(audio.rsplit("_mic2.", 1))
    return None


def utterance_id(stem: str) -> str:
    """VCTK 0.92 has each utterance from two microphones, and one text."""
    return _MICROPHONE.sub("", stem)


def _tree(audio_folder: str) -> Path | None:
    folder = Path(audio_folder)
    return next((path for path in (folder, folder.parent) if _AUDIO_TREE.match(path.name)), None)


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _speakers(path: str) -> dict[str, dict[str, str]]:
    """The speakers in speaker-info.txt by their number, since the first release writes 225 for p225."""
    try:
        rows = [cells for line in read_whole_text(path).lower().splitlines() if (cells := line.split())]
    except (OSError, FormatError):
        return {}
    if not rows or rows[0][:3] != ["id", "age", "gender"]:
        return {}
    return {name.lstrip("p"): dict(zip(("age", "gender"), cells, strict=False)) for name, *cells in rows[1:]}
