"""A Ray cluster's GPUs, each behind an actor that keeps the models loaded. Workers on any node ask them."""

import asyncio
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

from mosscap_resources.inference.client import ModelClient, Request
from mosscap_resources.inference.devices import ComputeSettings, gpu_batch_seconds, thread_count
from mosscap_resources.workers.local_ray import Actor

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
        self._count = 0

    async def provide(self, count: int) -> None:
        """Start actors until there are `count`. Those that died do not count."""
        started = [ray.remote(num_cpus=0, num_gpus=1)(GpuActor).remote() for _ in range(count - self._count)]
        self._count += len(started)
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
            self._count -= 1
        else:
            self._free.put_nowait(gpu)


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
