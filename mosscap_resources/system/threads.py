"""The one thread pool, and prefetching on top of it."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache, wraps
from itertools import chain, count, islice
from typing import ParamSpec, TypeVar

from mosscap_resources.system.interrupts import interrupt_waits

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")


_CANCELLATIONS: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancellations", default=())
"""One for each pool that the current work runs under."""


class Cancelled(BaseException):
    """Unwinds a thread whose result is no longer wanted, as after Ctrl-C."""


def raise_if_cancelled() -> None:
    """Long work calls this between its steps."""
    if any(event.is_set() for event in _CANCELLATIONS.get()):
        raise Cancelled


class ThreadPool(ThreadPoolExecutor):
    """Work runs in a copy of its caller's context, and is cancelled if the `with` block raises."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._cancellation = threading.Event()

    def start(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        def run() -> Result:
            _CANCELLATIONS.set((*_CANCELLATIONS.get(), self._cancellation))
            raise_if_cancelled()
            return work(item)

        interrupt_waits()
        return self.submit(copy_context().run, run)

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self._cancellation.set()
        self.shutdown()


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, *, ahead: float = math.inf
) -> Iterator[Result]:
    """The results in order. At most `ahead` items are started beyond the one that the caller has."""
    pending: deque[Future[Result]] = deque()
    with ThreadPool(threads) as pool:
        for item in items:
            pending.append(pool.start(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def prefetch(items: Iterator[Item]) -> Iterator[Item]:
    """Produces the next item on another thread while the caller works on this one."""

    def take(_: object) -> list[Item]:
        return list(islice(items, 1))

    # Most short recordings have fewer than three items, and so start no thread.
    for taken in chain(map(take, range(2)), thread_map(take, count(), threads=1, ahead=1)):
        if not taken:
            return
        yield taken[0]


def loaded_once(load: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Like `cache`, but threads that call at the same moment wait for one load."""
    cached: Callable[..., Result] = cache(load)
    loading = threading.Lock()

    @wraps(load)
    def load_once(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        with loading:
            return cached(*arguments, **named)

    return load_once
