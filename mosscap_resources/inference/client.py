"""The client through which CPU work reaches the models, which may be in another process or on another node.

Work that needs a model several times is written as a job: a generator that yields its requests, through
`yield from infer(...)`. The client advances many jobs in rounds, and merges each round's like requests into
one batch. So batches never depend on timing, which matters because a GPU rounds differently by batch shape.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple, Self

from mosscap_resources.errors import ONE_RECORDING_ERRORS
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.devices import ComputeSettings, batch_seconds, thread_count
from mosscap_resources.system.threads import Item, Result, ThreadPool, thread_map

_MODEL_THREAD = ThreadPool(1)
"""A process's models run on this thread alone, one request at a time."""


class Request(NamedTuple):
    model: Callable[..., Sequence[Any]]
    """Gives one result for each item. It is a module's own function, so that another process can run it."""
    items: list[Any]
    options: tuple[Hashable, ...]

    def run(self) -> list[Any]:
        return list(self.model(self.items, *self.options))


Response = list[Any] | Exception
Job = Generator[list[Request], list[Response], Result]


def infer(
    model: Callable[..., Sequence[Result]], items: Sequence[Any], *options: Hashable
) -> Job[list[Result]]:
    """`model(items, *options)`, batched with the like requests of other jobs."""
    if not items:
        return []
    [response] = yield [Request(model, list(items), options)]
    if isinstance(response, Exception):
        raise response
    return response


def completed(result: Result) -> Job[Result]:
    """A job that needs no model."""
    yield from ()
    return result


def gather(jobs: Iterable[Job[Result]], map_steps: Callable[..., Iterable[Any]] = map) -> Job[list[Result]]:
    """One job that advances all of `jobs` in each round, and returns their results in order."""
    running = dict(enumerate(jobs))
    responses: dict[int, Any] = dict.fromkeys(running)
    results: dict[int, Result] = {}

    def step(index: int) -> list[Request]:
        try:
            return running[index].send(responses.pop(index))
        except StopIteration as finished:
            results[index] = finished.value
            return []

    try:
        while responses:
            waiting = list(responses)
            requests = dict(zip(waiting, map_steps(step, waiting), strict=True))
            if merged := list(chain.from_iterable(requests.values())):
                received = iter((yield merged))
                responses = {
                    index: list(islice(received, len(own))) for index, own in requests.items() if own
                }
    finally:
        for job in running.values():
            job.close()
    return [results[index] for index in running]


def run_locally(request: Request) -> list[Any]:
    return _MODEL_THREAD.start(Request.run, request).result()


class ModelClient:
    """Threads may share one. Between them, at most `threads` steps of CPU work run at a time."""

    def __init__(self, send: Callable[[Request], list[Any]], batch_s: float, threads: int) -> None:
        """`batch_s` is how much audio fills a batch on the models' device."""
        self.send, self.batch_s = send, batch_s
        self.threads, self._cores = threads, threading.Semaphore(threads)

    @classmethod
    def local(cls, compute: ComputeSettings) -> Self:
        return cls(run_locally, batch_seconds(compute), thread_count(compute))

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """CPU work on the client's share of the cores."""

        def on_a_core(item: Item) -> Result:
            with self._cores:
                return work(item)

        return thread_map(on_a_core, items, self.threads)

    def run(self, job: Job[Result]) -> Result:
        """Advances the job on this thread."""
        with closing(job):
            try:
                requests = next(job)
                while True:
                    requests = job.send(self._respond(requests))
            except StopIteration as finished:
                return finished.value

    def run_batched(
        self, start: Callable[[Item], Job[Result]], items: Iterable[Item], seconds: Callable[[Item], float]
    ) -> Iterator[Result]:
        """The result of each item's job, in order. As many jobs run at once as fill a batch."""
        for batch in in_batches(items, seconds, self.batch_s):
            yield from self.run(gather(map(start, batch), self.map))

    def _respond(self, requests: list[Request]) -> list[Response]:
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            alike[request.model, request.options].append(index)
        responses: dict[int, Response] = {}
        for indices in alike.values():
            responses.update(zip(indices, self._send_merged([requests[i] for i in indices]), strict=True))
        return [responses[index] for index in range(len(requests))]

    def _send_merged(self, requests: list[Request]) -> list[Response]:
        merged = requests[0]._replace(items=[item for request in requests for item in request.items])
        try:
            results = iter(self.send(merged))
        except ONE_RECORDING_ERRORS as error:
            # Sent again one by one, so that only the request at fault fails.
            return [self._send_merged([each])[0] for each in requests] if requests[1:] else [error]
        return [list(islice(results, len(request.items))) for request in requests]
