"""Long-lived Ray actors that work through shards.

They send their requests to one actor on each GPU of the cluster, or run the models too if there is none.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import polars as pl
import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient, Request
from mosscap_resources.inference.devices import ComputeSettings, find_gpus, gpu_batch_seconds, thread_count
from mosscap_resources.system.progress import print_message
from mosscap_resources.workers.base import (
    MAX_CRASHES_IN_A_ROW,
    Advance,
    Work,
    WorkerSettings,
    isolate_crashes,
)
from mosscap_resources.workers.local_ray import LOCAL, Actor, without_cloud_probe

DEATHS = (RayActorError, OutOfMemoryError)


class GpuLost(Exception):
    """The actor died while it had this request."""


class GpuActor(Actor):
    def answer(self, request: Request) -> tuple[None, list[Any]]:
        """The first result says that it is done, without fetching the second."""
        return None, request.run()


class GpuDispatcher:
    """Gives each request to a free GPU. So one that kills its actor takes no other request with it.

    Requests and answers come in lists, which makes Ray pass on their references and not their data.
    """

    def __init__(self) -> None:
        self._free: asyncio.Queue[Any] = asyncio.Queue()
        self._nodes: dict[Any, str] = {}

    async def provide(self, nodes: list[str]) -> None:
        """Start actors until there is one for each entry of `nodes`. Those that died do not count."""
        lacking = (Counter(nodes) - Counter(self._nodes.values())).elements()
        started = {_on_a_gpu(node)(GpuActor).remote(): node for node in lacking}
        self._nodes |= started
        await asyncio.gather(*(self._free_after(gpu.ready.remote(), gpu) for gpu in started))

    async def answer(self, request: list[Any]) -> list[Any]:
        gpu = await self._free.get()
        done, answer = gpu.answer.options(num_returns=2).remote(*request)
        await self._free_after(done, gpu)
        return [answer]

    async def _free_after(self, call: Any, gpu: Any) -> None:
        try:
            with suppress(RayTaskError):  # the answer holds that error too
                await call
        except DEATHS:
            del self._nodes[gpu]
        else:
            self._free.put_nowait(gpu)


def _on_a_gpu(node: str) -> Any:
    return ray.remote(num_cpus=0, num_gpus=1, scheduling_strategy=NodeAffinitySchedulingStrategy(node, False))


@cache
def has_usable_gpu(node: str) -> bool:
    """Ray also counts Apple's and AMD's cards, and those that this torch has no driver for."""
    try:
        usable, problem = ray.get(_on_a_gpu(node)(lambda: find_gpus()).remote())
    except RayError:  # the node has just gone
        return False
    if not usable:
        print_message(f"A node's GPU is left out. {problem or 'The models need an NVIDIA card with CUDA.'}")
    return bool(usable)


def start_gpus() -> Any:
    # Every worker can be waiting in it at once.
    return ray.remote(num_cpus=0, max_restarts=-1, max_concurrency=100_000)(GpuDispatcher).remote()


def gpu_client(gpus: Any, compute: ComputeSettings) -> ModelClient:
    def send(request: Request) -> list[Any]:
        try:
            [reply] = ray.get(gpus.answer.remote([ray.put(request)]))
            return list(ray.get(reply))
        except RayTaskError as error:
            raise error.cause from error
        except DEATHS as error:
            raise GpuLost(str(error)) from error

    return ModelClient(send, gpu_batch_seconds(compute), thread_count(compute))


class ShardActor(Actor):
    def run(self, work: Work, shard: pl.DataFrame, compute: ComputeSettings, gpus: Any) -> None:
        work(shard, gpu_client(gpus, compute) if gpus else ModelClient.local(compute), lambda _: None)


class Cluster:
    def __init__(self, settings: WorkerSettings) -> None:
        _connect(settings.ray)
        self._cpus_each = settings.cpus_each
        self._gpus: Any = None
        self._idle: list[Any] = []
        self._calls: dict[Any, tuple[Any, pl.DataFrame | None]] = {}
        self._crashes_in_a_row = 0

    def run(
        self, work: Work, shards: Sequence[pl.DataFrame], advance: Advance, compute: ComputeSettings
    ) -> list[pl.DataFrame]:
        return isolate_crashes(lambda some: self._attempt(work, some, advance, compute), shards, advance)

    def _attempt(
        self, work: Work, shards: Sequence[pl.DataFrame], advance: Advance, compute: ComputeSettings
    ) -> list[pl.DataFrame]:
        # Ray's ActorPool would hand a dead actor the next shard and not say which shard killed it.
        waiting, crashed, with_gpus = list(reversed(shards)), [], compute.device != "cpu"
        while waiting or any(shard is not None for _, shard in self._calls.values()):
            self._start_actors(len(waiting), with_gpus)
            while waiting and self._idle:
                actor, shard = self._idle.pop(), waiting.pop()
                self._calls[actor.run.remote(work, shard, compute, with_gpus and self._gpus)] = (actor, shard)
            for call in ray.wait(list(self._calls), timeout=5)[0]:
                actor, finished = self._calls.pop(call)
                if self._survived(call):
                    self._idle.append(actor)
                    advance(0 if finished is None else float(finished["work"].sum()))
                    self._crashes_in_a_row *= finished is None
                elif finished is not None:
                    crashed.append(finished)
        return crashed

    def _survived(self, call: Any) -> bool:
        try:
            ray.get(call)
        except RayTaskError as error:
            if isinstance(error.cause, MosscapError | OSError):
                raise error.cause from error
            if not isinstance(error.cause, GpuLost):
                raise
            death: Exception = error.cause
        except DEATHS as error:
            death = error
        else:
            return True
        self._crashes_in_a_row += 1
        if self._crashes_in_a_row >= MAX_CRASHES_IN_A_ROW + len(self._calls):
            raise MosscapError(f"Ray workers keep dying, on any input: {death}") from death
        return False

    def _start_actors(self, waiting: int, with_gpus: bool) -> None:
        """Start actors up to what the live nodes hold now, so that lost and added nodes both count."""
        nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
        cores = [int(node["CPU"]) for node in nodes.values() if node.get("CPU")]
        gpus = [
            name
            for name, node in nodes.items()
            for _ in range(int(node.get("GPU", 0)))
            if with_gpus and has_usable_gpu(name)
        ]
        if gpus:
            self._gpus = self._gpus or start_gpus()
            self._gpus.provide.remote(gpus)
        # Feeding is partly Python, which only processes spread over cores. Each GPU needs a core as well.
        cpus = 1 if gpus else min([self._cpus_each, *cores])
        places = sum(each // cpus for each in cores) - len(gpus)
        busy = sum(shard is not None for _, shard in self._calls.values())
        # With no place yet, one pending actor is what makes an autoscaler add a node.
        for _ in range(min(max(places, 1), busy + waiting) - len(self._idle) - len(self._calls)):
            actor = ray.remote(num_cpus=cpus)(ShardActor).remote()
            self._calls[actor.ready.remote()] = (actor, None)


@cache
def cluster(settings: WorkerSettings) -> Cluster:
    return Cluster(settings)


def _connect(address: str) -> None:
    if ray.is_initialized():
        return
    try:
        if address == LOCAL:
            with without_cloud_probe():
                ray.init(LOCAL, include_dashboard=False, logging_level=logging.ERROR)
        else:
            ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RayError) as error:
        raise MosscapError(f'workers.ray = "{address}": no Ray cluster answers there ({error})') from error
