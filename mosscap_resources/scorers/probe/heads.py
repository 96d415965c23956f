"""The heads: their arithmetic and their file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.activations import sigmoid
from mosscap_resources.scorers.catalog import COLUMN, RANGES, SCORES, SPEAKER_SCORES
from mosscap_resources.scorers.emotion_classes import CLASSES, DIMENSIONS_READ, LOG_ODDS, emotion_scores
from mosscap_resources.scorers.probe.features import FEATURE_COUNT, FEATURES_ID
from mosscap_resources.system.files import atomic_write
from mosscap_resources.upgrades.probe_heads import format_1_emotion_scores

GENDER, CHILD, AGE, WHISPER = "p_male", "p_child", "age_years", "whisper"
METADATA_KEY = "mosscap_heads"

# LAION's S_WHIS also runs high for soft voiced speech. With a whisper head, only a whisper reaches the top.
_SOFTEST_VOICE, _FULL_WHISPER = 4.2, 6.0
_ENOUGH_SECONDS = 1.0
_YEARS = (13.0, 100.0)
_NAMES_OF_KIND = {
    **{"score": SCORES, "emotion": SCORES, "emotion_class": CLASSES},
    **{"gender": [GENDER], "child": [CHILD], "age": [AGE], "whisper": [WHISPER]},
}

FloatArray = NDArray[np.floating]


class Head(BaseModel):
    name: str
    kind: Literal["score", "emotion", "emotion_class", "other_emotion", "gender", "child", "age", "whisper"]
    """A score and an age are read off directly. The others are log-odds: a class's are against plain speech.

    An `other_emotion` is a class that is never named. `emotion` is only in files of format 1.
    """
    metric: Literal["r", "AUC"]
    figure: float
    """On unseen speakers; for a score, over whole clips."""
    sentence_figure: float | None = None
    """The same over sentence-length cuts."""
    error: float | None = None
    """A score's root mean squared error on unseen speakers."""

    @property
    def is_emotion(self) -> bool:
        return self.kind in ("emotion", "emotion_class")


class HeadsMetadata(BaseModel):
    """The metadata of a heads file."""

    format: Literal[1, 2, 3] = 3
    features: str = FEATURES_ID
    heads: list[Head]
    left_out: list[Head] = []
    """Those that did not hold up."""
    fitted_on: dict[str, int] = {}
    """The number of clips from each set."""
    checks: dict[str, tuple[int, int]] = {}
    """Further cross-validated figures, as (cases, out of)."""
    plain_log_odds: dict[str, float] = {}
    """Those of an average actor's plainest sentences. Files before format 3 have none."""
    note: str = ""


@dataclass(frozen=True)
class Heads:
    description: HeadsMetadata
    centre: FloatArray
    scale: FloatArray
    weights: FloatArray
    """One row a feature and a last one for the intercept; one column a head."""

    def predict(
        self, features: FloatArray, seconds: FloatArray
    ) -> tuple[NDArray[np.float32], dict[str, FloatArray]]:
        """The 99 scores, and SPEAKER_SCORES and LOG_ODDS as extras. NaN where there is no head."""
        design = standardised(features, self.centre, self.scale)
        # A word or two says little about delivery, so its scores stay nearer the average.
        design[:, :-1] *= np.minimum(seconds / _ENOUGH_SECONDS, 1)[:, None]
        # Row by row, because a matrix product rounds differently as the batch grows.
        outputs = [np.einsum("f,fh->h", row, self.weights) for row in design]
        return read_out(self.description.heads, np.reshape(outputs, (-1, self.weights.shape[1])))

    def save(self, path: Path) -> None:
        tensors = {
            name: np.ascontiguousarray(getattr(self, name), np.float32)
            for name in ("centre", "scale", "weights")
        }
        with atomic_write(path) as partial:
            partial.write_bytes(save(tensors, {METADATA_KEY: self.description.model_dump_json()}))

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise MosscapError(f"The heads file {path} does not exist. `mosscap fit` writes one.")
        try:
            with safe_open(path, "numpy") as file:
                description = HeadsMetadata.model_validate_json((file.metadata() or {})[METADATA_KEY])
                heads = cls(description, *(file.get_tensor(name) for name in ("centre", "scale", "weights")))
        except (SafetensorError, KeyError, ValidationError) as error:
            raise MosscapError(f"{path} is not a heads file written by `mosscap fit`.") from error
        except OSError as error:
            raise MosscapError(f"Cannot read the heads file {path}: {error}") from error
        if description.features != FEATURES_ID:
            raise MosscapError(
                f"{path} was fitted on other features ({description.features}) than this version of mosscap "
                f"computes ({FEATURES_ID}). Run `mosscap fit` again."
            )
        if not heads._is_valid():
            raise MosscapError(
                f"{path} is damaged: its weights do not match its heads. Run `mosscap fit` again."
            )
        return heads

    def _is_valid(self) -> bool:
        heads = self.description.heads
        return (
            bool(heads)
            and all(head.name in _NAMES_OF_KIND.get(head.kind, [head.name]) for head in heads)
            and self.centre.shape == self.scale.shape == (FEATURE_COUNT,)
            and self.weights.shape == (FEATURE_COUNT + 1, len(heads))
            and all(np.isfinite(tensor).all() for tensor in (self.centre, self.scale, self.weights))
            and bool((self.scale > 0).all())
        )


