"""Publishes the chosen baseline."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mosscap_assets.captioning.baseline import LAION, Baseline, read_baseline
from mosscap_assets.captioning.corpus_baseline import compute_baselines
from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.outcome import Outcome
from mosscap_assets.graph.schemas import TABLES
from mosscap_assets.project import Project
from mosscap_assets.settings.model import Settings
from mosscap_resources.errors import MosscapError
from mosscap_resources.keys import digest
from mosscap_resources.scorers.registry import SCORERS
from mosscap_resources.store.views import connect

ASSET = "baseline_stats"


def fixed_baseline(settings: Settings) -> Baseline | None:
    """The reference or the user's file; None when the baseline is computed from the corpus."""
    scorer = SCORERS[settings.scoring.scorer]
    if settings.baseline.source == "reference":
        path = scorer.reference_baseline(settings.scorer_settings)
    elif settings.baseline.source == "file":
        path = Path(settings.baseline.file)
    else:
        return None
    return read_baseline(path, scorer_name(settings), settings.baseline)


def scorer_name(settings: Settings) -> str:
    """What a baseline must belong to. Other heads give other scores, so they count as another scorer."""
    if settings.scoring.scorer == "laion":
        return LAION
    probe = SCORERS["probe"]
    return probe.scorer_name(probe.heads_path(settings.probe))


def compute_for(lineage: Lineage, languages: Sequence[str]) -> dict[str, Baseline]:
    for language in languages:
        if not lineage.is_current("sentence_scores", language):
            raise MosscapError(
                f'baseline.source = "{lineage.settings.baseline.source}" spans all languages, and '
                f"sentence_scores is out of date for {language}. Run that language too."
            )
    groups = pl.concat(lineage.scored(language).select("recording_id", "baseline") for language in languages)
    with connect(lineage.project.folder) as connection:
        connection.register("groups", groups)
        relation = "SELECT * FROM sentence_scores JOIN groups USING (recording_id)"
        settings = lineage.settings
        return compute_baselines(connection, relation, scorer_name(settings), settings.baseline)


def materialize(project: Project, only: Sequence[str]) -> Outcome:
    lineage, store = Lineage(project), project.store
    stale = {
        lineage.baseline_partition(language): language
        for language in lineage.ready(ASSET, only)
        if not lineage.is_current(ASSET, language)
    }
    for partition, language in stale.items():
        fixed = fixed_baseline(project.settings)
        named: dict[str, Baseline] = (
            {project.settings.baseline.source: fixed}
            if fixed
            else compute_for(lineage, lineage.baseline_languages(language))
        )
        tables = [
            baseline.to_frame().with_columns(baseline=pl.lit(name), scorer=pl.lit(baseline.scorer))
            for name, baseline in sorted(named.items())
        ]
        table = pl.concat([pl.DataFrame(schema=TABLES[ASSET]), *tables], how="diagonal_relaxed")
        store.publish(ASSET, partition, table, lineage.baseline_recipe(language))
    for partition in set(store.partitions(ASSET)) - set(map(lineage.baseline_partition, lineage.languages)):
        store.withdraw(ASSET, partition)
    keys = {name: baseline.key for name, baseline in Lineage(project).baselines.items()}
    return Outcome(digest(keys), len(stale), len(store.partitions(ASSET)) - len(stale))
