"""A Ray cluster's GPUs, each behind an actor that keeps the models loaded. Workers on any node ask them."""

import asyncio
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

from mosscap_resources.compute import GPU_BATCH_SECONDS
from mosscap_resources.feeding import Models, Request
from mosscap_resources.section import ComputeSettings
from mosscap_resources.workers.local_ray import restore_home

DEATHS = (RayActorError, OutOfMemoryError)


class GpuLost(Exception):
    """The actor died while it had this request."""


class Gpu:
    def __init__(self) -> None:
        restore_home()

    def ready(self) -> None:
        """Returns once Ray has found this actor a place."""

    def answer(self, request: Request) -> tuple[None, list[Any]]:
        """The first result says that it is done, without fetching the second."""
        return None, request.answer()


class Gpus:
    """Gives each request to a free GPU. So one that kills its actor takes no other request with it.

    Requests and answers come in lists, which makes Ray pass on their references and not their data.
    """

    def __init__(self) -> None:
        self._free: asyncio.Queue[Any] = asyncio.Queue()
        self._count = 0

    async def provide(self, count: int) -> None:
        """Start actors until there are `count`. Those that died do not count."""
        await asyncio.gather(*(self._start() for _ in range(count - self._count)))

    async def answer(self, request: list[Any]) -> list[Any]:
        gpu = await self._free.get()
        done, answer = gpu.answer.options(num_returns=2).remote(*request)
        try:
            with suppress(RayTaskError):  # the answer holds that error too
                await done
        except DEATHS:
            self._count -= 1
        else:
            self._free.put_nowait(gpu)
        return [answer]

    def _start(self) -> "asyncio.Task[None]":
        async def start() -> None:
            gpu = ray.remote(num_cpus=0, num_gpus=1)(Gpu).remote()
            try:
                await gpu.ready.remote()
            except DEATHS:
                self._count -= 1
            else:
                self._free.put_nowait(gpu)

        self._count += 1
        return asyncio.create_task(start())


def start_gpus() -> Any:
    # Every worker can be waiting in it at once.
    return ray.remote(num_cpus=0, max_restarts=-1, max_concurrency=100_000)(Gpus).remote()


def models_behind(gpus: Any, compute: ComputeSettings) -> Models:
    def answer(request: Request) -> list[Any]:
        try:
            [reply] = ray.get(gpus.answer.remote([ray.put(request)]))
            return list(ray.get(reply))
        except RayTaskError as error:
            raise error.cause from error
        except DEATHS as error:
            raise GpuLost(str(error)) from error

    return Models(answer, compute.batch_seconds or GPU_BATCH_SECONDS, feeders=1)
