"""The files that mosscap wrote in the export folder. Nothing else there is ever replaced or deleted."""

import os
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from mosscap_resources.errors import MosscapError
from mosscap_resources.files import PARTIAL_SUFFIX, write_text

LEDGER = ".mosscap-files"


def owned(folder: Path) -> set[str]:
    path = folder / LEDGER
    names = path.read_text("utf-8").split() if path.exists() else []
    return {name for name in names if ".." not in name and not name.startswith("/")}


def present(folder: Path) -> set[str]:
    names: set[str] = set()
    for parent, _, files in os.walk(folder, followlinks=True):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names.update(prefix + name for name in files)
    return names


def is_whole(folder: Path) -> bool:
    return (folder / LEDGER).exists() and owned(folder) <= present(folder)


def claim(folder: Path, wanted: Set[str], on_disk: Set[str]) -> None:
    """Note the files before writing them, so that a killed run leaves none unaccounted for."""
    ours = owned(folder)
    # A clip's name is a hash of its audio, so one that is there but not listed is still that clip.
    if foreign := sorted(name for name in (wanted & on_disk) - ours if not name.startswith("clips/")):
        raise MosscapError(f"{folder / foreign[0]} was not written by mosscap. Move it out of the way.")
    if not (ours and wanted <= ours):
        _write(folder, ours | wanted)


def release_others(folder: Path, wanted: Set[str], on_disk: Set[str]) -> None:
    stale = owned(folder) - wanted
    for name in stale | {name for name in on_disk if name.endswith(PARTIAL_SUFFIX)}:
        (folder / name).unlink(missing_ok=True)
    for parent in {(folder / name).parent for name in stale} - {folder}:
        with suppress(OSError):  # it still holds other files
            parent.rmdir()
    if stale:
        _write(folder, wanted)


def _write(folder: Path, names: Set[str]) -> None:
    write_text(folder / LEDGER, "".join(f"{name}\n" for name in sorted(names)))
