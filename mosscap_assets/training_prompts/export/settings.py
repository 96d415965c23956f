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
        description="inline puts captions in the text. script is LAION's GENERAL/SCRIPT notation, with "
        "durations, in the instruction. sft3 is the same with the script repeated in the text.",
    )
    reference_share: float = Field(
        0, ge=0, le=1, description="Rows that get a ref_audio for cloning: another clip of their speaker."
    )
    even_levels: bool = Field(
        True, description="Bring each speaker in each recording to level_lufs with one gain. Nothing clips."
    )
    level_lufs: float = Field(
        -29,
        ge=-40,
        le=-10,
        description="The median loudness of a speaker's clips, if their loudest allows it.",
    )
    where: str = Field(
        "",
        description="An SQL condition that a clip must meet, such as \"speaker <> 'Ada' AND snr_db > 25\". "
        "It can query the views.",
    )
    max_speaker_hours: float = Field(0, ge=0, description="The most audio of one speaker; 0 is no limit.")
    rare_emotion_factor: int = Field(
        1, ge=1, le=20, description="A clip with a rare emotion gets up to this many times the rows."
    )
    validation_share: float = Field(
        0, ge=0, le=0.5, description="The share of each language's clips for validation.jsonl. 0 writes none."
    )
    split: Splitting = Field(
        "auto",
        description="by_speaker holds out whole speakers. within_speakers holds out recordings, or clips "
        "where no speaker has several. auto goes by speaker in each language where it can.",
    )
    per_language: bool = Field(True, description="Also write each language alone, as train.de.jsonl.")
    parquet: bool = Field(
        False, description="Also write parquet/, with the audio inside, for Hugging Face datasets."
    )
    pseudonyms: bool = Field(
        False,
        description="Give speakers and files stable pseudonyms. The view `pseudonyms` traces them back.",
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
