"""Speaker turns in RTTM."""

from operator import attrgetter

from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Turn
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.fields import plain_text, seconds
from mosscap_resources.sources.formats.table import (
    FormatError,
    InputFile,
    ManifestTable,
    RawRow,
    read_whole_text,
)

_OTHER_RTTM_TYPES = {"SPKR-INFO", "LEXEME", "NON-LEX", "NON-SPEECH", "SEGMENT", "NOSCORE", "NO_RT_METADATA"}
_OTHER_RTTM_TYPES |= {"FILLER", "EDIT", "IP", "SU", "CB", "A/P"}


def read_rttm(file: InputFile) -> ManifestTable:
    """One row for each recording that it names."""
    turns_of: dict[str, set[Turn]] = {}
    for number, line in enumerate(read_whole_text(file.path).splitlines(), 1):
        cells = line.lstrip("\ufeff").split()
        if not cells or cells[0].startswith((";", "#")) or cells[0].upper() in _OTHER_RTTM_TYPES:
            continue
        try:
            name, turn = _turn(cells)
        except BadRecording as error:
            raise FormatError(file.path, number, error.detail) from error
        turns_of.setdefault(name, set()).add(turn)
    order = attrgetter("start_s", "end_s", "speaker")
    return ManifestTable(
        [RawRow(1, {"audio": name, "turns": sorted(turns, key=order)}) for name, turns in turns_of.items()]
    )


def _turn(cells: list[str]) -> tuple[str, Turn]:
    # The format has no quoting, so names with spaces are placed by the two empty fields between them.
    gap = next((at for at in range(5, len(cells) - 2) if cells[at] == cells[at + 1] == "<NA>"), 5)
    speaker = cells[gap + 2 :]
    speaker = speaker[: speaker.index("<NA>")] if speaker[-2:] == ["<NA>", "<NA>"] else speaker[:1]
    if cells[0].upper() == "SPEAKER" and speaker:
        start, duration = seconds("start", cells[gap - 2]), seconds("duration", cells[gap - 1])
        if start is not None and duration is not None:
            turn = Turn(start, round(start + duration, 6), plain_text("speaker", " ".join(speaker)))
            return " ".join(cells[1 : gap - 3]), turn
    raise BadRecording(RejectionReason.BAD_SIDECAR, "expected SPEAKER file 1 start duration <NA> <NA> name")
