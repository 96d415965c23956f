"""File locks that the operating system releases when their process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mosscap_resources.system.progress import print_message, progress_bar

RUN_LOCK, UI_LOCK, MODELS_LOCK = "run", "ui", "models"


def _path(store: Path, name: str) -> Path:
    (store / "locks").mkdir(parents=True, exist_ok=True)
    return store / "locks" / f"{name}.lock"


@contextmanager
def hold_lock(store: Path, name: str, *, keep_file: bool = True) -> Iterator[None]:
    """A thread may take a lock that it holds already."""
    lock = FileLock(_path(store, name), is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print_message(f"Another run is using {store.parent}. Waiting for it...")
        with progress_bar("Waiting"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
        if not keep_file:
            Path(lock.lock_file).unlink(missing_ok=True)


def is_held(store: Path, name: str) -> bool:
    try:
        with FileLock(_path(store, name)).acquire(timeout=0):
            return False
    except Timeout:
        return True


def is_busy(store: Path) -> bool:
    """Whether any run is at work, from the command line or from Dagster."""
    return any(is_held(store, lock.stem) for lock in (store / "locks").glob("*.lock") if lock.stem != UI_LOCK)
