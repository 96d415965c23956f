"""The `ears` scorer as the registry sees it."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from mosscap_resources.config.section import FilePathSetting, Section
from mosscap_resources.inference import hub
from mosscap_resources.inference.devices import ComputeSettings, runs_int8, thread_count
from mosscap_resources.scorers.base import ScoringModel, Verification
from mosscap_resources.scorers.ears import baseline
from mosscap_resources.scorers.ears.release import REVISION, model_files, open_release
from mosscap_resources.system.hashing import digest, file_digest

EARS_VERSION = 1


class EarsSettings(Section):
    """LAION's Humaneness Ears, used when scoring.scorer is "ears"."""

    size: Literal["base", "medium"] = Field(
        "base",
        description="`base` has 26M parameters, and is about as fast as `probe`. `medium` has 97M, and is"
        " a little more accurate.",
    )
    folder: FilePathSetting = Field(
        "",
        description="A local copy of laion/humaneness-ears-base-medium. If empty, the pinned revision is "
        "downloaded.",
    )
    baseline_file: FilePathSetting = Field(
        "",
        description=f"A local copy of {baseline.OF_SPEECH}, from "
        "LAION-AI/procedural-voice-captions on GitHub. If empty, the one in `folder` is used,"
        " or it is downloaded if no folder is set.",
    )


SETTINGS = EarsSettings
VERIFICATION = Verification(
    lowest_r=0.3,
    share=0.75,
    needs_self_check=True,
    caveat="It was tuned on other labels than the laion scorer's, so it follows those only loosely.",
)


def identity(settings: EarsSettings, compute: ComputeSettings) -> str:
    files = [str(Path(settings.folder).absolute() / name) for name in model_files(settings.size)]
    weights = list(map(hub.model_identity, files)) if settings.folder else REVISION
    return digest("ears", EARS_VERSION, settings.size, weights, compute.precision)


def prepare(settings: EarsSettings) -> None:
    open_release(settings.folder, settings.size)


def load(settings: EarsSettings, compute: ComputeSettings) -> ScoringModel:
    return _load(settings.folder, settings.size, identity(settings, compute), compute)


def scales(settings: EarsSettings) -> list[str]:
    return [baseline.SCALE]


def hears_bursts(settings: EarsSettings) -> bool:
    return True


def errors(settings: EarsSettings) -> dict[str, float]:
    return baseline.ERRORS


def reference_baseline(settings: EarsSettings) -> Path:
    return baseline.in_our_format(_own_baseline(settings) or baseline.downloaded())


def baseline_identity(settings: EarsSettings) -> str:
    own = _own_baseline(settings)
    return file_digest(own) if own else digest(baseline.COMMIT, baseline.OF_SPEECH)


def _own_baseline(settings: EarsSettings) -> Path | None:
    if settings.baseline_file:
        return Path(settings.baseline_file)
    return baseline.in_folder(settings.folder) if settings.folder else None


@cache
def _load(folder: str, size: str, _content: str, compute: ComputeSettings) -> ScoringModel:
    from mosscap_resources.scorers.ears.model import EarsModel, OnnxEncoder

    release = open_release(folder, size)
    if runs_int8(compute):
        return EarsModel(release, OnnxEncoder(release, thread_count(compute)))
    from mosscap_resources.scorers.ears.torch_engine import TorchEncoder

    return EarsModel(release, TorchEncoder(release, compute))
