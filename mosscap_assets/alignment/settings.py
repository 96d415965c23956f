"""The [alignment] table."""

from typing import Literal

from pydantic import Field

from mosscap_resources.config.section import Section

LONGEST_SPEECH_S = 29.0
"""With its margins, this fits a clip."""


class AlignmentSettings(Section):
    """How speech is divided into sentences."""

    split_silence_s: float = Field(
        2.0, ge=0.25, le=2.0, description="A silence this long ends a sentence, whatever the punctuation."
    )
    max_sentence_s: float = Field(
        20.0, ge=3.0, le=LONGEST_SPEECH_S, description="A longer sentence is split at its best pause."
    )
    recheck: Literal["doubtful", "all", "none"] = Field(
        "doubtful",
        description="Which sentences are transcribed a second time, under faint noise, to catch "
        "hallucinated words. `doubtful` takes those without a transcript whose confidence is "
        "low or unknown. `all` also suits back ends whose word times are rougher than "
        "Parakeet's.",
    )
    check_language: bool = Field(
        True,
        description="Reject sentences that are clearly not in their recording's language. false trusts "
        "the language that you gave.",
    )
