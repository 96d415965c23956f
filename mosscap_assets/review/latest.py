"""A value that is slow to make. It is made again in the background, so that a page need not wait for it."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar, cast

Value = TypeVar("Value")


class Latest(Generic[Value]):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._making: tuple[Hashable, Future[Value]] | None = None
        self.last: Value | None = None

    def wait_for(self, key: Hashable, make: Callable[[], Value]) -> Value:
        return cast(Value, self.within(None, key, make))

    def within(self, patience_s: float | None, key: Hashable, make: Callable[[], Value]) -> Value | None:
        """The value for `key` if it is made in time, or else the last one. One is made at a time."""
        while True:
            with self._lock:
                if not self._making or (self._making[0] != key and self._making[1].done()):
                    self._making = key, Future()
                    threading.Thread(target=self._make, args=(make, self._making[1]), daemon=True).start()
                making, future = self._making
            if not wait([future], patience_s).done:
                return self.last
            if making == key:
                if future.exception():  # its cause may pass, so the next call tries again
                    self._making = None
                return future.result()

    def _make(self, make: Callable[[], Value], future: Future[Value]) -> None:
        try:
            self.last = make()
            future.set_result(self.last)
        except Exception as error:
            future.set_exception(error)
