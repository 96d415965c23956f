"""Stops a run when a folder's recordings have all gone, which is how an unmounted drive looks."""

# pathlib's `exists` raises on a drive that gives errors.
# ruff: noqa: PTH110

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import local_path, printable_path

FOLDERS_SHOWN = 5
ANYWHERE = (os.sep,)
"""For `removed`, when the user has confirmed."""
_FOLDER = pl.col("path").str.replace(r"[^/\\]*$", "")


def check_missing_folders(before: pl.DataFrame, now: pl.DataFrame, removed: Sequence[str]) -> None:
    """`before` are the published recordings. Moved ones are not lost, nor are those that were `removed`."""
    lost = before.join(now, on="content_id", how="anti").filter(
        ~_FOLDER.is_in(now.select(_FOLDER.drop_nulls().unique()).to_series().implode())
    )
    confirmed = [Path(os.path.realpath(path)) for path in removed]
    files = [
        path
        for path in map(local_path, lost["path"].unique())
        # One that is still there was only taken out of a manifest or of the inputs.
        if not (os.path.exists(path) or any(path.resolve().is_relative_to(each) for each in confirmed))
    ]
    if not files:
        return
    living = {
        parent for path in now.unique(_FOLDER)["path"].drop_nulls() for parent in local_path(path).parents
    }
    folders = sorted({printable_path(str(_highest_emptied(file, living))) for file in files})
    more = f" and {len(folders) - FOLDERS_SHOWN} more" if len(folders) > FOLDERS_SHOWN else ""
    raise MosscapError(
        f"Every recording in {', '.join(folders[:FOLDERS_SHOWN])}{more} has vanished "
        f"({len(files):,} in all). If that is a drive, mount it. If they are gone for good, confirm with "
        "`mosscap run --forget-missing`, or with `forget_missing` in the first asset's Launchpad."
    )


def _highest_emptied(file: Path, living: set[Path]) -> Path:
    """An empty or missing folder stands for all that were in it."""
    folder = file.parent
    while folder.parent not in living and not (os.path.exists(folder) or folder == folder.parent):
        folder = folder.parent
    return folder
