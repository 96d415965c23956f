"""What each asset is made with. Result keys, Dagster's code versions and `mosscap plan` all start here."""

from pathlib import Path

from mosscap_assets.alignment.align import ALIGNMENT_VERSION
from mosscap_assets.project import Project
from mosscap_assets.settings.model import Settings
from mosscap_resources.asr.registry import asr_identity, detector_identity
from mosscap_resources.errors import MosscapError
from mosscap_resources.keys import digest, file_digest
from mosscap_resources.scorers.registry import SCORERS
from mosscap_resources.store.store import Recipe
from mosscap_resources.voices.speakers import speakers_identity

# Raise a number when that stage's code gives other results for the same input.
CODE_VERSIONS = {
    "raw_audio": 1,
    "alignments": ALIGNMENT_VERSION,
    "sentence_scores": 1,
    "baseline_stats": 1,
    "gated_emotions": 1,
    "captions": 1,
    "training_prompts": 1,
}
ASSETS = tuple(CODE_VERSIONS)
MODEL_ASSETS = ("alignments", "sentence_scores")
TABLE_ASSETS = ("baseline_stats", "gated_emotions", "captions", "training_prompts")


def recipes(project: Project) -> dict[str, Recipe]:
    settings = project.settings
    scorer = SCORERS[settings.scoring.scorer]
    ingredients: dict[str, Recipe] = {
        "raw_audio": {
            **_tables(settings, "inputs"),
            "the language detector": detector_identity(settings.asr),
        },
        "alignments": {
            **_tables(settings, "asr", "alignment", "speakers"),
            "compute.precision": settings.compute.precision,
            "the ASR model": asr_identity(settings.asr, settings.compute, "en"),
            "the speaker model": speakers_identity(settings.speakers),
        },
        "sentence_scores": {
            **_tables(settings, "scoring"),
            "the scorer's weights": scorer.identity(settings.scorer_settings, settings.compute),
        },
        "baseline_stats": {
            **_tables(settings, "baseline", without="baseline.file"),
            "the baseline file": _baseline_file_key(settings),
        },
        "gated_emotions": _tables(settings, "gate"),
        "captions": {
            **_tables(settings, "quality", "captions"),
            "the lexicon": project.lexicon.key,
            "the corrections": digest(project.corrections),
        },
        "training_prompts": _tables(settings, "augment", "export"),
    }
    return {
        asset: {**recipe, "mosscap's code": CODE_VERSIONS[asset]} for asset, recipe in ingredients.items()
    }


def code_versions(project: Project) -> dict[str, str]:
    """Each version covers the recipes before it too, since Dagster only marks direct dependents stale.

    raw_audio's is left out of the rest: what it passes on is covered by its data version.
    """
    ordered = list(recipes(project).values())
    return {asset: digest(ordered[1 : at + 1] or ordered[0]) for at, asset in enumerate(ASSETS)}


def describe_changes(before: Recipe, after: Recipe) -> list[str]:
    return [
        f"{name} changed from {before.get(name)!r} to {value!r}" if "." in name else f"{name} changed"
        for name, value in after.items()
        if before.get(name) != value
    ]


def _tables(settings: Settings, *tables: str, without: str = "") -> Recipe:
    dumped = settings.model_dump(mode="json", include=set(tables))
    flat = {f"{table}.{key}": value for table, values in dumped.items() for key, value in values.items()}
    return {name: value for name, value in flat.items() if name != without}


def _baseline_file_key(settings: Settings) -> str | None:
    if settings.baseline.source == "file":
        path = settings.baseline.file
    elif settings.baseline.source != "reference":
        return None
    elif settings.scoring.scorer == "probe":
        path = SCORERS["probe"].reference_baseline(settings.probe)
    elif not (path := settings.laion.baseline_file):
        return "published"  # pinned, so it need not be fetched to be told apart
    try:
        return file_digest(Path(path))
    except OSError as error:
        raise MosscapError(f"The baseline {path} cannot be read: {error.strerror}") from error
