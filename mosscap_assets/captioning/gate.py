"""The genuineness gate: which salient emotions may be named, and how strongly."""

from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from mosscap_assets.captioning.baselines.baseline import Baseline, score_matrix
from mosscap_assets.captioning.lexicon.concepts import BORNE_OUT_BY, EMOTION_COLUMNS, TRAIT_COLUMNS
from mosscap_assets.captioning.lexicon.intensity import NOTABLY, VERY, intensity_level, rounded
from mosscap_resources.config.section import Section
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS
from mosscap_resources.store.recordings import text_columns

GENUINENESS = "genuineness"
DROP_SHARE_OF_MEDIAN = 2 / 3
WELL_AWAY_Z = 1.0
BEARS_OUT_Z = 0.6
STRONG_SCORE = 1.5
"""Of 4. Most emotions are so rare that a hint of one has a large z, and "furious" needs more than a hint."""

GATED_SCHEMA = pl.Schema(
    {
        **text_columns("recording_id", "sentence_id", "emotion"),
        "z": pl.Float64,
        **text_columns("decision", "reason"),
        "level": pl.Int8,
        "note": pl.String,
    }
)
"""`level` is 0 when dropped, else 1 (somewhat) to 4 (extremely). `note` is genuine, performed or null."""

REASONS = {
    "genuine": "genuineness is at or above the baseline's median",
    "above_cut": "genuineness is at or above gate.min_genuineness",
    "below_cut": "genuineness is below gate.min_genuineness",
    "below_median": "genuineness is below the baseline's median",
    "far_below_median": "genuineness is below two thirds of the baseline's median",
    "borne_out": "genuineness is below two thirds of the baseline's median, but the delivery supports it",
    "no_longer_salient": "scaled by genuineness, it is no longer salient",
    "genuineness_unknown": "genuineness was not measured",
    "low_quality": "recording quality is below gate.min_quality",
    "not_gated": "this gate does not weigh genuineness",
    "own_trait": "this gate captions genuineness as a trait of its own",
}


class GateSettings(Section):
    """Which emotions may be written, and how strongly, given how genuine they sound."""

    mode: Literal["delivery", "median", "hard", "soft", "dimension", "off"] = Field(
        "delivery",
        description="`median` caps an emotion at its plain word if genuineness is below the baseline's "
        "median, and drops it below two thirds of that. `delivery` does the same, but caps "
        "instead of dropping if the delivery supports the emotion, as energy does for anger. "
        "`hard` drops it below min_genuineness. `soft` scales its intensity by genuineness. "
        "`dimension` keeps it, and captions genuineness as a trait. `off` passes every "
        "emotion.",
    )
    min_z: float = Field(1.5, ge=0, description="An emotion is considered only if its z-score is above this.")
    min_quality: float = Field(
        1.5,
        ge=0,
        le=6,
        description="Every mode but `off` drops emotions when recording quality (RCQL, 0-6) is below this.",
    )
    min_genuineness: float = Field(
        2.0, ge=0, le=6, description='The threshold on genuineness (0-6) for mode = "hard".'
    )


def gate_emotions(sentences: pl.DataFrame, baseline: Baseline, gate: GateSettings) -> pl.DataFrame:
    """A row per salient emotion of a sentence, in the sentences' order and then strongest first.

    The `dimension` gate adds a row named `genuineness` wherever that is well away from its median.
    """
    scores = score_matrix(sentences, EMOTIONS)
    z = baseline.z_scores(scores, EMOTIONS)
    row, column = np.nonzero(rounded(z) > gate.min_z)
    genuineness, quality = score_matrix(sentences, [GENUINENESS, "RCQL"]).T
    genuineness_z = baseline.z_scores(genuineness[:, None], [GENUINENESS])[:, 0]
    salient = pl.DataFrame(
        {
            "row": row,
            "emotion": pl.Series(EMOTIONS).gather(column),
            "z": z[row, column],
            "score": scores[row, column],
            "borne_out": _borne_out(sentences[row], column, baseline),
            "g": genuineness[row],
            "g_z": genuineness_z[row],
            "quality": quality[row],
        }
    ).fill_nan(None)
    stats = baseline.scores.get(GENUINENESS)
    gated = _decide(salient, stats.measured_median if stats else None, gate)
    if gate.mode == "dimension":
        gated = pl.concat([gated, _own_trait(pl.DataFrame({"z": genuineness_z}))], how="vertical_relaxed")
    gated = gated.sort(["row", "z", "emotion"], descending=[False, True, False])
    ids = sentences.select("recording_id", "sentence_id")[gated["row"]]
    return ids.hstack(gated.drop("row")).cast(GATED_SCHEMA)


