"""A recording's samples, kept from its one decode for the steps that go back to parts of it."""

import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Wave

HELD_IN_MEMORY_S = 300
_SAMPLE_BYTES = 4


class PcmBuffer:
    """A longer one goes to a nameless file in `folder`, which even a killed process does not leave behind."""

    def __init__(self, folder: Path | None) -> None:
        most_bytes = HELD_IN_MEMORY_S * MODEL_SAMPLE_RATE * _SAMPLE_BYTES
        self._file = SpooledTemporaryFile(most_bytes, dir=str(folder) if folder else None)  # noqa: SIM115
        self._in_use = threading.Lock()

    def record(self, blocks: Iterable[Wave]) -> Iterator[Wave]:
        """Passes the blocks on. Read only once they have all been taken."""
        for block in blocks:
            self._file.write(block.astype(np.float32, copy=False).tobytes())
            yield block

    def read(self, span: Span) -> Wave:
        """A span that passes the recording's end comes back shorter."""
        first, last = (max(0, round(time_s * MODEL_SAMPLE_RATE)) for time_s in span)
        wave = np.empty(max(0, last - first), np.float32)
        with self._in_use:
            self._file.seek(first * _SAMPLE_BYTES)
            return wave[: self._file.readinto(wave.data.cast("B")) // _SAMPLE_BYTES]

    def close(self) -> None:
        self._file.close()
