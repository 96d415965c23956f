"""Captions a sample under the saved settings and under changed ones, storing nothing."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from mosscap_assets.captioning.baselines.baseline import Baseline
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.project import Project
from mosscap_assets.stages.baseline_stats import BASELINE_STATS, make_baselines, published_baselines
from mosscap_assets.stages.captions import CAPTIONS, checked_sentences
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.errors import MosscapError

SAMPLE_SECONDS = 2 * 3600
CHANGES_SHOWN = 100


@dataclass(frozen=True)
class Trial:
    sentences: int
    changed: int
    changed_instructions: int
    examples: list[dict[str, Any]]


def try_settings(saved: Lineage[Project], tried: Project) -> Trial:
    before = saved.once("the trial's sample", lambda: _sample_captions(saved, saved))
    after = _sample_captions(GRAPH.lineage(tried), saved)
    both = before.join(after, on="sentence_id", suffix="_after").sort("sentence_id")
    differ = {name: pl.col(name).ne_missing(pl.col(f"{name}_after")) for name in ("caption", "instruction")}
    changed = both.filter(differ["caption"])
    return Trial(
        both.height,
        changed.height,
        both.filter(differ["instruction"]).height,
        changed.head(CHANGES_SHOWN).to_dicts(),
    )


def _sample_captions(lineage: Lineage[Project], saved: Lineage[Project]) -> pl.DataFrame:
    languages = saved.once(
        "scored", lambda: [each for each in saved.languages if SENTENCE_SCORES.is_current(saved, each)]
    )
    # Ids are hashes, so the first ones are a fair sample, and the same one each time.
    scored = lineage.recordings.filter(pl.col("language").is_in(languages)).sort("recording_id")
    sample = scored.filter(pl.col("duration_s").cum_sum() - pl.col("duration_s") < SAMPLE_SECONDS)
    baselines: dict[str, Baseline] = {}
    parts = []
    for batch in CAPTIONS.batches(lineage, sample):
        sentences, name = checked_sentences(lineage, batch), batch.shared(BASELINE_STATS.name)
        if sentences["scorer"].is_null().all():
            continue
        if name not in baselines:
            baselines |= _baselines(lineage, batch.shared("language"))
        parts.append(lineage.project.captioner(baselines[name]).caption(sentences))
    if not parts:
        raise MosscapError("No sentence is scored under the saved settings yet. Run the project first.")
    return (
        pl.concat(parts)
        .filter(pl.col("rejected").is_null())
        .select("sentence_id", "text", "caption", "instruction")
    )


def _baselines(lineage: Lineage[Project], language: str) -> dict[str, Baseline]:
    if BASELINE_STATS.changes(lineage, language):
        return make_baselines(lineage, BASELINE_STATS.sources(lineage, language))
    return published_baselines(lineage.store)
