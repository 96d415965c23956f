"""A baseline: where ordinary speech lies on each score, and its file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mosscap_resources.config.section import CHOICE_OR_PATH, FilePathSetting, Section
from mosscap_resources.config.settings_file import looks_like_path
from mosscap_resources.errors import MosscapError, first_problem
from mosscap_resources.scorers.catalog import EMOTIONS, RANGES, score_named
from mosscap_resources.system.files import read_text, write_text
from mosscap_resources.system.hashing import digest

FILE_FORMAT = 1
LAION = "laion"
MAD_TO_STD = 1.4826
FLOOR_SHARE_OF_RANGE = 0.05
EMOTION_RANGE = 4.0
WIDER_FLOORS = {"R_MIXD": 0.79}
"""LAION's baseline gives its least reliable head a spread of 0.2. They later measured this."""

BASELINE_SCHEMA = pl.Schema(
    {
        "score": pl.String,
        "median": pl.Float64,
        "spread": pl.Float64,
        "n": pl.Int64,
        **dict.fromkeys(("mean", "std", "mad", "measured_median", "measured_spread"), pl.Float64),
    }
)


class BaselineSettings(Section):
    """What counts as ordinary speech. A caption says how a sentence differs from it."""

    source: Annotated[Literal["reference", "corpus", "language", "domain", "file"], CHOICE_OR_PATH] = Field(
        "reference",
        description="`reference` is the scorer's fixed baseline, so a new recording never changes the "
        "other captions. `corpus`, `language` and `domain` are computed from your sentences: "
        "from all, by language, or by the manifest's domain. `file`, or a path, reads a saved"
        " baseline.",
    )
    file: FilePathSetting = Field(
        "",
        description='For source = "file": a saved baseline of the same scorer, or LAION\'s '
        "baseline_stats.json.",
    )
    statistic: Literal["median", "mean"] = Field(
        "median",
        description="`median` uses the median and the median absolute deviation. `mean` uses the mean and"
        " the standard deviation.",
    )
    min_group_size: int = Field(
        20, ge=2, description="The fewest sentences from which a baseline may be computed."
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_path_as_source(cls, values: object) -> object:
        source = values.get("source") if isinstance(values, dict) else None
        if isinstance(values, dict) and isinstance(source, str) and looks_like_path(source):
            return {**values, "source": "file", "file": source}
        return values

    @model_validator(mode="after")
    def _need_file(self) -> Self:
        if self.source == "file" and not self.file:
            raise ValueError('source = "file" needs baseline.file, the path of a baseline')
        return self


class MeasuredStats(BaseModel):
    """One score's entry in a baseline file."""

    model_config = ConfigDict(allow_inf_nan=False)

    median: float
    spread: float | None = Field(None, ge=0)
    mean: float | None = None
    std: float | None = Field(None, ge=0)
    mad: float | None = Field(None, ge=0)
    n: float | None = Field(None, ge=0)


@dataclass(frozen=True, slots=True)
class ScoreStats:
    """z = (value - median) / spread. The measured pair is from before the floor and the statistic choice."""

    median: float
    spread: float
    n: int | None
    mean: float | None
    std: float | None
    mad: float | None
    measured_median: float
    measured_spread: float


@dataclass(frozen=True)
class Baseline:
    """A score that is missing here is never captioned."""

    scorer: str
    scores: Mapping[str, ScoreStats]

    @cached_property
    def key(self) -> str:
        used = {name: (s.median, s.spread, s.measured_median) for name, s in self.scores.items()}
        return digest(self.scorer, used)

    def z_scores(self, values: NDArray[np.float32], names: Sequence[str]) -> NDArray[np.float64]:
        """`values` has a column per name. NaN where the value or its statistics are missing."""
        stats = [self.scores.get(name) for name in names]
        median = np.array([s.median if s else np.nan for s in stats])
        spread = np.array([s.spread if s else np.nan for s in stats])
        return (values - median) / spread

    def to_frame(self) -> pl.DataFrame:
        rows = [{"score": name, **asdict(stats)} for name, stats in sorted(self.scores.items())]
        return pl.DataFrame(rows, schema=BASELINE_SCHEMA)

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, scorer: str) -> Self:
        rows = frame.select(BASELINE_SCHEMA.names()).iter_rows()
        return cls(scorer, {name: ScoreStats(*stats) for name, *stats in rows})


