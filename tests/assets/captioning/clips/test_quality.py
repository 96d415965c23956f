import polars as pl
import pytest

from mosscap_assets.captioning.clips.quality import QualitySettings, rejection_reason

MEASURES = (
    "confidence",
    "recheck_wer",
    "transcript_wer",
    "snr_db",
    "clipped_share",
    "syllables_per_s",
    "p_music",
    "RCQL",
    "BKGN",
)
SCHEMA = {"rejected": pl.String, **dict.fromkeys(MEASURES, pl.Float64)}


def reason(settings=None, **values):
    return (
        pl.DataFrame([values], schema=SCHEMA).select(rejection_reason(settings or QualitySettings())).item()
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"rejected": None}, None),
        (
            {
                "confidence": 0.97,
                "snr_db": 30,
                "clipped_share": 0.003,
                "syllables_per_s": 5,
                "BKGN": 3,
                "RCQL": 3,
            },
            None,
        ),
        ({"rejected": "overlap", "snr_db": 0}, "overlap"),
        ({"snr_db": 2, "confidence": 0.3}, "noise"),
        ({"confidence": 0.3}, "low_confidence"),
        ({"confidence": 0.3, "transcript_wer": 0}, None),
        ({"transcript_wer": 0.6}, "transcript_mismatch"),
        ({"recheck_wer": 0.6}, "recheck_mismatch"),
        ({"clipped_share": 0.2}, "clipping"),
        ({"syllables_per_s": 0.2}, "speaking_rate"),
        ({"syllables_per_s": 20}, "speaking_rate"),
        ({"p_music": 0.9, "snr_db": 2}, "music"),
        ({"p_music": 0.1}, None),
        ({"BKGN": 0.1}, "noise"),
        ({"RCQL": 0.1}, "poor_recording"),
    ],
)
def test_each_check_gives_its_reason(values, expected):
    assert reason(**values) == expected


def test_a_score_limit_of_zero_is_off():
    assert reason(QualitySettings(min_background_score=0), BKGN=-0.3) is None
