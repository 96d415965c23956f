"""The one Parakeet of a process, shared by the recognizer and whatever reads its layers."""

from functools import cache

from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL, ParakeetEncoder, fetch
from mosscap_resources.compute import runs_int8, thread_count
from mosscap_resources.section import ComputeSettings


def load_encoder(compute: ComputeSettings, model: str = DEFAULT_MODEL) -> ParakeetEncoder:
    # The cache would take a call that leaves out the model for another one.
    return _load(compute, model)


@cache
def _load(compute: ComputeSettings, model: str) -> ParakeetEncoder:
    if runs_int8(compute):
        from mosscap_resources.asr.parakeet.fast import FastParakeet

        return FastParakeet(fetch(model), thread_count(compute))
    from mosscap_resources.asr.parakeet.stock import StockParakeet

    return StockParakeet(fetch(model), compute)
