"""Quality control: thresholds on stored measures, so changing one runs no model."""

from typing import NamedTuple

import polars as pl
from pydantic import Field

from mosscap_resources.config.section import Section
from mosscap_resources.rejections import RejectionReason

LIKELY_MUSIC = 0.5
SURE_OF_MUSIC_S, OWN_WEIGHT = 3.0, 3.0
SILENT_SNR_DB = 42.0


class QualitySettings(Section):
    """Which sentences are good enough to train on."""

    min_confidence: float = Field(
        0.7,
        ge=0,
        le=1,
        description="The lowest mean ASR confidence of a sentence that has no supplied transcript.",
    )
    max_recheck_wer: float = Field(
        0.2,
        ge=0,
        description="The highest word error rate between the first and the second transcription of a "
        "sentence.",
    )
    max_transcript_wer: float = Field(
        0.35, ge=0, description="The highest word error rate between a supplied transcript and the ASR."
    )
    min_snr_db: float = Field(8.0, description="The lowest signal-to-noise ratio, in dB.")
    max_music_chance: float = Field(
        LIKELY_MUSIC,
        ge=0,
        le=1,
        description="The highest probability of background music. 1 keeps such speech, and the "
        "instruction then mentions the music.",
    )
    min_background_score: float = Field(
        0.5,
        ge=0,
        le=4,
        description="The lowest BKGN score (0 is a loud background, 4 is silent). 0 turns the check off.",
    )
    min_recording_score: float = Field(
        0.5,
        ge=0,
        le=6,
        description="The lowest RCQL score (0 is a bad recording, 6 is a studio). 0 turns the check off.",
    )
    max_clipped_share: float = Field(0.04, ge=0, le=1, description="The highest share of clipped samples.")
    min_syllables_per_s: float = Field(0.8, ge=0, description="The slowest plausible speaking rate.")
    max_syllables_per_s: float = Field(11.0, gt=0, description="The fastest plausible speaking rate.")


class Limit(NamedTuple):
    reason: RejectionReason
    measure: str
    setting: str
    fails: pl.Expr


def limits(settings: QualitySettings) -> list[Limit]:
    """Causes come before their symptoms: noise also lowers confidence. A null measure fails nothing."""

    def limit(reason: RejectionReason, measure: str, setting: str, where: pl.Expr | bool = True) -> Limit:
        value, edge = pl.col(measure), getattr(settings, setting)
        beyond = value < edge if setting.startswith("min_") else value > edge
        return Limit(reason, measure, setting, beyond & where)

    return [
        limit(RejectionReason.MUSIC, "p_music", "max_music_chance"),
        limit(RejectionReason.NOISE, "snr_db", "min_snr_db"),
        limit(RejectionReason.CLIPPING, "clipped_share", "max_clipped_share"),
        limit(RejectionReason.TRANSCRIPT_MISMATCH, "transcript_wer", "max_transcript_wer"),
        limit(
            RejectionReason.LOW_CONFIDENCE, "confidence", "min_confidence", pl.col("transcript_wer").is_null()
        ),
        limit(RejectionReason.RECHECK_MISMATCH, "recheck_wer", "max_recheck_wer"),
        limit(RejectionReason.SPEAKING_RATE, "syllables_per_s", "min_syllables_per_s"),
        limit(RejectionReason.SPEAKING_RATE, "syllables_per_s", "max_syllables_per_s"),
        limit(RejectionReason.NOISE, "BKGN", "min_background_score", settings.min_background_score > 0),
        limit(
            RejectionReason.POOR_RECORDING, "RCQL", "min_recording_score", settings.min_recording_score > 0
        ),
    ]


def rejection_reason(settings: QualitySettings) -> pl.Expr:
    """The first limit that a sentence fails, or null."""
    return pl.coalesce(
        "rejected", *(pl.when(each.fails).then(pl.lit(each.reason)) for each in limits(settings))
    )


def with_lasting_music(sentences: pl.DataFrame) -> pl.DataFrame:
    """Music lasts. So it goes on through a sentence that hides it, and a moment alone is seldom music."""
    own, seconds = pl.col("p_music"), (pl.col("end_s") - pl.col("start_s")).clip(0.1, SURE_OF_MUSIC_S)
    weight = pl.when(own.is_not_null()).then(seconds)

    def neighbours(value: pl.Expr) -> list[pl.Expr]:
        return [value.shift(1).forward_fill(), value.shift(-1).backward_fill()]

    total = pl.sum_horizontal(OWN_WEIGHT * weight * own, *neighbours(weight * own))
    mean = total / pl.sum_horizontal(OWN_WEIGHT * weight, *neighbours(weight))
    before, after = neighbours(own)
    smoothed = pl.when(own.is_not_null()).then(
        pl.max_horizontal(mean, (before + after) / 2).over("recording_id")
    )
    # No music can lie under speech whose background is silent.
    has_background = (pl.col("snr_db") < SILENT_SNR_DB).fill_null(True)
    return sentences.with_columns(p_music=(smoothed * has_background).cast(pl.Float32))
