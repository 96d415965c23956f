"""Running a checkpoint's int8 graphs on the CPU.

Every graph runs one wave on one thread, and waves run side by side. So a wave's result cannot depend on
its batch or on the number of threads, and no core spins while it waits for another.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray
from onnxruntime import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf
from platformdirs import user_cache_path

from mosscap_resources.asr.checkpoint import WEIGHTS, read_json
from mosscap_resources.files import replacing
from mosscap_resources.keys import digest
from mosscap_resources.onnx_sessions import open_session
from mosscap_resources.records import Wave

Result = TypeVar("Result")
Job = Generator[None, None, Result]
"""Work on one wave that yields between steps, to let other waves have their turn."""

MOST_CONVERSIONS = 4
JOBS_PER_THREAD = 4
"""How many waves are under way at once, which bounds memory whatever the batch."""


class Session:
    """A graph that is converted on first use, kept in the user's cache folder, and loaded when needed."""

    def __init__(self, path: Path, build: Callable[[], bytes]) -> None:
        self._path = path
        self._build = build
        self._lock = threading.Lock()
        self._loaded: InferenceSession | None = None

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return list(self.load().run(None, inputs))

    def load(self) -> InferenceSession:
        with self._lock:
            self._loaded = self._loaded or self._open()
        return self._loaded

    def _open(self) -> InferenceSession:
        if self._path.exists():
            with suppress(InvalidProtobuf):
                return open_session(self._path)
        graph = self._build()
        try:
            with replacing(self._path) as partial:
                partial.write_bytes(graph)
        except OSError:  # The cache only saves time and memory, so a read-only disk must not stop the run.
            return open_session(graph)
        return open_session(self._path)


def graph_sessions(builders: str, folder: Path, version: int) -> Callable[..., Session]:
    """`session(part, *index)` for the graph that the function `part` of the module `builders` makes.

    The module, and with it onnx, is imported only if a graph is not cached yet.
    """
    weights, config = (folder / WEIGHTS).resolve(), read_json(folder / "config.json")
    stat = weights.stat()
    cached = cache_folder() / digest(str(weights), stat.st_size, stat.st_mtime_ns, config, version)

    def session(part: str, *index: int) -> Session:
        path = cached / f"{'-'.join(map(str, (part, *index)))}.onnx"
        return Session(path, lambda: getattr(import_module(builders), part)(folder, config, *index))

    return session


def load_together(sessions: Sequence[Session], threads: int) -> None:
    """Left to the jobs, all threads would wait while one of them converts the next layer."""
    with ThreadPoolExecutor(min(threads, MOST_CONVERSIONS)) as pool:
        list(pool.map(Session.load, sessions))


def cache_folder() -> Path:
    return Path(os.environ.get("MOSSCAP_CACHE") or user_cache_path("mosscap")) / "int8"


def run_jobs(waves: Sequence[Wave], start: Callable[[Wave], Job[Result]], threads: int) -> list[Result]:
    """The result of each wave's job. Jobs take turns, so all cores stay busy to the end."""
    longest_first = sorted(range(len(waves)), key=lambda index: -len(waves[index]))
    unstarted = deque((index, start(waves[index])) for index in longest_first)
    waiting = deque(unstarted.popleft() for _ in range(min(len(unstarted), JOBS_PER_THREAD * threads)))
    results: dict[int, Result] = {}
    stop = threading.Event()

    def work() -> None:
        while not stop.is_set():
            try:
                index, job = waiting.popleft()
            except IndexError:
                return
            try:
                next(job)
            except StopIteration as finished:
                results[index] = finished.value
                with suppress(IndexError):
                    waiting.append(unstarted.popleft())
            else:
                waiting.append((index, job))

    with ThreadPoolExecutor(threads) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(min(threads, len(waiting)))]:
                worker.result()
        finally:
            stop.set()
    return [results[index] for index in range(len(results))]
