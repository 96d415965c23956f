"""File locks that the operating system releases when their process dies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

RUN_LOCK = "run"


def _lock(store: Path, name: str) -> FileLock:
    (store / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(store / "locks" / f"{name}.lock")


@contextmanager
def holding(store: Path, name: str) -> Iterator[None]:
    lock = _lock(store, name)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Another run is using {store.parent}. Waiting for it...", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_held(store: Path, name: str) -> bool:
    try:
        with _lock(store, name).acquire(timeout=0):
            return False
    except Timeout:
        return True
