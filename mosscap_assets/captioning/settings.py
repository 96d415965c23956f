"""The [captions] table."""

from typing import Literal

from pydantic import Field

from mosscap_resources.config.section import Section


class CaptionSettings(Section):
    """How sentences are grouped into clips and worded. The words themselves are in lexicon.toml."""

    top_k: int = Field(3, ge=0, le=5, description="The most delivery phrases in one caption.")
    min_z: float = Field(
        1.0, ge=0, description="A scored trait is salient when its |z| is above this; 0 gives plain top-k."
    )
    max_emotions: int = Field(2, ge=0, le=2, description="The most emotions in one caption.")
    style: Literal["keywords", "sentences"] = Field(
        "keywords", description='keywords: "very warm, slow". sentences: "Very warm. Slow."'
    )
    template: Literal["expressive", "narration", "persona"] = Field(
        "expressive",
        description="expressive describes the voice. narration captions only lines that stand out from "
        "their clip. persona is the same as expressive: a persona that is given is always used.",
    )
    persona: str = Field("", description="Your own instruction for every speaker. A manifest's persona wins.")
    personas: dict[str, str] = Field(
        default_factory=dict, description="The same by speaker name, which wins over persona."
    )
    scene: str = Field("", description="A scene direction for every instruction. A manifest's scene wins.")
    split: bool = Field(
        True,
        description="Keep timbre and steady traits in the instruction. false puts all salient traits inline.",
    )
    bursts: Literal["inline", "instruction", "off"] = Field(
        "inline", description="Where notes such as (sigh) go. Inline notes can raise the word error rate."
    )
    burst_source: Literal["evidence", "blend"] = Field(
        "evidence",
        description="evidence needs a located burst or a transcript tag. blend also guesses from that score.",
    )
    max_clip_s: float = Field(30, ge=1, le=300, description="The longest clip, in seconds.")
    min_clip_s: float = Field(1.0, ge=0, description="The shortest clip, unless it is all that a file says.")
    min_fragment_s: float = Field(
        3.0, ge=0, description="A shorter part of a sentence does not begin or end a clip; 0 keeps them all."
    )
    min_pause_s: float = Field(0.2, ge=0.1, description="A shorter silence is not written as a pause.")
    max_pause_s: float = Field(3.0, gt=0, description="A longer silence between sentences ends the clip.")
