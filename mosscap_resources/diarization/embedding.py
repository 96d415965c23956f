"""Embeddings: vectors in which one voice lies close to itself, from Parakeet or a speaker network."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mosscap_resources.asr.parakeet import model as parakeet
from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.diarization.speaker_network import SpeakerNetwork
from mosscap_resources.inference import hub
from mosscap_resources.inference.client import Job, completed, infer
from mosscap_resources.inference.devices import ComputeSettings, thread_count
from mosscap_resources.records import Floats, Wave
from mosscap_resources.system.hashing import digest, file_digest
from mosscap_resources.system.threads import loaded_once

PROJECTION_FILE = Path(__file__).with_name("projection.safetensors")
LAYERS = (3, 4, 5)
"""From 0. Their mean confuses fewer voices than any one layer, earlier or later."""
NETWORK_BETWEEN = 4.5
"""Suits a network trained with an angular margin, to which strangers have a cosine near 0."""

Doubles = NDArray[np.float64]


class SpeakerEmbedder(NamedTuple):
    """In its vectors, a usual chunk lies about 1 from its speaker's mean in each dimension."""

    embed: Callable[[Sequence[Wave]], Job[Doubles]]
    between: Doubles
    """The variance of the speakers' means in each dimension."""


def embedder_identity(settings: SpeakerSettings, compute: ComputeSettings) -> str:
    if not settings.network:
        return digest(file_digest(PROJECTION_FILE), parakeet.DEFAULT_REVISION, compute.precision)
    name = f"{settings.network}/{settings.network_file}"
    return hub.model_identity(name) if hub.is_local(settings.network) else digest(name)


def prepare_embedder(settings: SpeakerSettings) -> None:
    if settings.network:
        _network(settings)
    else:
        parakeet.fetch()


def load_embedder(settings: SpeakerSettings, compute: ComputeSettings) -> SpeakerEmbedder:
    if not settings.network:
        return SpeakerEmbedder(partial(_project, compute=compute), _projection()["between"].astype(float))
    network = _network(settings)

    def embed(waves: Sequence[Wave]) -> Job[Doubles]:
        vectors = network.embed([*map(parakeet.normalize_level, waves)], thread_count(compute))
        return completed(length_normalize(vectors, between))

    between = np.full(network.size, NETWORK_BETWEEN)
    return SpeakerEmbedder(embed, between)


def layer_means(waves: Sequence[Wave], compute: ComputeSettings) -> list[Floats]:
    """The projection's input for each wave, whose level is already normalised."""
    return [layers.mean(axis=1).mean(axis=0) for layers in load_encoder(compute).layer_states(waves, LAYERS)]


def _project(waves: Sequence[Wave], compute: ComputeSettings) -> Job[Doubles]:
    fitted = _projection()
    means = yield from infer(layer_means, [*map(parakeet.normalize_level, waves)], compute)
    # Not a matrix product, whose rounding depends on the batch and the threads.
    vectors = np.einsum("pi,ij->pj", np.stack(means) - fitted["centre"], fitted["axes"])
    return length_normalize(vectors, fitted["between"])


def length_normalize(vectors: Floats | Doubles, between: Floats | Doubles) -> Doubles:
    """All at the usual distance from the average voice, so that a shout is no outlier."""
    lengths = np.sqrt((vectors.astype(float) ** 2 / (between + 1)).mean(axis=1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12))


def _network(settings: SpeakerSettings) -> SpeakerNetwork:
    path = hub.fetch(settings.network, [settings.network_file]) / settings.network_file
    return _open_network(path, hub.model_identity(str(path)))


@loaded_once
def _open_network(path: Path, _content: str) -> SpeakerNetwork:
    return SpeakerNetwork(path)


@cache
def _projection() -> dict[str, Floats]:
    return load_file(PROJECTION_FILE)
