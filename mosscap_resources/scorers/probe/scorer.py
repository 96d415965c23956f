"""The `probe` scorer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mosscap_resources.asr.parakeet import model as parakeet
from mosscap_resources.asr.parakeet.backend import RemoteEncoder, load_encoder
from mosscap_resources.config.section import FilePathSetting, Section
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave
from mosscap_resources.scorers.base import FrameProbabilities, Scored, ScoringModel, Verification
from mosscap_resources.scorers.emotion_classes import EMOTION_SPREAD
from mosscap_resources.scorers.probe.burst_head import BURST_HEADS, BurstHeads
from mosscap_resources.scorers.probe.embedding import EMBEDDING_FILE, Embedder
from mosscap_resources.scorers.probe.features import (
    FEATURES_ID,
    LAYER,
    LayerEncoder,
    encode,
    encode_layers,
    pooled,
    sentence_features,
)
from mosscap_resources.scorers.probe.heads import Heads, baseline_beside
from mosscap_resources.scorers.probe.music_head import MUSIC_HEAD, MUSIC_LAYER, MusicHead
from mosscap_resources.system.hashing import digest, file_digest
from mosscap_resources.upgrades.probe_heads import EARLIER_SHIPPED_HEADS

SHIPPED_HEADS = Path(__file__).with_name("heads.safetensors")
SCORER_VERSION = 2


class ProbeSettings(Section):
    """The default scorer: linear heads on the first layers of the Parakeet encoder."""

    heads: FilePathSetting = Field(
        "",
        description="A heads file written by `mosscap fit`. If empty, the heads that come with mosscap "
        "are used.",
    )


SETTINGS = ProbeSettings
VERIFICATION = Verification(
    lowest_r=0.6,
    caveat="On clips that its heads were fitted on, this checks the installation, not the accuracy.",
)


class ProbeScorer:
    def __init__(self, heads: Heads, encoder: LayerEncoder) -> None:
        self._heads = heads
        self._encoder = encoder

    def score(self, waves: Sequence[Wave]) -> Scored:
        layers = encode_layers(waves, self._encoder, [MUSIC_LAYER, LAYER])
        music = [
            MusicHead.shipped().probability(wave, early)
            for wave, (early, _) in zip(waves, layers, strict=True)
        ]
        encoded = [late for _, late in layers]
        probabilities = [BurstHeads.shipped().frame_probabilities(states) for states in encoded]
        features = pooled(waves, encoded)
        values, extras = self._heads.predict(features, _seconds(waves))
        embeddings = Embedder.shipped().embed(features)
        return Scored(values, extras, music, probabilities=probabilities, embeddings=embeddings)

    def classify_frames(self, waves: Sequence[Wave]) -> list[FrameProbabilities]:
        return [BurstHeads.shipped().frame_probabilities(states) for states in encode(waves, self._encoder)]

    def classify_sounds(self, waves: Sequence[Wave]) -> Floats:
        return BurstHeads.shipped().burst_probabilities(
            sentence_features(waves, self._encoder), _seconds(waves)
        )


def _seconds(waves: Sequence[Wave]) -> Floats:
    return np.array([len(wave) / MODEL_SAMPLE_RATE for wave in waves])


def heads_path(settings: ProbeSettings) -> Path:
    return Path(settings.heads) if settings.heads else SHIPPED_HEADS


def scorer_name(heads: Path) -> str:
    """What a baseline names as its scorer: scores from other heads do not fit it."""
    Heads.read(heads)
    return f"probe:{file_digest(heads)}"


def identity(settings: ProbeSettings, compute: ComputeSettings) -> str:
    weights = scorer_name(heads_path(settings)), *map(file_digest, (BURST_HEADS, MUSIC_HEAD, EMBEDDING_FILE))
    return digest(*weights, SCORER_VERSION, FEATURES_ID, parakeet.DEFAULT_REVISION, compute.precision)


def prepare(settings: ProbeSettings) -> None:
    Heads.read(heads_path(settings))
    parakeet.fetch()


def load(settings: ProbeSettings, compute: ComputeSettings) -> ScoringModel:
    return ProbeScorer(Heads.read(heads_path(settings)), load_encoder(compute))


def load_with_client(settings: ProbeSettings, compute: ComputeSettings, client: ModelClient) -> ScoringModel:
    return ProbeScorer(Heads.read(heads_path(settings)), RemoteEncoder(compute, client))


def scales(settings: ProbeSettings) -> list[str]:
    return [scorer_name(heads_path(settings)), *(() if settings.heads else EARLIER_SHIPPED_HEADS)]


def hears_bursts(settings: ProbeSettings) -> bool:
    return True


def errors(settings: ProbeSettings) -> dict[str, float]:
    heads = Heads.read(heads_path(settings)).description.heads
    return {head.name: EMOTION_SPREAD if head.is_emotion else head.error or 0.0 for head in heads}


def plain_log_odds(settings: ProbeSettings) -> dict[str, float]:
    return Heads.read(heads_path(settings)).description.plain_log_odds


def embedding_identity() -> str:
    return f"probe:{file_digest(EMBEDDING_FILE)}"


def ordinary_embeddings() -> NDArray[np.int8]:
    return Embedder.shipped().ordinary


def baseline_identity(settings: ProbeSettings) -> str:
    return file_digest(reference_baseline(settings))


def reference_baseline(settings: ProbeSettings) -> Path:
    heads = heads_path(settings)
    Heads.read(heads)
    baseline = baseline_beside(heads)
    if not baseline.is_file():
        raise MosscapError(
            f"{baseline} is missing. `mosscap fit` writes it beside the heads, and the two must stay "
            "together. Restore it, or choose another baseline.source."
        )
    return baseline
