"""Running a checkpoint's int8 graphs on the CPU.

Every graph runs on one thread, and waves run side by side. So a wave's result cannot depend on the number
of threads, and no core spins while it waits for another.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from onnxruntime import InferenceSession
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from platformdirs import user_cache_path

from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.checkpoint import WEIGHTS, read_json
from mosscap_resources.inference.onnx_sessions import open_session
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.system.files import atomic_write
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.memory import trim_heap
from mosscap_resources.system.threads import Result, raise_if_cancelled, thread_map

Steps = Generator[None, None, Result]
"""Work on one wave that yields between steps, to let other waves have their turn."""

MAPPED_BYTES = 1 << 16
MAX_LOADED_BYTES = 800_000_000
"""Parakeet with the smaller language detector, or the default Whisper."""
PACK_S = 16.0
MAX_CONVERSIONS = 4
JOBS_PER_THREAD = 4
"""How many waves are under way at once, which bounds memory whatever the batch."""

_ARRAYS = ".arrays"
_RECENT: dict["LazySession", int] = {}
"""The sizes of the loaded graphs, with the most recently used last."""


class LazySession:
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

    @property
    def is_loaded(self) -> bool:
        return self._loaded is not None

    def unload(self) -> None:
        with self._lock:
            self._loaded = None

    def size(self) -> int:
        """Of its large arrays, in bytes. 0 until it has been converted."""
        arrays = self._path.with_suffix(_ARRAYS)
        return arrays.stat().st_size if arrays.exists() else 0

    def _open(self) -> InferenceSession:
        if self._path.exists():
            with suppress(errors.InvalidProtobuf, errors.Fail, errors.RuntimeException):
                return open_session(self._path)
        graph = self._build()
        try:
            _save(graph, self._path)
        except OSError:  # The cache only saves time and memory, so a read-only disk must not stop the run.
            return open_session(graph)
        return open_session(self._path)


def _save(graph: bytes, path: Path) -> None:
    """Large arrays go in a file beside the graph. It is mapped, so only what is read of it takes memory."""
    from onnx import ModelProto
    from onnx.external_data_helper import set_external_data

    model, arrays = ModelProto.FromString(graph), path.with_suffix(_ARRAYS)
    with atomic_write(arrays) as partial, partial.open("wb") as file:
        for array in (each for each in model.graph.initializer if len(each.raw_data) >= MAPPED_BYTES):
            set_external_data(array, arrays.name, file.seek(-file.tell() % MAPPED_BYTES, os.SEEK_CUR))
            file.write(array.raw_data)
            array.ClearField("raw_data")
    with atomic_write(path) as partial:
        partial.write_bytes(model.SerializeToString())


def graph_sessions(builders: str, folder: Path, version: int) -> Callable[..., LazySession]:
    """`session(part, *index)` for the graph that the function `part` of the module `builders` makes.

    The module, and with it onnx, is imported only if a graph is not cached yet.
    """
    weights, config = (folder / WEIGHTS).resolve(), read_json(folder / "config.json")
    stat = weights.stat()
    cache = Path(os.environ.get("MOSSCAP_CACHE") or user_cache_path("mosscap"))
    cached = cache / "int8" / digest(str(weights), stat.st_size, stat.st_mtime_ns, config, version)

    def session(part: str, *index: int) -> LazySession:
        path = cached / f"{'-'.join(map(str, (part, *index)))}.onnx"
        return LazySession(path, lambda: getattr(import_module(builders), part)(folder, config, *index))

    return session


def load_sessions(sessions: Sequence[LazySession], threads: int) -> None:
    """Load graphs side by side. If the jobs did it, all threads would wait while one converts a layer.

    Beyond MAX_LOADED_BYTES, the least recently used graphs are unloaded. They are quick to load again.
    """
    _evict_unused(sessions)
    unloaded = (each for each in sessions if not each.is_loaded)
    list(thread_map(LazySession.load, unloaded, min(threads, MAX_CONVERSIONS)))
    _evict_unused(sessions)  # for those that were only now converted


def _evict_unused(needed: Sequence[LazySession]) -> None:
    for session in needed:
        _RECENT[session] = _RECENT.pop(session, 0) or session.size()
    for session in list(_RECENT)[: -len(needed)]:
        if sum(_RECENT.values()) > MAX_LOADED_BYTES:
            del _RECENT[session]
            session.unload()
            trim_heap()


def run_packed(
    waves: Sequence[Wave], start: Callable[[list[Wave]], Steps[list[Result]]], threads: int
) -> list[Result]:
    """`run_each` with short waves in packs: alone, one would spend much of its time fetching weights."""
    seconds = [len(wave) / MODEL_SAMPLE_RATE for wave in waves]
    order = sorted(range(len(waves)), key=seconds.__getitem__, reverse=True)
    packs = list(in_batches(order, seconds.__getitem__, min(PACK_S, sum(seconds) / threads)))
    done = _interleave((start([waves[index] for index in pack]) for pack in packs), threads)
    return _in_order(order, chain.from_iterable(done))


def run_each(waves: Sequence[Wave], start: Callable[[Wave], Steps[Result]], threads: int) -> list[Result]:
    """The result of each wave's job."""
    longest_first = sorted(range(len(waves)), key=lambda index: -len(waves[index]))
    return _in_order(longest_first, _interleave((start(waves[index]) for index in longest_first), threads))


def _in_order(places: Sequence[int], results: Iterable[Result]) -> list[Result]:
    by_place = dict(zip(places, results, strict=True))
    return [by_place[place] for place in range(len(places))]


def _interleave(jobs: Iterable[Steps[Result]], threads: int) -> list[Result]:
    """Runs the jobs a step at a time, in turn, so that all cores stay busy to the end."""
    unstarted = deque(enumerate(jobs))
    waiting = deque(unstarted.popleft() for _ in range(min(len(unstarted), JOBS_PER_THREAD * threads)))
    results: dict[int, Result] = {}

    def work(_: int) -> None:
        while True:
            raise_if_cancelled()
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

    list(thread_map(work, range(min(threads, len(waiting))), threads))
    return [results[index] for index in range(len(results))]
