"""Tables with no header, as LJSpeech has: id|text, or id|text|text with numbers spelled out."""

from collections.abc import Iterator
from statistics import median, mode

from rapidfuzz.fuzz import ratio

from mosscap_resources.sources.formats.delimited import find_header, records
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.sources.formats.table import Line, Row, Table, TextFile, is_blank


def read_ljspeech(file: TextFile) -> Table | None:
    if find_header(file).is_certain or not (layout := _layout(file)):
        return None
    delimiter, width = layout
    return Table(list(_rows(list(file.lines()), delimiter, width)), delimiter)


def _filled(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _layout(file: TextFile) -> tuple[str, int] | None:
    """The delimiter, and the number of columns."""
    lines = [line for line in file.head if line and not is_blank(line)]
    for delimiter in "|\t;,":
        sample = [
            _filled(cells) for _, cells in records([*lines], 0, delimiter, 2) if isinstance(cells, list)
        ]
        sample = [cells for cells in sample if len(cells) > 1]
        if not sample or 2 * len(sample) < len(lines):
            continue
        width = mode(map(len, sample))
        pairs = [cells[1:] for cells in sample if len(cells) == 3 and cells[1].strip()]
        alike = sum(ratio(written.lower(), spoken.lower()) > 60 for written, spoken in pairs)
        fits = width == 2 or (width == 3 and 4 * alike >= len(pairs))
        # Without pipes, it may as well be labels, or descriptions under a header that we do not know.
        has_sentences = median(len(cells[-1].split()) for cells in sample) >= 3
        starts_with_data = width == 3 or file_type(sample[0][0]) is FileType.AUDIO
        if fits and (delimiter == "|" or (has_sentences and starts_with_data)):
            return delimiter, width
        if delimiter == "|":
            cause = "it is unclear what the columns hold. Add a header line such as audio|speaker|text."
            raise file.unusable(1, cause)
    return None


def _rows(lines: list[Line], delimiter: str, width: int) -> Iterator[Row]:
    # LJSpeech's quotes belong to the speech, unless a spreadsheet has put them around the ids too.
    bare = delimiter == "|" and not any(line and line.startswith('"') for line in lines)
    started = False
    for number, cells in records(lines, 0, delimiter, width, bare):
        if isinstance(cells, Row):
            yield cells
        elif len(_filled(cells)) > (0 if started else 1):  # Titles have one cell.
            started = True
            problem = f"{len(cells)} cells where other rows have {width}" if len(cells) > width else None
            yield Row(number, {"audio": cells[0], "text": cells[-1] if cells[1:] else ""}, problem)
