"""LAION's published "average voice".

This is their baseline of recorded speech. The one that replaced it as their default is of extreme synthetic
takes, and the spread that they corrected with it has a floor in captioning/baseline.py.
"""

import hashlib
from pathlib import Path

from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.baseline_download import download_baseline

FILE_NAME = "baseline_stats.json"
COMMIT = "042cab6a0b84590083566e6162016735225fd0c8"
SHA256 = "08e90aed289043afa3ff1d30b8c1c8b5b657813a8b49be43450c2273390a52c8"


def published_baseline(model_folder: str) -> Path:
    """The copy in the model folder, else the pinned download."""
    if model_folder and (beside_models := Path(model_folder) / FILE_NAME).is_file():
        if not _is_published(beside_models.read_bytes()):
            raise MosscapError(
                f"{beside_models} is not LAION's published baseline. To use it, set laion.baseline_file."
            )
        return beside_models
    return download_baseline(COMMIT, FILE_NAME, _is_published, "laion.baseline_file")


def _is_published(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256