def _borne_out(sentences: pl.DataFrame, emotions: NDArray[np.intp], baseline: Baseline) -> NDArray[np.bool_]:
    """Whether each sentence's delivery shows its emotion, which is an index into EMOTIONS."""
    z = baseline.z_scores(score_matrix(sentences, DIMENSIONS), DIMENSIONS)
    shown, result = np.hstack([z, -z]) >= BEARS_OUT_Z, np.zeros(len(z), bool)
    for family, traits in BORNE_OUT_BY:
        result |= family[EMOTION_COLUMNS][emotions] & shown[:, traits[TRAIT_COLUMNS]].any(axis=1)
    return result


def _decide(salient: pl.DataFrame, median: float | None, gate: GateSettings) -> pl.DataFrame:
    g, z = pl.col("g"), pl.col("z")
    m = _float32(median)
    far_below = g < _float32(None if median is None else median * DROP_SHARE_OF_MEDIAN)
    full = _level(z, gate.min_z).clip(None, pl.when(pl.col("score") < STRONG_SCORE).then(VERY))
    # A cap withholds a strong claim. It does not make a weak one.
    capped = full.clip(None, NOTABLY)
    scaled = z * (g / m).clip(0, 1).fill_nan(0)
    always = pl.lit(True)
    unknown = (always, "capped", "genuineness_unknown", capped)
    dropped = pl.lit(0)
    # Each rule is a test, a decision, its reason and a level. The first whose test holds applies.
    by_median = [
        (g >= m, "full", "genuine", full),
        (far_below, "dropped", "far_below_median", dropped),
        (g < m, "capped", "below_median", capped),
        unknown,
    ]
    rules = {
        "delivery": [(far_below & pl.col("borne_out"), "capped", "borne_out", capped), *by_median],
        "median": by_median,
        "hard": [
            (g >= _float32(gate.min_genuineness), "full", "above_cut", full),
            (g.is_not_null(), "dropped", "below_cut", dropped),
            unknown,
        ],
        "soft": [
            (g >= m, "full", "genuine", full),
            (scaled.round(3) <= gate.min_z, "dropped", "no_longer_salient", dropped),
            (g < m, "capped", "below_median", pl.min_horizontal(full, _level(scaled, gate.min_z))),
            unknown,
        ],
        "dimension": [(always, "full", "not_gated", full)],
        "off": [(always, "full", "not_gated", full)],
    }[gate.mode]
    if gate.mode != "off":
        rules.insert(0, (pl.col("quality") < _float32(gate.min_quality), "dropped", "low_quality", dropped))
    note: pl.Expr = pl.lit(None, dtype=pl.String)
    if gate.mode not in ("dimension", "off"):
        genuine = (pl.col("g_z").round(3) > WELL_AWAY_Z) & (g >= m)
        unfelt = far_below & ~(pl.col("borne_out") & (gate.mode == "delivery"))
        note = pl.when(genuine).then(pl.lit("genuine")).when(unfelt).then(pl.lit("performed"))
    return salient.with_columns(
        decision=pl.coalesce(pl.when(test).then(pl.lit(decision)) for test, decision, _, _ in rules),
        reason=pl.coalesce(pl.when(test).then(pl.lit(reason)) for test, _, reason, _ in rules),
        level=pl.coalesce(pl.when(test).then(level) for test, _, _, level in rules),
        note=note,
    ).drop("score", "borne_out", "g", "g_z", "quality")


def _own_trait(genuineness: pl.DataFrame) -> pl.DataFrame:
    z = pl.col("z")
    away = genuineness.fill_nan(None).with_row_index("row").filter(z.abs().round(3) > WELL_AWAY_Z)
    return away.with_columns(
        emotion=pl.lit(GENUINENESS),
        decision=pl.lit("full"),
        reason=pl.lit("own_trait"),
        level=_level(z, WELL_AWAY_Z),
        note=pl.lit(None, dtype=pl.String),
    ).select("row", *GATED_SCHEMA.names()[2:])


def _level(z: pl.Expr, cut: float) -> pl.Expr:
    return z.map_batches(lambda values: pl.Series(intensity_level(values.to_numpy(), cut)), pl.Int8)


def _float32(threshold: float | None) -> pl.Expr:
    """A stored score that was exactly at a threshold must compare as equal to it."""
    return pl.lit(threshold, dtype=pl.Float32)
