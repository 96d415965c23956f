"""The [captions] table."""

from typing import Literal

from pydantic import Field

from mosscap_resources.config.section import Section


class CaptionSettings(Section):
    """How sentences are grouped into clips and worded. The words themselves are in lexicon.toml."""

    top_k: int = Field(
        3,
        ge=0,
        le=5,
        description="The most delivery phrases in one caption. Emotions and bursts are not counted.",
    )
    min_z: float = Field(
        1.0,
        ge=0,
        description="A scored trait is written only if its absolute z-score is above this. 0 always takes"
        " the top_k strongest.",
    )
    max_emotions: int = Field(2, ge=0, le=2, description="The most emotions in one caption.")
    style: Literal["keywords", "sentences"] = Field(
        "keywords",
        description='`keywords` writes "very warm, slow". `sentences` writes "Very warm. Slow.", with '
        'LAION\'s "somewhat" and "notably" for the two mildest intensities.',
    )
    template: Literal["expressive", "narration", "persona"] = Field(
        "expressive",
        description="`expressive` describes the voice, and captions what that leaves unsaid. `narration` "
        'writes "A female narrator, ..." and captions only lines that stand out from their '
        "clip. `persona` is the same as `expressive`, since a persona that you give is always"
        " used.",
    )
    persona: str = Field(
        "",
        description="Your own description of every speaker, in place of the generated one. Steady "
        "delivery then goes into the captions. A manifest's persona overrides this.",
    )
    personas: dict[str, str] = Field(
        default_factory=dict, description="Personas by speaker name. They override `persona`."
    )
    scene: str = Field(
        "", description="A scene direction to add to every instruction. A manifest's scene overrides this."
    )
    split: bool = Field(
        True,
        description="Put timbre and steady traits in the instruction. false puts every trait in the "
        "captions.",
    )
    bursts: Literal["inline", "instruction", "off"] = Field(
        "inline",
        description="Where vocal bursts such as (sigh) are written. Inline bursts can raise the word "
        "error rate of the trained model.",
    )
    burst_source: Literal["evidence", "blend"] = Field(
        "evidence",
        description="`evidence` needs a detected burst or a tag in the transcript. `blend` also guesses "
        "from the score of that name.",
    )
    max_clip_s: float = Field(30, ge=1, le=300, description="The longest clip, in seconds.")
    min_clip_s: float = Field(
        1.0, ge=0, description="A shorter clip is rejected, unless it holds all the speech of its file."
    )
    min_fragment_s: float = Field(
        3.0,
        ge=0,
        description="A shorter fragment of a sentence may not begin or end a clip. 0 keeps all fragments.",
    )
    min_pause_s: float = Field(0.2, ge=0.1, description="A shorter silence is not written as a pause.")
    max_pause_s: float = Field(3.0, gt=0, description="A longer silence between sentences ends the clip.")
