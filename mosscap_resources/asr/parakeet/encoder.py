"""The one Parakeet of a process, shared by the recognizer and whatever reads its layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL, ParakeetEncoder, States, fetch
from mosscap_resources.inference.client import ModelClient, infer
from mosscap_resources.inference.devices import ComputeSettings, runs_int8, thread_count
from mosscap_resources.records import Wave


def load_encoder(compute: ComputeSettings, model: str = DEFAULT_MODEL) -> ParakeetEncoder:
    # The cache would take a call that leaves out the model for another one.
    return _load(compute, model)


@dataclass(frozen=True)
class RemoteEncoder:
    """The default Parakeet's layers, wherever the client's models run."""

    compute: ComputeSettings
    client: ModelClient

    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[States]:
        return self.client.run(infer(_layer_states, waves, tuple(layers), self.compute))


def _layer_states(waves: Sequence[Wave], layers: Sequence[int], compute: ComputeSettings) -> list[States]:
    return load_encoder(compute).layer_states(waves, layers)


@cache
def _load(compute: ComputeSettings, model: str) -> ParakeetEncoder:
    if runs_int8(compute):
        from mosscap_resources.asr.parakeet.onnx_engine import OnnxParakeet

        return OnnxParakeet(fetch(model), thread_count(compute))
    from mosscap_resources.asr.parakeet.torch_engine import TorchParakeet

    return TorchParakeet(fetch(model), compute)
