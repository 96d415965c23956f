"""Judges a sentence's emotion against its speaker's own plainest speech.

A classifier takes some voices and microphones for a little angry or sad whatever is said, and misses the
emotions of others. That bias shows in the speaker's plainest sentences, and is taken out of the rest.
"""

from collections.abc import Mapping

import polars as pl

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.sentence_table import SPEAKER_PREFIX
from mosscap_resources.scorers.emotion_classes import CLASSES, DIMENSIONS_READ, LOG_ODDS, emotion_scores

PLAINEST_SHARE = 0.2
BIAS_REMOVED = 0.9
FEWEST_SENTENCES = 4


def plainest_columns() -> list[pl.Expr]:
    """Aggregates: the mean log-odds of a speaker's plainest sentences, and how many those are.

    They must sound plain by themselves, or a speaker who rants throughout would never be angry.
    """
    is_scored = pl.any_horizontal(pl.col(LOG_ODDS).is_not_null())
    odds = pl.when(is_scored).then(pl.sum_horizontal(pl.col(LOG_ODDS).exp()))
    is_plainest = (odds.rank("min") <= (odds.count() * PLAINEST_SHARE).round()) & (odds < 1)
    is_plainest &= odds.count() >= FEWEST_SENTENCES
    return [pl.col(LOG_ODDS).filter(is_plainest).mean(), is_plainest.sum().alias("plainest_n")]


def adapt_to_speakers(sentences: pl.DataFrame, usual: Mapping[str, float]) -> pl.DataFrame:
    """Scores the emotions again where the speaker's bias is known. `sentences` has the speakers' profiles.

    `usual` has the log-odds of an average speaker's plainest sentences. It is empty for other scorers.
    """
    count = pl.col(SPEAKER_PREFIX + "plainest_n").fill_null(0)
    if not usual or not sentences.select(count.sum()).item():
        return sentences
    weight = BIAS_REMOVED * count / (count + 1)
    adapted = sentences.with_columns(
        pl.col(name) - (weight * (pl.col(SPEAKER_PREFIX + name) - value)).fill_null(0)
        for name, value in usual.items()
    ).cast(dict.fromkeys(usual, pl.Float32))
    dimensions = dict(zip(DIMENSIONS_READ, score_matrix(sentences, DIMENSIONS_READ).T, strict=True))
    scores = emotion_scores(score_matrix(adapted, LOG_ODDS), dimensions)
    return sentences.with_columns(
        pl.Series(name, score, pl.Float32, nan_to_null=True).fill_null(sentences[name])
        for name, score in zip(CLASSES, scores.T, strict=True)
    )
