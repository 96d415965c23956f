"""The [speakers] table of mosscap.toml."""

from pydantic import Field

from mosscap_resources.config.section import Section

DEFAULT_MODEL = "onnx-community/pyannote-segmentation-3.0"


class SpeakerSettings(Section):
    """Finding who speaks when, in recordings that come with no speaker or turns."""

    detect: bool = Field(
        True, description="Find speaker changes and overlapping speech. Off: each recording is one voice."
    )
    model: str = Field(
        DEFAULT_MODEL,
        min_length=1,
        description="pyannote segmentation 3.0 as onnx/model.onnx: a Hub name or a folder's absolute path.",
    )
    network: str = Field(
        "",
        description="A trained ONNX speaker network: a Hub name or a folder's absolute path. "
        "Empty uses a projection of Parakeet's first layers.",
    )
    network_file: str = Field(
        "onnx/model.onnx", min_length=1, description="That network's file in its repository or folder."
    )
    count: int = Field(
        0, ge=0, description="How many people speak in each recording; 0 finds out. A manifest's count wins."
    )
    caution: float = Field(
        0,
        ge=-3,
        le=3,
        description="Above 0, similar voices are told apart more often; below 0, one voice is split less.",
    )
