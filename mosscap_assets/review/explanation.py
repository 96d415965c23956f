"""Why a recording's sentences got their captions: for `mosscap explain` and the review page alike."""

from dataclasses import dataclass

from mosscap_assets.captioning.explain import Reason
from mosscap_assets.project import Project
from mosscap_assets.stages.baseline_stats import baseline_of
from mosscap_assets.stages.captions import CAPTIONS, judged_sentences
from mosscap_assets.stages.gated_emotions import GATED_EMOTIONS
from mosscap_assets.stages.graph import GRAPH


@dataclass(frozen=True)
class Explanation:
    reasons: dict[str, list[Reason]]
    """By sentence id."""
    pending: list[str]
    """Edits since the last run. With any, the reasons may not be those of the stored caption."""


def explain_sentences(project: Project, recording_id: str) -> Explanation:
    lineage = GRAPH.lineage(project)
    [batch] = CAPTIONS.batches(lineage, lineage.recordings.filter(recording_id=recording_id))
    stages = [stage for stage in (*CAPTIONS.ancestors, CAPTIONS) if stage in GRAPH.later]
    pending = [change for stage in stages for change in stage.changes(lineage, batch.shared("language"))]
    if not (baseline := baseline_of(lineage, batch)).scores:
        return Explanation({}, pending)
    sentences, gated = judged_sentences(lineage, batch), batch.rows(GATED_EMOTIONS.name)
    return Explanation(project.captioner(baseline).explain(sentences, gated), pending)
