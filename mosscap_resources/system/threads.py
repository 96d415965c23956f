"""The one thread pool, and prefetching on top of it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Results in order. After an error or Ctrl-C, items that have not started are dropped."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def loaded_once(load: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`cache`, for what is too dear to load again in each thread that asks at the same moment."""
    cached: Callable[..., Result] = cache(load)
    loading = threading.Lock()

    @wraps(load)
    def load_once(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        with loading:
            return cached(*arguments, **named)

    return load_once
