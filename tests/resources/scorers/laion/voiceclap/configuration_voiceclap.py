"""The configuration of the generated VoiceCLAP."""

from transformers import PretrainedConfig


class VoiceCLAPConfig(PretrainedConfig):
    model_type = "voiceclap-generated"

    def __init__(self, whisper=None, embed_dim=768, text_weights=1, **kwargs):
        super().__init__(**kwargs)
        self.whisper, self.embed_dim, self.text_weights = whisper or {}, embed_dim, text_weights
