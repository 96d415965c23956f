"""Captions a sample under the saved settings and under changed ones, storing nothing."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from mosscap_assets.baseline_stats.stage import compute_for, fixed_baseline
from mosscap_assets.captioning.baseline import Baseline
from mosscap_assets.captioning.build import caption_sentences
from mosscap_assets.captioning.gate import gate_emotions
from mosscap_assets.captions.stage import judged_sentences
from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.table_work import Batch
from mosscap_assets.project import Project
from mosscap_resources.errors import MosscapError

SAMPLE_SECONDS = 2 * 3600
CHANGES_SHOWN = 100


@dataclass(frozen=True)
class Trial:
    sentences: int
    changed: int
    changed_instructions: int
    examples: list[dict[str, Any]]


def try_settings(saved: Project, tried: Project) -> Trial:
    before, after = _sample_captions(saved), _sample_captions(tried)
    both = before.join(after, on="sentence_id", suffix="_after").sort("sentence_id")
    differ = {name: pl.col(name).ne_missing(pl.col(f"{name}_after")) for name in ("caption", "instruction")}
    changed = both.filter(differ["caption"])
    return Trial(
        both.height,
        changed.height,
        both.filter(differ["instruction"]).height,
        changed.head(CHANGES_SHOWN).to_dicts(),
    )


def _sample_captions(project: Project) -> pl.DataFrame:
    lineage, settings = Lineage(project), project.settings
    languages = [
        language for language in lineage.languages if lineage.is_current("sentence_scores", language)
    ]
    # Ids are hashes, so the first ones are a fair sample, and the same one each time.
    scored = lineage.recordings.filter(pl.col("language").is_in(languages)).sort("recording_id")
    sample = scored.filter(pl.col("duration_s").cum_sum() - pl.col("duration_s") < SAMPLE_SECONDS)
    fixed = fixed_baseline(settings)
    baselines: dict[str, Baseline] = {settings.baseline.source: fixed} if fixed else {}
    parts = []
    for (language, name), recordings in sample.group_by("language", "baseline"):
        batch = Batch(lineage, recordings, {})
        sentences = judged_sentences(batch)
        if (scores := sentences.drop_nulls("scorer")).is_empty():
            continue
        if name not in baselines:
            baselines |= compute_for(lineage, lineage.baseline_languages(language))
        gated = gate_emotions(scores, baselines[name], settings.gate)
        parts.append(caption_sentences(sentences, gated, baselines[name], project.lexicon, settings.captions))
    if not parts:
        raise MosscapError("No sentence is scored under the saved settings yet. Run the project first.")
    return (
        pl.concat(parts)
        .filter(pl.col("rejected").is_null())
        .select("sentence_id", "text", "caption", "instruction")
    )
