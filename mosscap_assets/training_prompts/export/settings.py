"""The [export] table."""

from typing import Literal

from pydantic import Field, field_validator

from mosscap_assets.training_prompts.export.condition import check_condition
from mosscap_assets.training_prompts.render import Notation
from mosscap_resources.config.section import Section

Splitting = Literal["auto", "by_speaker", "within_speakers"]


class ExportSettings(Section):
    """What goes into export/, and in what form."""

    notation: Notation = Field(
        "inline",
        description="`inline` puts captions in the text. `script` is LAION's timed GENERAL/SCRIPT "
        "notation, in the instruction. `sft3` is the same, with the script repeated in the "
        "text.",
    )
    reference_share: float = Field(
        0,
        ge=0,
        le=1,
        description="The share of rows that get a ref_audio for voice cloning. It is another clip of the "
        "same speaker, on the same side of the split, and never a duplicate. Only named "
        "speakers get references from other recordings.",
    )
    even_levels: bool = Field(
        True,
        description="Bring each speaker in each recording to level_lufs with one gain, so that loud and "
        "quiet lines keep their difference. The gain is lower if a clip would pass -23 dBFS "
        "RMS or peak over -4 dBFS, since the trainer's own normalisation would then flatten "
        "or clip it.",
    )
    level_lufs: float = Field(
        -29,
        ge=-40,
        le=-10,
        description="The target for the median loudness of a speaker's clips.",
    )
    where: str = Field(
        "",
        description="An SQL condition that every sentence of a clip must meet, such as \"speaker <> 'Ada' "
        'AND snr_db > 25". It sees clip_id, speaker, source, the times, text, caption, '
        "phrases and emotions, and the columns of raw_audio, alignments and sentence_scores. "
        "Subqueries can read any view, and nothing else.",
    )
    max_speaker_hours: float = Field(
        0, ge=0, description="The most hours of one speaker. Corrected clips are kept first. 0 sets no limit."
    )
    rare_emotion_factor: int = Field(
        1,
        ge=1,
        le=20,
        description="A clip with a rare emotion or style gets up to this many times as many rows, each of"
        " which names it. This stops at the count of the commonest emotion, or a tenth of the"
        " clips if that is more.",
    )
    validation_share: float = Field(
        0,
        ge=0,
        le=0.5,
        description="The share of each language's clips for validation.jsonl. It holds each emotion where"
        " it can, and leaves training at least half the clips of each gender in each "
        "language. 0 writes no validation set.",
    )
    split: Splitting = Field(
        "auto",
        description="`by_speaker` holds out whole speakers and files. `within_speakers` holds out whole "
        "recordings, or clips where no speaker has several recordings. `auto` takes the first"
        " of these that is possible in each language, unless a later one holds out more of "
        "its emotions.",
    )
    per_language: bool = Field(True, description="Also write each language alone, as train.de.jsonl.")
    parquet: bool = Field(
        False, description="Also write parquet/, with the audio inside, for Hugging Face datasets."
    )
    pseudonyms: bool = Field(
        False,
        description="Replace the names of speakers and files with stable pseudonyms. The view "
        "`pseudonyms` maps them back.",
    )
    license: str = Field(
        "unknown",
        pattern=r"^[a-z0-9][a-z0-9.+-]*$",
        description="Your recordings' licence for the data card, as the Hub spells it, such as cc-by-4.0.",
    )
    credit: str = Field("", description="Who made your recordings, for the data card.")

    @field_validator("where")
    @classmethod
    def _is_one_reading_condition(cls, condition: str) -> str:
        if condition := condition.strip():
            check_condition(condition)
        return condition
