"""What ordinary speech scores: the median and spread that z is measured against."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mosscap_assets.captioning.baselines.baseline import BASELINE_SCHEMA, Baseline, read_baseline
from mosscap_assets.captioning.baselines.corpus import compute_baselines
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.summary_stage import Scope, SummaryStage
from mosscap_assets.project import Project
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.store import Recipe, Store, digest_rows
from mosscap_resources.system.hashing import digest, file_digest

NO_DOMAIN = "(no domain)"
SCOPES: dict[str, Scope] = {"language": "one language", "corpus": "all languages", "domain": "all languages"}


def published_baselines(store: Store) -> dict[str, Baseline]:
    return {
        name: Baseline.from_frame(rows, scorer)
        for table in store.all_published(BASELINE_STATS.name)
        for (name, scorer), rows in table.group_by("baseline", "scorer")
    }


def baseline_of(lineage: Lineage[Project], batch: Batch) -> Baseline:
    published = lineage.once("baselines", lambda: published_baselines(lineage.store))
    # A computed baseline has no group for recordings in which nothing was scored.
    return published.get(batch.shared(BASELINE_STATS.name), Baseline("", {}))


def make_baselines(lineage: Lineage[Project], languages: Sequence[str]) -> dict[str, Baseline]:
    """The baselines that the settings ask for, by name. Computed ones are of these languages' sentences."""
    settings = lineage.project.settings
    if fixed := _fixed_baseline(lineage.project):
        return {settings.baseline.source: fixed}
    for language in languages:
        if not SENTENCE_SCORES.is_current(lineage, language):
            raise MosscapError(
                f'baseline.source = "{settings.baseline.source}" spans all languages, and '
                f"sentence_scores is out of date for {language}. Run that language too."
            )
    with lineage.connect() as connection:
        connection.register("members", pl.concat(BASELINE_STATS.members(lineage, each) for each in languages))
        relation = 'SELECT *, "group" AS baseline FROM sentence_scores JOIN members USING (recording_id)'
        scorer, own = settings.scorer, settings.scorer_settings
        return compute_baselines(
            connection, relation, scorer.scales(own)[0], settings.baseline, scorer.errors(own)
        )


def _fixed_baseline(project: Project) -> Baseline | None:
    """The reference or the user's file; None when the baseline is computed from the corpus."""
    settings = project.settings
    if settings.baseline.source in SCOPES:
        return None
    scorer, own, is_file = settings.scorer, settings.scorer_settings, settings.baseline.source == "file"
    path = Path(settings.baseline.file) if is_file else scorer.reference_baseline(own)
    return read_baseline(path, scorer.scales(own), settings.baseline)


def _file_key(project: Project) -> str | None:
    settings = project.settings
    if settings.baseline.source == "reference":
        return settings.scorer.baseline_identity(settings.scorer_settings)
    return file_digest(Path(settings.baseline.file)) if settings.baseline.source == "file" else None


def _group(project: Project) -> pl.Expr:
    source = project.settings.baseline.source
    return {"language": pl.col("language"), "domain": pl.col("domain").fill_null(NO_DOMAIN)}.get(
        source, pl.lit(source)
    )


def _made_from(lineage: Lineage[Project], languages: Sequence[str]) -> Recipe:
    sentences = [digest_rows(BASELINE_STATS.members(lineage, each)["key", "group"]) for each in languages]
    return {
        "the scorer": digest(lineage.recipes[SENTENCE_SCORES.name]),
        "the set of sentences": digest(sentences),
    }


def _rows(lineage: Lineage[Project], languages: Sequence[str]) -> pl.DataFrame:
    return pl.concat(
        baseline.to_frame().with_columns(baseline=pl.lit(name), scorer=pl.lit(baseline.scorer))
        for name, baseline in sorted(make_baselines(lineage, languages).items())
    )


BASELINE_STATS: SummaryStage[Project] = SummaryStage(
    name="baseline_stats",
    description="One row is a score in a baseline: the median and spread of ordinary speech.",
    version=3,
    reads=(SENTENCE_SCORES, RAW_AUDIO),
    settings=("baseline.source", "baseline.statistic", "baseline.min_group_size"),
    files=lambda project: {"the baseline file": _file_key(project)},
    needs=_fixed_baseline,
    columns=pl.Schema({**text_columns("baseline", "scorer"), **BASELINE_SCHEMA}),
    scope=lambda project: SCOPES.get(project.settings.baseline.source, "nothing"),
    group=_group,
    divides_batches=True,
    made_from=_made_from,
    work=_rows,
    result_keys=lambda store: {name: each.key for name, each in published_baselines(store).items()},
)
