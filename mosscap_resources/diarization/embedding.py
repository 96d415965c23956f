"""Speaker embeddings, from a projection of Parakeet's layers or from a trained ONNX speaker network."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mosscap_resources.asr.parakeet import model as parakeet
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.dsp.spectra import HOP, log_scale, mel_filters, power_spectrum
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.client import Job, completed, infer
from mosscap_resources.inference.devices import ComputeSettings, thread_count
from mosscap_resources.inference.onnx_sessions import open_session
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave
from mosscap_resources.system.hashing import digest, file_digest
from mosscap_resources.system.threads import loaded_once, thread_map

BANDS = 80
FRAME, FFT_SIZE = 400, 512
_FILTERS = mel_filters(FFT_SIZE, BANDS, log_scale(700), (20, MODEL_SAMPLE_RATE / 2), kaldi=True)
_SPECTRUM_RANGE = 14.0
"""60 dB in natural logs. What lies further under the loudest band is a codec's or a resampler's."""

PROJECTION_FILE = Path(__file__).with_name("projection.safetensors")
LAYERS = (3, 4, 5)
"""From 0. Their mean confuses fewer speakers than any one layer, earlier or later."""
NETWORK_BETWEEN = 4.5
"""Suits a network trained with an angular margin, to which strangers have a cosine near 0."""

Doubles = NDArray[np.float64]


class SpeakerNetwork:
    """Its one input is a waveform, [batch, samples], or Kaldi filter banks, [batch, frames, 80]."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._session = open_session(path)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise MosscapError(f"Cannot load the speaker network {path}: {error}") from error
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        vectors = [output.name for output in outputs if len(output.shape) == 2]
        if not vectors or not (len(shape) == 2 or shape[2:] == [BANDS]):
            raise MosscapError(
                f"The speaker network {path} takes {[each.shape for each in inputs]} and gives "
                f"{[each.shape for each in outputs]}. It must take [batch, frames, {BANDS}] filter banks or "
                "[batch, samples] at 16 kHz, and give [batch, size]."
            )
        self._input, self._takes_waves, self._output = inputs[0].name, len(shape) == 2, vectors[-1]
        self.size = len(self._embed(np.random.default_rng(0).random(MODEL_SAMPLE_RATE, np.float32) - 0.5))

    def embed(self, waves: Sequence[Wave], threads: int) -> Floats:
        return np.stack(list(thread_map(self._embed, waves, threads)))

    def _embed(self, wave: Wave) -> Floats:
        given = wave if self._takes_waves else (banks := filter_banks(wave)) - banks.mean(axis=0)
        try:
            [[vector]] = self._session.run([self._output], {self._input: given[None]})
        except Exception as error:
            raise MosscapError(f"The speaker network {self._path} failed: {error}") from error
        if not np.isfinite(vector).all():
            raise MosscapError(f"The speaker network {self._path} gave values that are not numbers.")
        return np.asarray(vector, np.float32)


def filter_banks(wave: Wave) -> Floats:
    """Kaldi's log mel energies, with the Hamming window that WeSpeaker's networks are trained on."""
    frames = sliding_window_view(wave * 32768, FRAME)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = power_spectrum(emphasised * np.hamming(FRAME).astype(np.float32), FFT_SIZE)
    banks = np.einsum("fb,bm->fm", power, _FILTERS)
    return np.asarray(np.log(np.maximum(banks, np.finfo(np.float32).eps)), np.float32)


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
    return [layers.mean(axis=1).mean(axis=0) for layers in load_encoder(compute).layer_states(waves, LAYERS)]


def projection_input(waves: Sequence[Wave], compute: ComputeSettings) -> Job[Floats]:
    """Parakeet normalises each band, and so hides the microphone and the line. The spectrum shows them."""
    waves = [*map(parakeet.normalize_level, waves)]
    means = yield from infer(layer_means, waves, compute)
    return np.hstack([np.stack(means), np.stack([*map(_long_term_spectrum, waves)])])


def _long_term_spectrum(wave: Wave) -> Floats:
    banks = filter_banks(wave)
    banks = np.maximum(banks, banks.max() - _SPECTRUM_RANGE)
    return np.concatenate([banks.mean(axis=0) - banks.mean(), banks.std(axis=0)])


def _project(waves: Sequence[Wave], compute: ComputeSettings) -> Job[Doubles]:
    fitted, features = _projection(), (yield from projection_input(waves, compute))
    # Not a matrix product, whose rounding depends on the batch and the threads.
    vectors = np.einsum("pi,ij->pj", features - fitted["centre"], fitted["axes"])
    return length_normalize(vectors, fitted["between"])


def length_normalize(vectors: Floats | Doubles, between: Floats | Doubles) -> Doubles:
    """Scale each vector to the usual distance from the average speaker, so that a shout is no outlier."""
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
