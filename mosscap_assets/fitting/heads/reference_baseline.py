"""The heads' baseline: ordinary sentences, each scored by weights that never met its speaker."""

import math
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import Baseline, BaselineSettings
from mosscap_assets.captioning.baselines.corpus import compute_baselines
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.heads.labels import MIN_SPEAKERS, group_sizes
from mosscap_assets.fitting.heads.selection import FittedHeads
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import COLUMN, SCORES
from mosscap_resources.scorers.emotion_classes import EMOTION_SPREAD
from mosscap_resources.scorers.probe.heads import Head

_ENOUGH_SENTENCES = 100
_MAX_REPEATS = 20


def reference_of(table: FeatureTable, fit: FittedHeads) -> Baseline:
    """Its scorer is left blank: that is named after the heads file, once written."""
    rows = _ordinary_rows(table)
    settings = BaselineSettings()
    if len(rows) < settings.min_group_size:
        raise MosscapError(
            f"The heads need a baseline of at least {settings.min_group_size} ordinary sentences, and the "
            f"targets give {len(rows)}. Add clips whose `emotion` is neutral or absent."
        )
    values = fit.out_of_fold_scores[rows]
    # The gate drops emotions by this median. The head hears a distant microphone as spontaneous even in read
    # speech, so only clips like those it was fitted on may set it.
    scored = table.where(lambda example: "genuineness" in example.scores)[rows]
    if scored.sum() >= settings.min_group_size:
        values[~scored, COLUMN["genuineness"]] = np.nan
    balanced = np.repeat(values, _repeats(table, rows), axis=0)
    with duckdb.connect() as connection:
        connection.register("ordinary", pl.DataFrame(balanced, schema=list(SCORES), orient="row"))
        query = "SELECT 'reference' AS baseline, * FROM ordinary"
        scores = dict(compute_baselines(connection, query, "", settings)["reference"].scores)
    for head in fit.heads.description.heads:
        if stats := scores.get(head.name):
            spread = _widened(head, stats.measured_spread)
            std = _widened(head, stats.std or 0.0)
            n = int(np.isfinite(values[:, COLUMN[head.name]]).sum())
            scores[head.name] = replace(stats, spread=spread, measured_spread=spread, std=std, n=n)
    return Baseline("", scores)


def _ordinary_rows(table: FeatureTable) -> NDArray[np.intp]:
    """Sentences as recorded. Actors' neutral takes share a room and a few lines: a last resort."""
    sentences = table.recorded_sentences
    ordinary = table.where(lambda example: example.is_ordinary)
    if (sentences & ordinary).sum() < _ENOUGH_SENTENCES:
        ordinary |= table.where(lambda example: example.is_acted_neutral)
    return np.flatnonzero(sentences & ordinary)


def _repeats(table: FeatureTable, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """How often each row counts, so that sets of several speakers weigh about equally.

    Most speech that can be had in bulk is read aloud, and beside that alone any conversation is extreme.
    """
    sets, speakers = table.collections[rows], table.speakers[rows]
    varied = [name for name in np.unique(sets) if len(set(speakers[sets == name])) >= MIN_SPEAKERS]
    sizes = group_sizes(sets)
    repeats = np.minimum(np.rint(sizes.max() / sizes), _MAX_REPEATS)
    return np.where(np.isin(sets, varied), repeats, 1).astype(np.intp)


def _widened(head: Head, spread: float) -> float:
    if head.is_emotion:
        # These lie on a fixed scale, which a narrower spread would undo.
        return max(spread, EMOTION_SPREAD)
    # A head's predictions vary less than the trait does, by its error. Measured against their own spread,
    # the weakest heads would win as many captions as the best.
    return round(math.hypot(spread, head.error or 0.0), 4)
