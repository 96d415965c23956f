"""What the benchmarks share: their command line, running mosscap, and timing."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import psutil

REPOSITORY = Path(__file__).resolve().parents[1]
_MAXRSS_GB = (1 if sys.platform == "darwin" else 1024) / 1e9


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Those of all threads, which a busy machine does not stretch."""
    peak_gb: float
    output: Any


@contextmanager
def command_line(description: str, **options: dict) -> Iterator[argparse.Namespace]:
    """Parses DATA and `options`, of which `parts` is positional. `scratch` is a folder to work in."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda given: Path(given).resolve(), help="The data folder.")
    parser.add_argument("--keep", metavar="FOLDER", help="Work here, to look into the runs or repeat them.")
    for name, settings in options.items():
        parser.add_argument(name if name == "parts" else f"--{name}", **settings)
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary:
        arguments.scratch = Path(arguments.keep or temporary).resolve()
        arguments.scratch.mkdir(parents=True, exist_ok=True)
        yield arguments


def run_parts(description: str, *parts: Callable[[Path, Path], None]) -> None:
    """Calls the parts that the command line names, or all, with the data folder and a scratch folder."""
    named = {part.__name__: part for part in parts}
    with command_line(description, parts={"nargs": "*", "help": ", ".join(named)}) as arguments:
        for part in [named[name] for name in arguments.parts or named]:
            part(arguments.data, arguments.scratch)


def measured(command: Sequence) -> Measurement:
    """Runs a command, and exits with its output if it fails."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{output}{errors.read()}")
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _MAXRSS_GB, output)


def timed(action: Callable, *arguments: Any, **options: Any) -> Measurement:
    """The same for a call in this process. The output is what it returns."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = action(*arguments, **options)
    return Measurement(time.perf_counter() - wall, time.process_time() - cpu, own_peak_gb(), result)


def own_peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_GB


def in_own_process(action: Callable, *arguments: Any) -> Any:
    """Keeps a call's memory out of this process, since a child's peak starts at its parent's size."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(action, *arguments).result()


@contextmanager
def summed_peak(size: Callable[[psutil.Process], int], every_s: float) -> Iterator[list[float]]:
    """Collects samples, in GB, of the summed `size` of all the processes that this one has started."""
    sizes_gb, done = [], threading.Event()

    def sample() -> None:
        while not done.wait(every_s):
            with suppress(psutil.NoSuchProcess):
                sizes_gb.append(sum(map(size, psutil.Process().children(recursive=True))) / 1e9)

    threading.Thread(target=sample).start()
    try:
        yield sizes_gb
    finally:
        done.set()


def mosscap(*arguments: object) -> Measurement:
    return measured([sys.executable, "-m", "mosscap_assets.cli", *arguments])


def query(project: Path, sql: str) -> list[dict[str, Any]]:
    # Imported here, since the store's libraries would count in the memory of scripts that need none.
    from mosscap_assets.stages.graph import GRAPH

    with GRAPH.connect(project) as connection:
        return connection.sql(sql).pl().to_dicts()


def write_manifest(takes: Iterable[Any], path: Path, columns: Sequence[str] = ("language",)) -> Path:
    """A run is told only the takes' paths and these of their attributes."""
    rows = ({"audio": str(take.path)} | {name: getattr(take, name) for name in columns} for take in takes)
    path.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    return path


def by_file_name(rows: Iterable[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[Path(row["source"]).name].append(row)
    return grouped
