"""The [speakers] table of mosscap.toml."""

from pydantic import Field

from mosscap_resources.config.section import Section

DEFAULT_MODEL = "onnx-community/pyannote-segmentation-3.0"


class SpeakerSettings(Section):
    """Speaker diarization, for recordings that come with no speaker labels."""

    detect: bool = Field(
        True,
        description="Find speaker changes and overlapping speech. false treats each recording as one "
        "speaker, which is faster, but matches no speakers across files.",
    )
    model: str = Field(
        DEFAULT_MODEL,
        min_length=1,
        description="The segmentation model: pyannote segmentation 3.0 (MIT) as onnx/model.onnx. A Hub "
        "name or a folder's absolute path.",
    )
    network: str = Field(
        "",
        description="A trained ONNX speaker embedding network: a Hub name or a folder's absolute path. If"
        " empty, a projection of the default Parakeet's first layers is used, whichever ASR "
        "is chosen. The network runs on the CPU. It takes either Kaldi filter banks with a "
        "Hamming window and their mean removed, [batch, frames, 80], or a 16 kHz waveform, "
        "[batch, samples]. It gives [batch, size].",
    )
    network_file: str = Field(
        "onnx/model.onnx", min_length=1, description="That network's file in its repository or folder."
    )
    count: int = Field(
        0,
        ge=0,
        description="The number of speakers in each recording. That many are found, even if fewer speak. "
        "0 estimates it. A manifest's speaker_count overrides this.",
    )
    caution: float = Field(
        0,
        ge=-3,
        le=3,
        description="Above 0, similar voices are told apart more often. Below 0, one voice is split less "
        "often.",
    )
