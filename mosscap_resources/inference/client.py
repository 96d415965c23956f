"""Keeps a model busy: work runs on many threads, and whatever it `ask`s of a model is answered on one.

Work waits for each answer, so no more is queued than there are threads. Which items share a batch never
depends on timing, since a GPU rounds differently with a batch's shape.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from itertools import islice
from queue import SimpleQueue
from typing import Any, NamedTuple

from mosscap_resources.errors import ONE_RECORDING_ERRORS
from mosscap_resources.inference.devices import ComputeSettings, batch_seconds, resolve_device, thread_count
from mosscap_resources.system.threads import Item, Result

FEEDING_THREADS = 2
"""Enough on a CPU, where the model takes every core and a second feeder only fills its gaps."""


class Request(NamedTuple):
    model: Callable[..., Sequence[Any]]
    """A module's own function, so that it can run in another process."""
    items: list[Any]
    options: tuple[Hashable, ...]

    def answer(self) -> list[Any]:
        return list(self.model(self.items, *self.options))


@dataclass(frozen=True)
class Models:
    """Where models run, as the work that feeds them sees it."""

    answer: Callable[[Request], list[Any]]
    batch_s: float
    feeders: int
    """How many pieces of work to have under way."""

    @classmethod
    def here(cls, compute: ComputeSettings) -> "Models":
        feeders = FEEDING_THREADS if resolve_device(compute) == "cpu" else gpu_feeders(thread_count(compute))
        return cls(Request.answer, batch_seconds(compute), feeders)


def gpu_feeders(cores: int) -> int:
    """More than the cores, as some are always waiting for an answer."""
    return cores * 3 // 2 + 2


class Stopped(BaseException):
    """Unwinds the threads of a run that was interrupted."""


@dataclass(frozen=True)
class _Seat:
    """What a thread of work has been given."""

    models: Models
    cores: threading.Semaphore
    stopped: Future[None]

    def start(self, pool: ThreadPoolExecutor, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        def seated() -> Result:
            _SEAT.set(self)
            with self.cores:
                raise_if_stopped()
                return work(item)

        return pool.submit(copy_context().run, seated)

    def asking(self, put: Callable[[tuple[Request, Future[list[Any]]]], None]) -> "_Seat":
        def answer(request: Request) -> list[Any]:
            reply: Future[list[Any]] = Future()
            put((request, reply))
            wait(list[Future[Any]]([reply, self.stopped]), return_when=FIRST_COMPLETED)
            raise_if_stopped()
            return reply.result()

        return replace(self, models=replace(self.models, answer=answer))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Another thread may have this one's core meanwhile."""
        self.cores.release()
        try:
            yield
        finally:
            self.cores.acquire()


_SEAT: ContextVar[_Seat | None] = ContextVar("seat", default=None)


def ask(model: Callable[..., Sequence[Result]], items: Sequence[Any], *options: Hashable) -> list[Result]:
    """`model(items, *options)`, which gives one result an item, run where the models are."""
    request, seat = Request(model, list(items), options), _SEAT.get()
    if not items:
        return []
    if not seat:
        return request.answer()
    with seat.waiting():
        return seat.models.answer(request)


def asked_at_once_s(compute: ComputeSettings) -> float:
    """The audio that fills a batch. The device may be another machine's."""
    return (seat.models if (seat := _SEAT.get()) else Models.here(compute)).batch_s


def raise_if_stopped() -> None:
    if (seat := _SEAT.get()) and seat.stopped.done():
        raise Stopped


def feed(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    models: Models,
    cores: int,
    at_the_end: Callable[[], None] = lambda: None,
) -> list[Result]:
    """`work` on each item, a few at a time, while this thread answers for the models and so gets Ctrl-C.

    After an error no item is started, but those under way may finish. `at_the_end` frees work that would
    not notice an interruption.
    """
    news: SimpleQueue[tuple[Request, Future[list[Any]]] | Future[Result]] = SimpleQueue()
    seat = _Seat(models, threading.Semaphore(cores), Future()).asking(news.put)
    started: list[Future[Result]] = []
    unstarted, under_way = deque(items), 0
    with ThreadPoolExecutor(models.feeders) as pool:
        try:
            while unstarted or under_way:
                if unstarted and under_way < models.feeders:
                    started.append(seat.start(pool, work, unstarted.popleft()))
                    started[-1].add_done_callback(news.put)
                    under_way += 1
                elif isinstance(latest := news.get(), Future):
                    under_way -= 1
                    if latest.exception():
                        unstarted.clear()
                else:
                    _reply(models, [latest])
        finally:
            seat.stopped.set_result(None)
            at_the_end()
    return [each.result() for each in started]


def together(work: Callable[[Item], Result], items: Sequence[Item], compute: ComputeSettings) -> list[Result]:
    """`work` on all items at once, in rounds: when each has asked or finished, like requests become one."""
    if not (seat := _SEAT.get()):
        models, cores = Models.here(compute), thread_count(compute)
        return feed(lambda _: together(work, items, compute), [None], models, cores)[0]
    if len(items) < 2:
        return list(map(work, items))
    news: list[SimpleQueue[Any]] = [SimpleQueue() for _ in items]
    with seat.waiting(), ThreadPoolExecutor(len(items)) as pool:
        started = [
            seat.asking(own.put).start(pool, work, item) for own, item in zip(news, items, strict=True)
        ]
        for own, each in zip(news, started, strict=True):
            each.add_done_callback(own.put)
        while news := _play_round(seat.models, news):
            pass
    return [each.result() for each in started]


def overlapped(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`work` on two items at a time, so that one can have the model. Not for use within `together`."""
    if not (seat := _SEAT.get()):
        yield from map(work, items)
        return
    pool, pending = ThreadPoolExecutor(2), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(seat.start(pool, work, item))
            if len(pending) == 2:
                with seat.waiting():
                    wait([pending[0]])
                yield pending.popleft().result()
    finally:
        with seat.waiting():
            pool.shutdown()
    yield from (each.result() for each in pending)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """From the third item on, makes the next while the caller works on this one. Making one must ask nothing.

    Most short recordings have no third, and so need no thread.
    """
    context = copy_context()
    for _ in range(2):
        if not (made := list(islice(items, 1))):
            return
        yield made[0]

    def make() -> list[Item]:
        return context.run(lambda: list(islice(items, 1)))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(make)
        while made := coming.result():
            coming = pool.submit(make)
            yield made[0]


_Asked = list[tuple[Request, Future[list[Any]]]]


def _play_round(models: Models, news: list[SimpleQueue[Any]]) -> list[SimpleQueue[Any]]:
    """Returns the queues of the work that goes on."""
    alike: dict[Hashable, _Asked] = defaultdict(list)
    going_on = []
    for own in news:
        if not isinstance(latest := own.get(), Future):
            alike[latest[0].model, latest[0].options].append(latest)
            going_on.append(own)
    for asked in alike.values():
        _reply(models, asked)
    return going_on


def _reply(models: Models, asked: _Asked) -> None:
    merged = asked[0][0]._replace(items=[item for request, _ in asked for item in request.items])
    try:
        answers = iter(models.answer(merged))
    except Exception as error:
        for each in asked:
            if len(asked) > 1 and isinstance(error, ONE_RECORDING_ERRORS):
                _reply(models, [each])  # finds whose fault it was
            else:
                each[1].set_exception(error)
    else:
        for request, reply in asked:
            reply.set_result(list(islice(answers, len(request.items))))
