"""The text of a small file that describes one recording, beside it or in its shard."""

from pathlib import Path
from typing import IO

from mosscap_resources.audio import limits
from mosscap_resources.errors import BadRecording
from mosscap_resources.files import is_valid_text, opens_like_text, shown


def read_note(name: str, data: IO[bytes], size: int) -> str:
    """Raises ValueError with a sentence about `name`."""
    if size > limits.MAX_TEXT_BYTES:
        raise ValueError(f"{name} is larger than the limit of {limits.MAX_TEXT_BYTES >> 20} MB.")
    text = data.read(size).decode("utf-8-sig", errors="surrogateescape")
    if not (is_valid_text(text) and opens_like_text(text)):
        raise ValueError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return text


def read_sidecar(path: str) -> str:
    file = Path(path)
    try:
        size = file.stat().st_size
        if not file.is_file():
            return ""
        with file.open("rb") as data:
            return read_note(path, data, size)
    except (ValueError, OSError) as error:
        raise BadRecording("bad_sidecar", shown(str(error))) from error
