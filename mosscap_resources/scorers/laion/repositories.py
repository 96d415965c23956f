"""Which of LAION's files are needed, at which revisions, and where they lie on this machine."""

import sys
from dataclasses import dataclass
from pathlib import Path

from mosscap_resources.inference import hub
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS, LONGER_NAMES


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str
    megabytes: int
    files: tuple[str, ...]

    @property
    def hub_id(self) -> str:
        return f"laion/{self.name}"


def _emotion_file(emotion: str) -> str:
    stem = LONGER_NAMES.get(emotion, emotion).replace("/", "_").replace(" ", "_")
    return f"model_{stem}_best.pth"


VOICENET = Repository(
    "voicenet-dimension-predictors-commercial",
    "cdafe5170561eaadb09f012ed5ae48e4f82b7b91",
    12,
    tuple(f"regression/{code}.pt" for code in DIMENSIONS),
)
GENUINENESS = Repository(
    "voiceclap-commercial-genuineness",
    "36526b2264d92c61b372248253de4270791f52ee",
    1,
    ("genuineness_head.pt",),
)
BLEND = Repository(
    "voiceclap-commercial-vocalburst-blend",
    "fe7086f447f1de2aeb0fbf78f02b99b9c5e5074a",
    1,
    ("blend_head_commercial.pt",),
)
VOICECLAP = Repository(
    "voiceclap-commercial",
    "4e0170bf9a7e29704dd3a26ca92855b3cdd8706c",
    453,
    ("config.json", "configuration_voiceclap.py", "modeling_voiceclap.py", "model.safetensors"),
)
BUD_E = Repository(
    "BUD-E-Whisper",
    "9400e6740ea103bf619a4ce66374576fab8a4e23",
    967,
    ("config.json", "preprocessor_config.json", "model.safetensors"),
)
EMPATHIC_INSIGHT = Repository(
    "Empathic-Insight-Voice-Plus",
    "9ceb45912f4d555fc0210e92ec8459234b3992ec",
    11_798,
    tuple(map(_emotion_file, EMOTIONS)),
)
LOCATOR = Repository("vocalburst-locator", "3e4a8392fe0c2ee56e375b6244b033c96110287c", 972, ("model_v2.pt",))
CLASSIFIERS = {
    16: Repository(
        "vocal-burst-detector-commercial",
        "67bbf412eb85c49ba96548488461b693a7be7de3",
        4,
        tuple(f"vocal_burst_mlp_prod_s{seed}.pt" for seed in range(5)),
    ),
    # LAION's own code names no revision of this one.
    83: Repository("vocal-burst-detector-v2", "main", 1, ("vocal_burst_mlp_v2.pt",)),
}

Folders = dict[Repository, Path]


def needed(bursts: bool, burst_classes: int) -> list[Repository]:
    """Smallest first, so that a refusal comes before the long download."""
    scoring = [VOICENET, GENUINENESS, BLEND, VOICECLAP, BUD_E, EMPATHIC_INSIGHT]
    locating = [LOCATOR, CLASSIFIERS[burst_classes]] if bursts else []
    return sorted(scoring + locating, key=lambda repository: repository.megabytes)


def paths(folders: Folders, repository: Repository) -> list[Path]:
    return [folders[repository] / name for name in repository.files]


def fetch_all(folder: str, bursts: bool, burst_classes: int = 16) -> Folders:
    """From the subfolders of `folder`, or from the Hub if it is empty."""
    repositories = needed(bursts, burst_classes)
    if folder:
        return {
            each: hub.fetch(str(Path(folder).absolute() / each.name), each.files) for each in repositories
        }
    missing = [each for each in repositories if not hub.cached_files(each.hub_id, each.files, each.revision)]
    if missing:
        total = sum(each.megabytes for each in missing)
        print(f"The laion scorer needs up to {total:,} MB that are not in the cache yet:", file=sys.stderr)
        for each in missing:
            print(f"{each.megabytes:>9,} MB  {each.hub_id}", file=sys.stderr)
    return {each: hub.fetch(each.hub_id, each.files, each.revision) for each in repositories}
