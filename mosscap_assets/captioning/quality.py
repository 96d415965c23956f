"""Quality control: thresholds on stored measures, so changing one runs no model."""

from typing import NamedTuple

import polars as pl
from pydantic import Field

from mosscap_assets.captioning.flaws import LIKELY_MUSIC
from mosscap_resources.section import Section


class QualitySettings(Section):
    """Which sentences are good enough to train on."""

    min_confidence: float = Field(
        0.7,
        ge=0,
        le=1,
        description="Lowest mean ASR confidence, where no supplied transcript confirms the words.",
    )
    max_recheck_wer: float = Field(
        0.35, ge=0, description="Highest word error rate between a sentence and its cut transcribed again."
    )
    max_transcript_wer: float = Field(
        0.35, ge=0, description="Highest word error rate between a supplied transcript and the ASR."
    )
    min_snr_db: float = Field(8.0, description="Lowest level of the speech above its background, in dB.")
    max_music_chance: float = Field(
        LIKELY_MUSIC,
        ge=0,
        le=1,
        description="Highest chance of music under the speech. 1 keeps it all, and the instruction says so.",
    )
    min_background_score: float = Field(
        0.5, ge=0, le=4, description="Lowest BKGN score (0 loud background, 4 silent); 0 turns this off."
    )
    min_recording_score: float = Field(
        0.5, ge=0, le=6, description="Lowest RCQL score (0 bad recording, 6 studio); 0 turns this off."
    )
    max_clipped_share: float = Field(
        0.04, ge=0, le=1, description="Highest share of samples at the waveform's ceiling."
    )
    min_syllables_per_s: float = Field(0.8, ge=0, description="Slowest plausible speaking rate.")
    max_syllables_per_s: float = Field(11.0, gt=0, description="Fastest plausible speaking rate.")


class Limit(NamedTuple):
    reason: str
    measure: str
    setting: str
    fails: pl.Expr


def limits(settings: QualitySettings) -> list[Limit]:
    """Causes come before their symptoms: noise also lowers confidence. A null measure fails nothing."""

    def limit(reason: str, measure: str, setting: str, where: pl.Expr | bool = True) -> Limit:
        value, edge = pl.col(measure), getattr(settings, setting)
        return Limit(
            reason, measure, setting, (value < edge if setting.startswith("min_") else value > edge) & where
        )

    return [
        limit("music", "p_music", "max_music_chance"),
        limit("noise", "snr_db", "min_snr_db"),
        limit("clipping", "clipped_share", "max_clipped_share"),
        limit("transcript_mismatch", "transcript_wer", "max_transcript_wer"),
        limit("low_confidence", "confidence", "min_confidence", pl.col("transcript_wer").is_null()),
        limit("recheck_mismatch", "recheck_wer", "max_recheck_wer"),
        limit("speaking_rate", "syllables_per_s", "min_syllables_per_s"),
        limit("speaking_rate", "syllables_per_s", "max_syllables_per_s"),
        limit("noise", "BKGN", "min_background_score", settings.min_background_score > 0),
        limit("poor_recording", "RCQL", "min_recording_score", settings.min_recording_score > 0),
    ]


def rejection_reason(settings: QualitySettings) -> pl.Expr:
    """The first limit that a sentence fails, or null."""
    return pl.coalesce(
        "rejected", *(pl.when(each.fails).then(pl.lit(each.reason)) for each in limits(settings))
    )
