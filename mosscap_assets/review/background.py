"""Work that pages do not wait for: slow values, and `mosscap run`."""

import subprocess
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Generic, TypeVar, cast

Value = TypeVar("Value")


class BackgroundValue(Generic[Value]):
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


class BackgroundRun:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self.output, self.failed = "", False

    @property
    def going(self) -> bool:
        return self._lock.locked()

    def start(self) -> None:
        if self._lock.acquire(blocking=False):
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            command = [sys.executable, "-m", "mosscap_assets.cli", "run", "-p", str(self._folder)]
            done = subprocess.run(
                command, capture_output=True, encoding="utf-8", errors="replace", check=False
            )
            self.failed = done.returncode != 0
            self.output = done.stdout + (done.stderr[-2000:] if self.failed else "")
        finally:
            self._lock.release()
