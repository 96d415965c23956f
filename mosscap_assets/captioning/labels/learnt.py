"""learnt.json: the classes that `mosscap fit` learnt from a project's labels, and applying them."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.labels.features import FEATURE_SIZE, LabelFeatures, label_features
from mosscap_assets.captioning.lexicon import Lexicon, concept_of
from mosscap_assets.captioning.sentence_table import SENTENCE_SCHEMA, Origin
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Floats
from mosscap_resources.scorers.base import EMBEDDING_SIZE
from mosscap_resources.scorers.catalog import EMOTIONS
from mosscap_resources.scorers.emotion_classes import NAMED_SCORE
from mosscap_resources.system.files import read_text

LEARNT_FILE = "learnt.json"
PLAIN = 0
"""The class of plain speech."""


class LinearModel(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    weights: list[list[float]]
    """A row a class."""
    intercepts: list[float]

    def logits(self, features: Floats) -> NDArray[np.floating]:
        # Not a matrix product, whose rounding may follow the number of threads.
        return np.einsum("sf,cf->sc", features, self.weights) + self.intercepts

    def has_shape(self, classes: int, features: int) -> bool:
        return len(self.intercepts) == classes and list(map(len, self.weights)) == [features] * classes


class LearntLabels(BaseModel):
    format: Literal[1] = 1
    embedding: str
    """The identity of the embeddings that it reads."""
    slots: list[str | None]
    """For each class. Plain speech has none, nor has a class that did not hold up."""
    centring: float
    classifier: LinearModel
    plain_bonus: float
    """Added to the logit of plain speech, where that is commoner in the corpus than among the labels."""
    domain: LinearModel
    """Positive for a speaker who sounds more like the labelled speech than like ordinary speech."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.classifier.has_shape(len(self.slots), FEATURE_SIZE) and self.domain.has_shape(
            1, EMBEDDING_SIZE
        ):
            return self
        raise ValueError("its weights have the wrong shape")

    def classes(self, features: LabelFeatures) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Each sentence's class, and whether it is plain speech even without the bonus."""
        logits = self.classifier.logits(features.centred(self.centring))
        applies = in_domain(self.domain, features)
        return likeliest(logits, self.plain_bonus) * applies, applies & (likeliest(logits, 0) == PLAIN)


def likeliest(logits: NDArray[np.floating], plain_bonus: float) -> NDArray[np.intp]:
    return (logits + plain_bonus * (np.arange(logits.shape[1]) == PLAIN)).argmax(axis=1)


def in_domain(domain: LinearModel, features: LabelFeatures) -> NDArray[np.bool_]:
    return domain.logits(features.speaker_mean[:, :EMBEDDING_SIZE])[:, 0] > 0


def read_learnt(path: Path, embedding: str | None) -> LearntLabels | None:
    """`embedding` is the identity of those that the project's scorer gives."""
    if not path.exists():
        return None
    advice = "Delete it, and learn the labels again with `mosscap fit --apply`."
    try:
        learnt = LearntLabels.model_validate_json(read_text(path))
    except ValidationError as error:
        raise MosscapError(f"{path} is damaged: {error.errors()[0]['msg']}. {advice}") from error
    if learnt.embedding != embedding:
        raise MosscapError(f"{path} was learnt with another scorer than the project's. {advice}")
    return learnt


def with_learnt_labels(sentences: pl.DataFrame, learnt: LearntLabels, lexicon: Lexicon) -> pl.DataFrame:
    """Labels the sentences that the user did not. Where no learnt class is found, the scorer decides."""
    embedded = sentences.drop_nulls("embedding")
    classes, is_plain = learnt.classes(label_features(embedded))
    labels = [[slot] if slot in lexicon.slots else None for slot in learnt.slots]
    emotions = [concept_of(each[0]) for each in labels if each and concept_of(each[0]) in EMOTIONS]
    # The user's examples also tell where the scorer hears one of their emotions that is not there.
    is_withdrawn = is_plain & (score_matrix(embedded, EMOTIONS) > NAMED_SCORE)[
        :, np.isin(EMOTIONS, emotions)
    ].any(1)
    choices = pl.Series([*labels, []], dtype=SENTENCE_SCHEMA["labels"])
    found = embedded.with_columns(labels=choices.gather(np.where(is_withdrawn, len(labels), classes)))
    found = found.filter(pl.col("labels").is_not_null(), origin=Origin.SCORER)
    return sentences.update(
        found.select("sentence_id", "labels", origin=pl.lit(Origin.LEARNT)), "sentence_id"
    )
