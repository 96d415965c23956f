"""The `laion` scorer as the registry sees it. Importing this loads no torch."""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, field_validator

from mosscap_resources.config.section import FilePathSetting, Section, one_of
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.base import Verification
from mosscap_resources.scorers.baseline_download import download_baseline
from mosscap_resources.scorers.laion.repositories import CLASSIFIERS, fetch_all, needed
from mosscap_resources.system.hashing import KEY_LENGTH, digest, file_digest

if TYPE_CHECKING:
    from mosscap_resources.scorers.laion.model import LaionScorer

# LAION's baseline of recorded speech. Their later default is of extreme synthetic takes; the one spread that
# they corrected with it has a floor in captioning/baselines/baseline.py.
FILE_NAME = "baseline_stats.json"
COMMIT = "042cab6a0b84590083566e6162016735225fd0c8"
SHA256 = "08e90aed289043afa3ff1d30b8c1c8b5b657813a8b49be43450c2273390a52c8"

LAION_VERSION = 1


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


class LaionSettings(Section):
    """LAION's own models, used when scoring.scorer is "laion"."""

    folder: FilePathSetting = Field(
        "",
        description="A folder with a subfolder for each model repository, such as BUD-E-Whisper/. "
        "VoiceCLAP's two Python files are run, so use only a folder that you trust. If empty,"
        " the pinned revisions are downloaded.",
    )
    bursts: bool = Field(
        True,
        description="Locate and name laughs, sighs, groans, breaths, hums, grunts, screams and yawns. "
        "This costs a third encoder pass, and one more for each burst.",
    )
    burst_classes: int = Field(
        16,
        description="The head with 16 classes is CC BY 4.0. That with 83 also knows sobs, coughs and "
        "more, but its licence is unknown and its revision is not pinned.",
    )
    baseline_file: FilePathSetting = Field(
        "",
        description="A local copy of LAION's baseline_stats.json. If empty, the one in `folder` is used, "
        "or else the pinned one is downloaded.",
    )

    @field_validator("burst_classes")
    @classmethod
    def _has_a_classifier(cls, classes: int) -> int:
        return int(one_of(str(classes), list(map(str, CLASSIFIERS))))


SETTINGS = LaionSettings
# It should repeat the known scores but for their rounding and the audio's compression.
VERIFICATION = Verification(
    lowest_r=0.8, largest_error=0.06, settings={"bursts": False}, needs_self_check=True
)


def identity(settings: LaionSettings, compute: ComputeSettings) -> str:
    models = [
        [hub.model_identity(str(Path(settings.folder).absolute() / each.name / name)) for name in each.files]
        if settings.folder
        else each.revision
        for each in needed(settings.bursts, settings.burst_classes)
    ]
    return digest("laion", LAION_VERSION, models, compute.precision)


def prepare(settings: LaionSettings) -> None:
    """Fetch the files and check every key and shape, so that a wrong file stops a run before any work."""
    folders = fetch_all(settings.folder, settings.bursts, settings.burst_classes)
    import torch

    from mosscap_resources.scorers.laion.model import LaionScorer

    # Building the scorer is the check. On a CPU its weights are only mapped, not read.
    LaionScorer(folders, ComputeSettings(device="cpu", threads=torch.get_num_threads()))


def scales(settings: LaionSettings) -> list[str]:
    return ["laion"]


def reference_baseline(settings: LaionSettings) -> Path:
    if not settings.baseline_file:
        return published_baseline(settings.folder)
    path = Path(settings.baseline_file)
    if not path.is_file():
        raise MosscapError(f"laion.baseline_file: {path} is not a file.")
    return path


def hears_bursts(settings: LaionSettings) -> bool:
    return settings.bursts


def errors(settings: LaionSettings) -> dict[str, float]:
    """It has no error, since its scores define the scales."""
    return {}


def baseline_identity(settings: LaionSettings) -> str:
    # The download is pinned, so it need not be fetched to be told apart.
    return file_digest(Path(settings.baseline_file)) if settings.baseline_file else SHA256[:KEY_LENGTH]


@cache
def load(settings: LaionSettings, compute: ComputeSettings) -> "LaionScorer":
    folders = fetch_all(settings.folder, settings.bursts, settings.burst_classes)
    from mosscap_resources.scorers.laion.model import LaionScorer

    return LaionScorer(folders, compute)
