"""Captions for a file of stored scores."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from mosscap_assets.captioning.baselines.baseline import (
    LAION,
    Baseline,
    BaselineSettings,
    read_baseline,
    write_baseline,
)
from mosscap_assets.captioning.captioner import Captioner
from mosscap_assets.captioning.score_files import ScoreBatch, read_scores
from mosscap_assets.captioning.sentence_table import sentence_table
from mosscap_assets.captioning.speakers.profile import with_speakers
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import SCORES


def caption_score_file(
    path: Path,
    captioner: Callable[[Baseline], Captioner],
    settings: BaselineSettings,
    reference: Callable[[], Path],
    save_baseline: Path | None = None,
    scale: str = LAION,
) -> Iterator[dict[str, Any]]:
    """A result per row, in the file's order. The whole file is read first, so a bad line prints nothing."""
    source: str = settings.source
    group = pl.col(source) if source in ("language", "domain") else pl.lit(source)
    batches = [ScoreBatch(ids, rows.with_columns(baseline=group)) for ids, rows in read_scores(path)]
    if source == "reference":
        baselines = {source: read_baseline(reference(), [scale], settings)}
    elif source == "file":
        baselines = {source: read_baseline(Path(settings.file), [], settings)}
    else:
        baselines = _computed(batches, scale, settings)
    if save_baseline:
        _save(save_baseline, baselines)
    for ids, sentences in batches:
        results: dict[int, dict[str, Any]] = {}
        for (name,), rows in sentences.partition_by("baseline", as_dict=True).items():
            own = captioner(baselines[str(name)])
            gated = own.gate(rows)
            captions = own.caption(_each_alone(rows, own.settings.personas), gated)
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


def _each_alone(rows: pl.DataFrame, personas: dict[str, str]) -> pl.DataFrame:
    """Each row is captioned alone, even where ids repeat, and no trainer's row needs its language."""
    own_persona = pl.col("speaker").replace_strict(personas, default=None, return_dtype=pl.String)
    alone = sentence_table(rows).with_columns(
        persona=pl.coalesce("persona", own_persona),
        speaker="row " + pl.col("sentence_id"),
        language=pl.lit(None, dtype=pl.String),
    )
    return with_speakers(alone)


def _computed(batches: list[ScoreBatch], scale: str, settings: BaselineSettings) -> dict[str, Baseline]:
    import duckdb

    from mosscap_assets.captioning.baselines.corpus import compute_baselines

    with duckdb.connect() as connection:
        connection.register("given", pl.concat(rows.select("baseline", *SCORES) for _, rows in batches))
        return compute_baselines(connection, "FROM given", scale, settings)


def _save(path: Path, baselines: dict[str, Baseline]) -> None:
    if len(baselines) > 1:
        raise MosscapError(
            f"--save-baseline writes one baseline, but there are several: {', '.join(baselines)}."
        )
    if path.exists():
        raise MosscapError(f"--save-baseline: {path} already exists.")
    write_baseline(path, *baselines.values())