def is_heads_file(path: Path) -> bool:
    """True also for one that this version can no longer use."""
    try:
        with safe_open(path, "numpy") as file:
            return METADATA_KEY in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False


def baseline_beside(heads: Path) -> Path:
    return heads.with_suffix(".baseline.json")


def standardised(features: FloatArray, centre: FloatArray, scale: FloatArray) -> NDArray[np.float32]:
    """With a last column of ones. Clipped, so that one odd feature cannot carry a score off."""
    design = np.ones((len(features), FEATURE_COUNT + 1), np.float32)
    values = design[:, :-1]
    np.subtract(features, centre, out=values)
    np.clip(np.divide(values, scale, out=values), -4, 4, out=values)
    return design


def read_out(heads: list[Head], outputs: FloatArray) -> tuple[NDArray[np.float32], dict[str, FloatArray]]:
    """Turn the heads' linear outputs into the 99 scores and the extras, NaN where there is no head."""
    values = np.full((len(outputs), len(SCORES)), np.nan, np.float32)
    unknown = np.full(len(outputs), np.nan)
    extras: dict[str, FloatArray] = dict.fromkeys(SPEAKER_SCORES, unknown)
    of_kind: dict[str, dict[str, FloatArray]] = defaultdict(dict)
    for head, output in zip(heads, outputs.T, strict=True):
        of_kind[head.kind][head.name] = output
    for name, output in of_kind["score"].items():
        values[:, COLUMN[name]] = np.clip(output, *RANGES[name])
    for name, log_odds in (of_kind["gender"] | of_kind["child"]).items():
        extras[name] = sigmoid(log_odds)
    for name, years in of_kind["age"].items():
        extras[name] = np.clip(years, *_YEARS)
    for whisper in map(sigmoid, of_kind["whisper"].values()):
        values[:, COLUMN["S_WHIS"]] = _with_whisper(values[:, COLUMN["S_WHIS"]], whisper)
        # Without pitch, gender is wrong too often to be stated.
        extras[GENDER] = np.where(whisper > 0.5, np.clip(extras[GENDER], 0.2, 0.8), extras[GENDER])
    binary = {name: sigmoid(log_odds) for name, log_odds in of_kind["emotion"].items()}
    for name, score in format_1_emotion_scores(binary).items():
        values[:, COLUMN[name]] = score

    classes, others = of_kind["emotion_class"], list(of_kind["other_emotion"].values())
    other = np.logaddexp.reduce(others) if others else unknown
    log_odds = np.column_stack([*(classes.get(name, unknown) for name in CLASSES), other])
    scores = emotion_scores(log_odds, {code: values[:, COLUMN[code]] for code in DIMENSIONS_READ})
    for name in classes:
        values[:, COLUMN[name]] = scores[:, CLASSES.index(name)]
    return values, extras | dict(zip(LOG_ODDS, log_odds.T, strict=True))


def _with_whisper(softness: FloatArray, probability: FloatArray) -> FloatArray:
    """S_WHIS, from its own head and the probability that the sentence has no voice."""
    voiced = np.interp(softness, (0, 3, 6), (0, 3, _SOFTEST_VOICE))
    return voiced + (_FULL_WHISPER - voiced) * np.interp(probability, (0.3, 0.9), (0, 1))
