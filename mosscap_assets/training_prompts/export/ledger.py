"""The files that mosscap wrote in the export folder. Nothing else there is ever replaced or deleted.

A line has a name and, once the file is written, its size and digest. Times would differ from one run to the
next, so the ledger's own time stands for them: only a file that is newer is read to see if it has changed.
"""

import os
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path

from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import PARTIAL_SUFFIX, write_text
from mosscap_resources.system.hashing import file_digest

LEDGER = ".mosscap-files"


def is_clip(name: str) -> bool:
    return name.startswith("clips/") and name.endswith(".flac")


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / LEDGER
        self._written_ns, self._read_some = 0, False
        self.stamps: dict[str, str] = {}
        """Empty for a file that was claimed, and may not have been written."""
        with suppress(FileNotFoundError):
            self._written_ns = self._path.stat().st_mtime_ns
            lines = (line.partition(" ") for line in self._path.read_text("utf-8", "replace").splitlines())
            self.stamps = {
                name: stamp for name, _, stamp in lines if ".." not in name and name[:1] not in "/"
            }

    def changed(self) -> Iterator[str]:
        """The files that are gone, or no longer as they were written."""
        return (name for name, stamp in self.stamps.items() if stamp and not self._matches(name, stamp))

    def _matches(self, name: str, stamp: str) -> bool:
        try:
            stat = os.stat(f"{self._folder}/{name}")  # noqa: PTH116, pathlib is too slow for a million files
        except OSError:
            return False
        if not stamp.startswith(f"{stat.st_size} "):
            return False
        if stat.st_mtime_ns <= self._written_ns:
            return True
        self._read_some = True
        return self._stamp(name) == stamp

    def is_intact(self) -> bool:
        intact = next(self.changed(), None) is None
        if intact and self._read_some:
            # After a copy that renewed the files' times, they are read once and not on every run.
            with suppress(OSError):
                os.utime(self._path)
        return intact

    def present(self) -> set[str]:
        names: set[str] = set()
        for parent, _, files in os.walk(self._folder, followlinks=True):
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(self._folder).parts)
            names.update(prefix + name for name in files)
        return names

    def claim(self, wanted: Set[str], on_disk: Set[str]) -> None:
        """Note the files before writing them, so that a killed run leaves none unaccounted for."""
        # A clip's name is a hash of its audio, so one that is there but not listed is still that clip.
        if foreign := sorted(name for name in (wanted & on_disk) - self.stamps.keys() if not is_clip(name)):
            raise MosscapError(
                f"{self._folder / foreign[0]} was not written by mosscap. Move it out of the way."
            )
        self.stamps = dict.fromkeys(wanted, "") | self.stamps
        self._write()

    def settle(self, wanted: Set[str], on_disk: Set[str]) -> None:
        """Remove the files that are no longer wanted, and stamp those that were written."""
        stale = self.stamps.keys() - wanted
        for name in stale | {name for name in on_disk if name.endswith(PARTIAL_SUFFIX)}:
            (self._folder / name).unlink(missing_ok=True)
        for parent in {(self._folder / name).parent for name in stale} - {self._folder}:
            with suppress(OSError):  # it still holds other files
                parent.rmdir()
        self.stamps = {name: (is_clip(name) and self.stamps[name]) or self._stamp(name) for name in wanted}
        self._write()

    def _stamp(self, name: str) -> str:
        return f"{(self._folder / name).stat().st_size} {file_digest(self._folder / name)}"

    def _write(self) -> None:
        lines = (f"{name} {stamp}".rstrip() + "\n" for name, stamp in sorted(self.stamps.items()))
        write_text(self._path, "".join(lines))
