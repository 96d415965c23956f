"""Quality control: thresholds on stored measures, so changing one runs no model."""

import polars as pl
from pydantic import Field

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


def rejection_reason(settings: QualitySettings) -> pl.Expr:
    """The first check that a sentence fails, or null. A measure that is null fails nothing."""
    rate = pl.col("syllables_per_s")
    unconfirmed = pl.col("transcript_wer").is_null()
    # Causes come before their symptoms: noise also lowers confidence.
    checks = [
        ("noise", pl.col("snr_db") < settings.min_snr_db),
        ("clipping", pl.col("clipped_share") > settings.max_clipped_share),
        ("transcript_mismatch", pl.col("transcript_wer") > settings.max_transcript_wer),
        ("low_confidence", unconfirmed & (pl.col("confidence") < settings.min_confidence)),
        ("recheck_mismatch", pl.col("recheck_wer") > settings.max_recheck_wer),
        ("speaking_rate", (rate < settings.min_syllables_per_s) | (rate > settings.max_syllables_per_s)),
        ("noise", pl.col("BKGN").clip(lower_bound=0) < settings.min_background_score),
        ("poor_recording", pl.col("RCQL").clip(lower_bound=0) < settings.min_recording_score),
    ]
    return pl.coalesce(pl.col("rejected"), *(pl.when(fails).then(pl.lit(name)) for name, fails in checks))