def score_matrix(sentences: pl.DataFrame, names: Sequence[str]) -> NDArray[np.float32]:
    """The named columns, with NaN for anything that is not a finite number."""
    values = sentences.select(pl.col(names).cast(pl.Float32)).to_numpy(order="c")
    return np.where(np.isfinite(values), values, np.float32("nan"))


def spread_floor(score: str) -> float:
    """Keeps a near-constant score from winning every caption."""
    low, high = RANGES[score]
    scale = EMOTION_RANGE if score in EMOTIONS else high - low
    return WIDER_FLOORS.get(score, round(FLOOR_SHARE_OF_RANGE * scale, 6))


def robust_spread(mad: float, std: float) -> float:
    """The MAD collapses on a score that is mostly zero, as emotions are."""
    return MAD_TO_STD * mad if MAD_TO_STD * mad >= std / 2 else std


def score_stats(score: str, measured: MeasuredStats, settings: BaselineSettings) -> ScoreStats:
    """Apply the statistic choice and the floor. ValueError names what `measured` lacks."""
    robust = measured.spread
    if robust is None:
        if measured.mad is None or measured.std is None:
            raise ValueError("needs spread, or both mad and std")
        robust = robust_spread(measured.mad, measured.std)
    centre, spread = measured.median, robust
    if settings.statistic == "mean":
        if measured.mean is None or measured.std is None:
            raise ValueError('needs mean and std for baseline.statistic = "mean"')
        centre, spread = measured.mean, measured.std
    n = None if measured.n is None else int(measured.n)
    floored = max(spread, spread_floor(score))
    return ScoreStats(centre, floored, n, measured.mean, measured.std, measured.mad, measured.median, robust)


def read_baseline(path: Path, scales: Sequence[str], settings: BaselineSettings) -> Baseline:
    """Read our format or LAION's baseline_stats.json. Given `scales`, a file of any other is refused."""
    owner, entries = _entries(path)
    if scales and owner not in scales:
        raise MosscapError(
            f"{path}: this baseline belongs to the scorer {owner}, but the scores come from {scales[0]}. "
            'Scorers have scales of their own: use baseline.source = "reference" or "corpus".'
        )
    scores = {}
    for written, entry in entries.items():
        name = score_named(written)
        if name is None or name in scores:
            raise MosscapError(f"{path}: {written!r} is {'given twice' if name else 'not a score'}.")
        try:
            scores[name] = score_stats(name, MeasuredStats.model_validate(entry), settings)
        except ValidationError as error:
            raise MosscapError(f"{path}: {first_problem(error, written)}.") from None
        except ValueError as error:
            raise MosscapError(f"{path}: {written} {error}.") from None
    if not scores:
        raise MosscapError(f"{path}: not a baseline: it holds no score's statistics.")
    return Baseline(owner, scores)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Write what was measured, so that the reader's own statistic choice applies."""
    scores = {
        name: {
            "median": stats.measured_median,
            "spread": stats.measured_spread,
            "mean": stats.mean,
            "std": stats.std,
            "mad": stats.mad,
            "n": stats.n,
        }
        for name, stats in sorted(baseline.scores.items())
    }
    document = {"format": FILE_FORMAT, "scorer": baseline.scorer, "scores": scores}
    write_text(path, json.dumps(document, indent=1) + "\n")


def _entries(path: Path) -> tuple[str, dict[str, object]]:
    try:
        document = json.loads(read_text(path))
    except ValueError as error:
        raise MosscapError(f"{path}: the baseline is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise MosscapError(f"{path}: not a baseline: expected one JSON object.")
    if "format" not in document:
        # LAION's file also holds notes, and its later revisions hold scores that mosscap does not use.
        return LAION, {name: entry for name, entry in document.items() if score_named(name)}
    if document["format"] != FILE_FORMAT:
        raise MosscapError(
            f"{path}: baseline format {document['format']!r}; this version reads {FILE_FORMAT}."
        )
    if not isinstance(document.get("scorer"), str) or not isinstance(document.get("scores"), dict):
        raise MosscapError(f'{path}: a baseline needs a "scorer" name and a "scores" object.')
    return document["scorer"], document["scores"]
