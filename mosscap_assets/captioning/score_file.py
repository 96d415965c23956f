"""Captions for a file of stored scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from mosscap_assets.captioning.baseline import LAION, Baseline, read_baseline, write_baseline
from mosscap_assets.captioning.build import caption_sentences
from mosscap_assets.captioning.gate import gate_emotions
from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, load_lexicon
from mosscap_assets.captioning.stored_scores import ScoreBatch, read_scores
from mosscap_assets.settings.model import Settings
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import SCORES


def caption_score_file(
    path: Path,
    settings: Settings,
    baseline_file: Path | None = None,
    lexicon_file: Path | None = None,
    save_baseline: Path | None = None,
) -> Iterator[dict[str, Any]]:
    """A result per row, in the file's order. The whole file is read first, so a bad line prints nothing."""
    lexicon = load_lexicon(lexicon_file if lexicon_file and lexicon_file.exists() else DEFAULT_LEXICON)
    source: str = "file" if baseline_file else settings.baseline.source
    group = pl.col(source) if source in ("language", "domain") else pl.lit(source)
    own_persona = pl.col("speaker").replace_strict(
        settings.captions.personas, default=None, return_dtype=pl.String
    )
    # Each row is captioned alone, even where ids repeat, and no trainer's row needs its language.
    columns = {
        "baseline": group,
        "persona": pl.coalesce("persona", own_persona),
        "speaker": "row " + pl.col("sentence_id"),
        "language": pl.lit(None, dtype=pl.String),
    }
    batches = [ScoreBatch(ids, rows.with_columns(**columns)) for ids, rows in read_scores(path)]
    if source == "reference":
        from mosscap_resources.scorers.laion.scorer import reference_baseline

        baselines = {source: read_baseline(reference_baseline(settings.laion), LAION, settings.baseline)}
    elif source == "file":
        baselines = {
            source: read_baseline(baseline_file or Path(settings.baseline.file), None, settings.baseline)
        }
    else:
        baselines = _computed(batches, settings)
    if save_baseline:
        _save(save_baseline, baselines)
    for ids, sentences in batches:
        results: dict[int, dict[str, Any]] = {}
        for (name,), rows in sentences.partition_by("baseline", as_dict=True).items():
            baseline = baselines[str(name)]
            gated = gate_emotions(rows, baseline, settings.gate)
            captions = caption_sentences(rows, gated, baseline, lexicon, settings.captions)
            for index, caption, instruction, phrases, burst in captions.select(
                pl.col("sentence_id").cast(int), "caption", "instruction", "phrases", "burst_note"
            ).iter_rows():
                results[index] = {
                    "id": ids[index],
                    "caption": caption or "",
                    "instruction": instruction,
                    "phrases": phrases,
                    "burst": burst,
                    "emotions": [],
                }
            for emotion in gated.select(
                "sentence_id", "emotion", pl.col("z").round(2), "decision"
            ).to_dicts():
                results[int(emotion.pop("sentence_id"))]["emotions"].append(emotion)
        yield from (results[index] for index in range(len(ids)))


def _computed(batches: list[ScoreBatch], settings: Settings) -> dict[str, Baseline]:
    import duckdb

    from mosscap_assets.captioning.corpus_baseline import compute_baselines

    with duckdb.connect() as connection:
        connection.register("given", pl.concat(rows.select("baseline", *SCORES) for _, rows in batches))
        return compute_baselines(connection, "FROM given", LAION, settings.baseline)


def _save(path: Path, baselines: dict[str, Baseline]) -> None:
    if len(baselines) > 1:
        raise MosscapError(
            f"--save-baseline writes one baseline, but there are several: {', '.join(baselines)}."
        )
    if path.exists():
        raise MosscapError(f"--save-baseline: {path} already exists.")
    write_baseline(path, *baselines.values())
