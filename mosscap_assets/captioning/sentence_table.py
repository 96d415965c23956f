"""The table that captioning works on: a row for each sentence, sorted by recording and start.

Every column is declared here. `sentence_table` makes them all, and later steps only change their values.
"""

from dataclasses import dataclass, fields
from enum import StrEnum
from itertools import starmap
from typing import Any

import polars as pl

from mosscap_assets.alignment.sentence import ALIGNMENT_COLUMNS
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.scorers.base import SoundEvent
from mosscap_resources.scorers.catalog import DIMENSIONS, SCORES, SPEAKER_SCORES
from mosscap_resources.scorers.emotion_classes import LOG_ODDS
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.tables import conform


class Origin(StrEnum):
    """Where a sentence's emotion, or its whole caption, comes from."""

    SUPPLIED = "supplied"
    CORRECTED = "corrected"
    LEARNT = "learnt"
    SCORER = "scorer"


SCORE_COLUMNS: dict[str, Any] = {
    **text_columns("scorer"),
    **dict.fromkeys((*SCORES, *SPEAKER_SCORES, *MEASURES, "p_music", *LOG_ODDS), pl.Float32),
    "embedding": pl.Binary,
    **text_columns("located_burst"),
    # The sounds in and before the sentence, and its edges without the bursts. Null where there are none.
    "sounds": pl.List(pl.Struct({"kind": pl.String, "start_s": pl.Float64, "end_s": pl.Float64})),
    **dict.fromkeys(("words_start_s", "words_end_s"), pl.Float64),
}
"""What scoring stores for a sentence."""

SUPPLIED = ("gender", "age")
DIRECTIONS = ("supplied_emotion", "supplied_intensity", "supplied_caption")
RECORDING_COLUMNS: dict[str, Any] = {
    **text_columns(*SUPPLIED, "scene", "persona", *DIRECTIONS),
    "bandwidth_hz": pl.Int64,
}
"""The columns of a recording that its captions depend on."""

PROFILE_MEASURES = MEASURES[:3]
"""The measures that carry over from one recording to the next. Loudness depends on the microphone."""
PROFILE_SCORES = (*SPEAKER_SCORES, *DIMENSIONS)
ROUSING = ("Anger", "Fear", "Distress", "Pain")
"""The emotions that make a voice unlike itself."""
PROFILE_INPUTS = (*PROFILE_SCORES, *PROFILE_MEASURES, *ROUSING, *LOG_ODDS)
PROFILE_SCHEMA = pl.Schema(
    {
        "sentences": pl.UInt32(),
        **text_columns(*SUPPLIED),
        **dict.fromkeys((*PROFILE_MEASURES, *(f"{name}_wobble" for name in PROFILE_MEASURES)), pl.Float32()),
        **dict.fromkeys((f"{name}_n" for name in PROFILE_MEASURES), pl.UInt32()),
        **dict.fromkeys((*PROFILE_SCORES, *LOG_ODDS), pl.Float32()),
        "plainest_n": pl.UInt32(),
        "roused": pl.Boolean(),
        "mean_features": pl.Binary(),
    }
)
"""A speaker's medians. A measure's `_wobble` is its spread, and `_n` counts the sentences that have it.

The log-odds are those of their `plainest_n` plainest sentences. `roused` means that too little of their
speech is calm to tell their usual voice. Only a named speaker has `mean_features`, for learnt labels.
"""
SPEAKER_PREFIX = "speaker."
_LOUDNESS: dict[str, Any] = {"loudness": pl.Float32, "loudness_wobble": pl.Float32, "loudness_n": pl.UInt32}

SENTENCE_SCHEMA = pl.Schema(
    {
        **text_columns("recording_id", "sentence_id", "language"),
        **ALIGNMENT_COLUMNS,
        **SCORE_COLUMNS,
        **RECORDING_COLUMNS,
        # The profile of the sentence's speaker, and their loudness in this recording.
        **{SPEAKER_PREFIX + name: kind for name, kind in {**PROFILE_SCHEMA, **_LOUDNESS}.items()},
        # From supplied labels, corrections and what was learnt from those.
        "labels": pl.List(pl.String),  # slots that overrule the scorer's emotions; none for neutral speech
        "origin": pl.String,
        "original_text": pl.String,  # which the offsets in `pauses` refer to
        "keep": pl.Boolean,  # the user overruled any rejection
        "drop": pl.Boolean,
        "rejected_before_review": pl.String,  # for a sentence with either
        "caption_override": pl.List(pl.String),
        "as_written": pl.Boolean,  # the user wrote its caption or burst tag
        # From burst placement: the sound that the sentence's burst note describes.
        **dict.fromkeys(("note_start_s", "note_end_s"), pl.Float64),
    }
)
_DEFAULTS = {
    **dict.fromkeys(("clean_cut_after", "ends_sentence"), pl.lit(True)),
    **dict.fromkeys(("voice_in_doubt_after", "keep", "drop", "as_written"), pl.lit(False)),
    "original_text": pl.col("text"),
    "origin": pl.lit(Origin.SCORER),
}


def sentence_table(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` with exactly the declared columns. Those that it lacks are null, or have their default."""
    return conform(rows, SENTENCE_SCHEMA).with_columns(
        pl.col(name).fill_null(default) for name, default in _DEFAULTS.items()
    )


@dataclass(slots=True)
class SentenceRow:
    """The columns that placing bursts and laying out clips work on, one sentence at a time."""

    recording_id: str
    sentence_id: str
    speaker: str
    text: str
    original_text: str
    rejected: str | None
    keep: bool
    rejected_before_review: str | None
    start_s: float
    end_s: float
    cut_start_s: float
    cut_end_s: float
    words_start_s: float
    words_end_s: float
    pause_after_s: float | None
    pauses: list[dict] | None
    clean_cut_after: bool
    ends_sentence: bool
    voice_in_doubt_after: bool
    sounds: list[dict] | None
    burst: str | None
    located_burst: str | None
    note_start_s: float | None
    note_end_s: float | None

    def overlaps(self, sound: SoundEvent) -> bool:
        return sound.start_s < self.end_s and sound.end_s > self.start_s


def rows_of(sentences: pl.DataFrame) -> list[SentenceRow]:
    """A sentence in which no sound was detected has its own edges as those of its words."""
    sentences = sentences.with_columns(
        words_start_s=pl.coalesce("words_start_s", "start_s"), words_end_s=pl.coalesce("words_end_s", "end_s")
    )
    return list(
        starmap(SentenceRow, sentences.select(field.name for field in fields(SentenceRow)).iter_rows())
    )
