"""What a corpus says by its folders: VCTK's tree of texts, and its and the LibriVox corpora's speakers."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from mosscap_resources.sources.formats.columns import columns_of
from mosscap_resources.sources.formats.table import FormatError, read_whole_text
from mosscap_resources.system.files import printable_path

_AUDIO_TREE = re.compile(r"wav|audio|flac|mp3|clips", re.IGNORECASE)
_TEXT_TREE = re.compile(
    r"te?xts?|transcript(ion)?s?|labs?|subtitles|srt|vtt|rttms?|textgrids?", re.IGNORECASE
)
# Under other names, such a folder may as well hold an episode with many voices.
_VCTK_TAKE = re.compile(
    r"/(?:wav\d\d[^/]*/|(?:wav|flac)s?/(?=p\d))(?P<speaker>[^/]+)/(?P=speaker)_[^/]+$", re.IGNORECASE
)
# Podcasts filed by date look like this too, so it takes LibriTTS's two counters or a table of speakers.
_LIBRIVOX_TAKE = re.compile(
    r"/(?P<speaker>\d+)/(\d+)/(?P=speaker)[-_]\2[-_](?:(?P<libritts>\d{6}_\d{6})|\d+)\.\w+$"
)
_MICROPHONE = re.compile(r"_mic\d$", re.IGNORECASE)
_SPEAKER_TABLES = ("speaker-info.txt", "speakers.txt", "speakers.tsv", "metainfo.txt")
_ID_COLUMNS = {"id", "reader", "speaker"}
_BOOKKEEPING = re.compile(
    r"(books|chapters|note|segments|handles|update)\.txt|(.+[._]book|eval_sentences\d*)\.tsv", re.IGNORECASE
)


class CorpusLayouts:
    """Finds the text folders and the speaker table beside an audio tree, and remembers recent listings."""

    def __init__(self) -> None:
        self._children = lru_cache(maxsize=64)(_children)
        self._tables_above = lru_cache(maxsize=64)(self._find_tables)
        self._speakers = lru_cache(maxsize=4)(_speakers)
        self._has_corpus = False

    def text_folders(self, audio_folder: str) -> list[str]:
        if not (tree := _tree(audio_folder)):
            return []
        trees = [path for path in self._children(tree.parent) if _TEXT_TREE.fullmatch(path.name)]
        return [str(path / Path(audio_folder).relative_to(tree)) for path in trees]

    def speaker(self, audio: str) -> tuple[dict[str, str], list[str]]:
        """The fields of the speaker whom a take's folder is named after, and the files that describe them."""
        path = _with_slashes(audio)
        if match := _VCTK_TAKE.search(path):
            tables = self._tables_above(Path(audio).parents[2], 1)
            is_corpus = any(
                _TEXT_TREE.fullmatch(each.name) for each in self._children(Path(audio).parents[2])
            )
        elif match := _LIBRIVOX_TAKE.search(path):
            tables = self._tables_above(Path(audio).parents[2], 3)
            is_corpus = bool(match["libritts"]) or any(match["speaker"] in self._speakers(t) for t in tables)
        if not (match and is_corpus):
            return {}, []
        self._has_corpus, fields = True, {"speaker": printable_path(match["speaker"])}
        for table in tables:
            fields |= self._speakers(table).get(match["speaker"].lower().lstrip("p"), {})
        return fields, tables

    def is_bookkeeping(self, name: str) -> bool:
        """Whether a file comes with a corpus that was found, and says nothing about its speech."""
        return self._has_corpus and _BOOKKEEPING.fullmatch(name) is not None

    def _find_tables(self, folder: Path, levels: int) -> list[str]:
        files = (file for above in [folder, *folder.parents][:levels] for file in self._children(above))
        return [str(file) for file in files if file.name.lower() in _SPEAKER_TABLES]


def first_microphone(audio: str) -> str | None:
    """For a take from VCTK's second microphone, the path that the first one's would have."""
    if "_mic2." in audio and _VCTK_TAKE.search(_with_slashes(audio)):
        return "_mic1.".join(audio.rsplit("_mic2.", 1))
    return None


def utterance_id(stem: str) -> str:
    """VCTK 0.92 has each utterance from two microphones, and one text."""
    return _MICROPHONE.sub("", stem)


def _with_slashes(path: str) -> str:
    return path.replace("\\", "/")


def _tree(audio_folder: str) -> Path | None:
    folder = Path(audio_folder)
    return next((path for path in (folder, folder.parent) if _AUDIO_TREE.match(path.name)), None)


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _speakers(path: str) -> dict[str, dict[str, str]]:
    """The speakers in a table by their number, since VCTK's first release writes 225 for p225."""
    try:
        lines = read_whole_text(path).lower().splitlines()
    except (OSError, FormatError):
        return {}
    rows = (re.findall(r'[^\s|;,"]+', line) for line in lines)
    header = next((cells for cells in rows if {*cells} & _ID_COLUMNS and "gender" in columns_of(cells)), [])
    speakers: dict[str, dict[str, str]] = {}
    for row in (dict(zip(header, cells, strict=False)) for cells in rows):
        labels = {field: row[name] for field, name in columns_of(row).items() if field in {"age", "gender"}}
        speakers |= {row[name].lstrip("p"): labels for name in _ID_COLUMNS & row.keys()}
    return speakers
