"""What a user's labels are learnt from. All of it is stored, so learning and applying load no model."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.sentence_table import SPEAKER_PREFIX
from mosscap_resources.records import Floats
from mosscap_resources.scorers.base import EMBEDDING_SIZE, EMBEDDING_STEPS
from mosscap_resources.scorers.emotion_classes import LOG_ODDS

FEATURE_SIZE = EMBEDDING_SIZE + len(LOG_ODDS)
_LARGEST_LOG_ODDS, _LOG_ODDS_UNIT = 12.0, 14.0


class LabelFeatures(NamedTuple):
    """A row a sentence."""

    own: Floats
    speaker_mean: Floats
    speaker_count: Floats

    def take(self, rows: np.ndarray) -> "LabelFeatures":
        return LabelFeatures(*(each[rows] for each in self))

    def centred(self, share: float) -> Floats:
        """Less up to this share of the speaker's mean, which says more of the voice than of the delivery."""
        weight = share * (self.speaker_count - 1) / (self.speaker_count + 1)
        return np.subtract(self.own, weight[:, None] * self.speaker_mean, dtype=np.float32)


def label_features(sentences: pl.DataFrame) -> LabelFeatures:
    """`sentences` are all those of some recordings that have an embedding, with their speakers' profiles."""
    own, speaker = _own_features(sentences), ("recording_id", "speaker")
    local = sentences.select(speaker).join(_means(sentences, own, *speaker), speaker, maintain_order="left")
    means = _unpacked(
        sentences[SPEAKER_PREFIX + "mean_features"].fill_null(local["mean_features"]), np.float32
    )
    means = means.reshape(-1, FEATURE_SIZE + 1)
    return LabelFeatures(own, means[:, :-1], means[:, -1])


def mean_features(sentences: pl.DataFrame, *speaker: str) -> pl.DataFrame:
    """For each value of the `speaker` columns: the mean of the features and then their count, as bytes."""
    embedded = sentences.drop_nulls("embedding")
    return _means(embedded, _own_features(embedded), *speaker)


def _own_features(sentences: pl.DataFrame) -> Floats:
    embeddings = _unpacked(sentences["embedding"], np.int8).reshape(-1, EMBEDDING_SIZE)
    log_odds = score_matrix(sentences, LOG_ODDS).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    parts = [embeddings / np.float32(EMBEDDING_STEPS), log_odds / _LOG_ODDS_UNIT]
    return np.nan_to_num(np.hstack(parts, dtype=np.float32), copy=False)


def _means(sentences: pl.DataFrame, features: Floats, *speaker: str) -> pl.DataFrame:
    groups = sentences.select(speaker).with_row_index().group_by(speaker).agg("index")
    # Summed in double precision, so that the order of the rows does not show in the result.
    means = [
        np.append(features[rows].mean(axis=0, dtype=float), len(rows)) for rows in groups["index"].to_list()
    ]
    packed = pl.Series([each.astype(np.float32).tobytes() for each in means], dtype=pl.Binary)
    return groups.select(*speaker, mean_features=packed)


def _unpacked(values: pl.Series, kind: type) -> np.ndarray:
    return np.frombuffer(b"".join(values.to_list()), kind)
