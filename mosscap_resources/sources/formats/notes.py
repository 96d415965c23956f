"""The text of a small file that describes one recording, beside it or in its shard."""

from pathlib import Path
from typing import IO

from mosscap_resources.audio import limits
from mosscap_resources.errors import BadRecording
from mosscap_resources.files import shown

_NOT_TEXT = "it is not UTF-8 text. Save it as UTF-8."


def read_note(data: IO[bytes], size: int) -> str:
    """Raises ValueError with the cause."""
    if size > limits.MAX_TEXT_BYTES:
        raise ValueError(f"it is larger than the limit of {limits.MAX_TEXT_BYTES >> 20} MB")
    try:
        text = data.read(size).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(_NOT_TEXT) from error
    if "\0" in text:  # Valid UTF-8, but not text.
        raise ValueError(_NOT_TEXT)
    return text


def read_sidecar(path: str) -> str:
    file = Path(path)
    try:
        size = file.stat().st_size
        if not file.is_file():
            return ""
        with file.open("rb") as data:
            return read_note(data, size)
    except (ValueError, OSError) as error:
        cause = getattr(error, "strerror", error)
        raise BadRecording("bad_sidecar", f"{shown(path)} cannot be read: {cause}") from error
