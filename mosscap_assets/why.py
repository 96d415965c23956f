"""Why a recording's sentences got their captions: for `mosscap explain` and the review page alike."""

from dataclasses import dataclass

from mosscap_assets.captioning.explain import Reason, explain_recording
from mosscap_assets.captions.stage import judged_sentences
from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.recipes import ASSETS, describe_changes
from mosscap_assets.graph.table_work import Batch
from mosscap_assets.project import Project


@dataclass(frozen=True)
class Why:
    reasons: dict[str, list[Reason]]
    """By sentence id."""
    pending: list[str]
    """Edits since the last run. With any, the reasons may not be those of the stored caption."""


def explain_sentences(project: Project, recording_id: str) -> Why:
    lineage = Lineage(project)
    batch = Batch(lineage, lineage.recordings.filter(recording_id=recording_id), {})
    partitions = dict.fromkeys(ASSETS[1:-1], batch.language)
    partitions["baseline_stats"] = lineage.baseline_partition(batch.language)
    pending = [
        change for asset, partition in partitions.items() for change in _changes(lineage, asset, partition)
    ]
    if batch.baseline_name not in lineage.baselines:
        return Why({}, pending)
    sentences, gated = judged_sentences(batch), batch.rows("gated_emotions")
    return Why(
        explain_recording(sentences, gated, batch.baseline, project.lexicon, project.settings.captions),
        pending,
    )


def _changes(lineage: Lineage, asset: str, partition: str) -> list[str]:
    stored = lineage.store.recipe(asset, partition)
    return (
        [f"{asset} is not made yet"] if stored is None else describe_changes(stored, lineage.recipes[asset])
    )
