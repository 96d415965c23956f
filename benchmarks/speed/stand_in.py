"""A stand-in for the models, which gives their real answers in no CPU time, in whichever process has them."""

import pickle
import time
import zlib
from collections.abc import Callable
from copy import copy
from functools import cache
from importlib import import_module
from pathlib import Path

from mosscap_resources.inference.client import ModelClient, Request


def with_stand_in(
    answers: Path, sleep_s_a_sample: float, work: Callable, shard, client: ModelClient, advance
):
    """Does the `work` on a shard. Its requests travel as always, but name `replay` as their model."""
    rerouted = copy(client)
    rerouted.send = lambda request: client.send(
        Request(replay, request.items, (answers, sleep_s_a_sample, request.model, *request.options))
    )
    work(shard, rerouted, advance)


def replay(items: list, answers: Path, sleep_s_a_sample: float, model: Callable, *options: object) -> list:
    """Until `answers` is written, the real model answers. The sleep is a thread's wait for a GPU."""
    waves = [item[0] if isinstance(item, tuple) else item for item in items]
    asked = model, *(each for each in options if isinstance(each, str | tuple))
    keys, known = [(*asked, len(wave), zlib.crc32(wave[::97].tobytes())) for wave in waves], recorded(answers)
    if not answers.exists():
        known.update(zip(keys, model(items, *options), strict=True))
        known["samples"] += sum(map(len, waves))
    time.sleep(sleep_s_a_sample * sum(map(len, waves)))
    return [known[key] for key in keys]


@cache
def recorded(answers: Path) -> dict:
    """The answer to each wave, and under `samples` how much audio the models were given."""
    return pickle.loads(answers.read_bytes()) if answers.exists() else {"samples": 0}


def get_ready(shard, client: ModelClient, advance) -> None:
    """The least that a worker does before real work: it imports the stages and reaches the models."""
    import_module("mosscap_assets.stages.graph")
    client.send(Request(list, [], ()))
