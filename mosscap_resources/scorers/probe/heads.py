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
from mosscap_resources.inference.activations import sigmoid, softmax
from mosscap_resources.scorers.catalog import COLUMN, RANGES, SCORES, SPEAKER_SCORES
from mosscap_resources.scorers.probe.features import FEATURE_COUNT, FEATURES_ID
from mosscap_resources.system.files import atomic_write
from mosscap_resources.upgrades.probe_heads import format_1_emotion_scores

GENDER, CHILD, AGE, WHISPER = "p_male", "p_child", "age_years", "whisper"
METADATA_KEY = "mosscap_heads"

# From an emotion's probability to LAION's 0-4 scale, where ordinary speech spreads by about EMOTION_SPREAD.
# The z values are the default gate's threshold and the intensity steps, so a strong word needs p >= 0.95.
EMOTION_SPREAD = 0.4
_Z_BY_PROBABILITY = {0.0: 0.0, 0.25: 0.25, 0.5: 1.5, 0.8: 1.7, 0.95: 2.05, 0.99: 2.4, 1.0: 3.0}
_POSITIVE_VALENCE, _NEGATIVE_VALENCE = (1.3, 2.3), (2.5, 3.5)

# LAION's S_WHIS also runs high for soft voiced speech. With a whisper head, only a whisper reaches the top.
_SOFTEST_VOICE, _FULL_WHISPER = 4.2, 6.0
_ENOUGH_SECONDS = 1.0
_YEARS = (13.0, 100.0)
_NAME_OF_KIND = {"gender": GENDER, "child": CHILD, "age": AGE, "whisper": WHISPER}

FloatArray = NDArray[np.floating]


class Head(BaseModel):
    name: str
    kind: Literal["score", "emotion", "emotion_class", "gender", "child", "age", "whisper"]
    """A score and an age are read off directly. The others are log-odds: a class's are against plain speech.

    `emotion` is only in files of format 1.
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

    format: Literal[1, 2] = 2
    features: str = FEATURES_ID
    heads: list[Head]
    left_out: list[Head] = []
    """Those that did not hold up."""
    fitted_on: dict[str, int] = {}
    """The number of clips from each set."""
    checks: dict[str, tuple[int, int]] = {}
    """Further cross-validated figures, as (cases, out of)."""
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
        """The 99 scores and the SPEAKER_SCORES, NaN where there is no head."""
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
            and all(
                h.name == _NAME_OF_KIND[h.kind] if h.kind in _NAME_OF_KIND else h.name in COLUMN
                for h in heads
            )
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
    """Turn the heads' linear outputs into the 99 scores and SPEAKER_SCORES, NaN where there is no head."""
    values = np.full((len(outputs), len(SCORES)), np.nan, np.float32)
    voice: dict[str, FloatArray] = {name: np.full(len(outputs), np.nan) for name in SPEAKER_SCORES}
    of_kind: dict[str, dict[str, FloatArray]] = defaultdict(dict)
    for head, output in zip(heads, outputs.T, strict=True):
        of_kind[head.kind][head.name] = output
    for name, output in of_kind["score"].items():
        values[:, COLUMN[name]] = np.clip(output, *RANGES[name])
    for name, log_odds in (of_kind["gender"] | of_kind["child"]).items():
        voice[name] = sigmoid(log_odds)
    for name, years in of_kind["age"].items():
        voice[name] = np.clip(years, *_YEARS)
    for whisper in map(sigmoid, of_kind["whisper"].values()):
        values[:, COLUMN["S_WHIS"]] = _with_whisper(values[:, COLUMN["S_WHIS"]], whisper)
        # Without pitch, gender is wrong too often to be stated.
        voice[GENDER] = np.where(whisper > 0.5, np.clip(voice[GENDER], 0.2, 0.8), voice[GENDER])
    binary = {name: sigmoid(log_odds) for name, log_odds in of_kind["emotion"].items()}
    for name, score in format_1_emotion_scores(binary).items():
        values[:, COLUMN[name]] = score
    emotions = _emotion_probabilities(of_kind["emotion_class"], values[:, COLUMN["VALN"]])
    for name, probability in emotions.items():
        z = np.interp(probability, list(_Z_BY_PROBABILITY), list(_Z_BY_PROBABILITY.values()))
        values[:, COLUMN[name]] = EMOTION_SPREAD * z
    return values, voice


def _emotion_probabilities(log_odds: dict[str, FloatArray], valence: FloatArray) -> dict[str, FloatArray]:
    """The emotions share one probability with plain speech, so no two are likely at once."""
    logits = np.array([np.zeros(len(valence)), *log_odds.values()])
    probabilities = dict(zip(log_odds, softmax(logits, axis=0)[1:], strict=True))
    # Shouted joy and shouted rage sound alike to the classes, so valence may overrule either.
    positive = np.nan_to_num(np.interp(valence, _POSITIVE_VALENCE, (0, 1)), nan=1)
    negative = np.nan_to_num(np.interp(valence, _NEGATIVE_VALENCE, (1, 0)), nan=1)
    return {
        name: probability * (positive if name == "Elation" else negative)
        for name, probability in probabilities.items()
    }


def _with_whisper(softness: FloatArray, probability: FloatArray) -> FloatArray:
    """S_WHIS, from its own head and the probability that the sentence has no voice."""
    voiced = np.interp(softness, (0, 3, 6), (0, 3, _SOFTEST_VOICE))
    return voiced + (_FULL_WHISPER - voiced) * np.interp(probability, (0.3, 0.9), (0, 1))
