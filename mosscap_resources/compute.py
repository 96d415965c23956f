"""Where models run and in what batches. A CPU run that needs no torch never imports it here."""

import ctypes
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from mosscap_resources.errors import MosscapError
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.section import ComputeSettings

if TYPE_CHECKING:
    import torch

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

CPU_BATCH_SECONDS_PER_THREAD = 90.0
GPU_BATCH_SECONDS = 1200.0
CGROUP_CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")
# cuBLAS and cuDNN allocate past torch, and report it as a status of their own.
_OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|ALLOC(ATION)?_FAILED", re.IGNORECASE)


def resolve_device(compute: ComputeSettings) -> str:
    """`cpu`, `cuda` or `cuda:N`. A GPU that was asked for and is absent is an error."""
    if compute.device == "cpu":
        return "cpu"
    gpus = _gpu_count()
    if compute.device == "auto":
        return "cuda" if gpus else "cpu"
    if int(compute.device.partition(":")[2] or 0) >= gpus:
        raise MosscapError(f"compute.device is {compute.device}, but torch finds {gpus} CUDA device(s).")
    return compute.device


def runs_int8(compute: ComputeSettings) -> bool:
    """Whether a model that has int8 graphs uses them, and not torch."""
    return compute.precision == "fast" and resolve_device(compute) == "cpu"


def thread_count(compute: ComputeSettings) -> int:
    """The setting, else OMP_NUM_THREADS (which Ray sets per worker), else the usable cores."""
    if compute.threads:
        return compute.threads
    granted = os.environ.get("OMP_NUM_THREADS", "")
    if granted.isdecimal() and int(granted):
        return int(granted)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if CGROUP_CPU_LIMIT.exists():
        quota, period = CGROUP_CPU_LIMIT.read_text().split()
        if quota != "max":
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores


def torch_device(compute: ComputeSettings) -> "torch.device":
    """The device for a torch model; also gives torch its share of the cores."""
    import torch

    torch.set_num_threads(thread_count(compute))
    return torch.device(resolve_device(compute))


def torch_dtype(compute: ComputeSettings, *, float16_is_safe: bool = False) -> "torch.dtype":
    """Half precision on a GPU: float16 for a model known not to overflow, else native bfloat16."""
    import torch

    device = resolve_device(compute)
    if device == "cpu" or compute.precision == "float32":
        return torch.float32
    if float16_is_safe:
        return torch.float16
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float32


def batch_seconds(compute: ComputeSettings) -> float:
    """How much audio to hand a model at once."""
    if resolve_device(compute) == "cpu":
        return compute.batch_seconds or CPU_BATCH_SECONDS_PER_THREAD * thread_count(compute)
    return gpu_batch_seconds(compute)


def gpu_batch_seconds(compute: ComputeSettings) -> float:
    return compute.batch_seconds or GPU_BATCH_SECONDS


def unpadded_on_cpu(compute: ComputeSettings) -> ComputeSettings:
    """One wave a batch on a CPU, which gains nothing from more and is then exactly repeatable."""
    return compute.model_copy(update={"batch_seconds": 1e-3}) if resolve_device(compute) == "cpu" else compute


class Batcher:
    """Batches for one model. They are halved when memory runs out, and stay so for later calls."""

    def __init__(self, compute: ComputeSettings) -> None:
        self._compute = compute
        self._budget_s = batch_seconds(compute)

    def run(
        self,
        waves: Sequence[Wave],
        run: Callable[[list[Wave]], Sequence[Result]],
        *,
        padded_to_s: float = 0.0,
    ) -> list[Result]:
        """`run` over length-sorted batches, with the results in the order of `waves`.

        `padded_to_s` is for models that pad every wave to a fixed window.
        """
        seconds = [max(len(wave) / MODEL_SAMPLE_RATE, padded_to_s, 0.1) for wave in waves]
        pending = sorted(range(len(waves)), key=lambda index: -len(waves[index]))
        results: dict[int, Result] = {}
        while pending:
            batch = pending[: max(1, int(self._budget_s / seconds[pending[0]]))]
            try:
                results.update(zip(batch, run([waves[index] for index in batch]), strict=True))
            except (MemoryError, RuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise MosscapError(
                        f"Out of memory on {resolve_device(self._compute)} with a single "
                        f"{seconds[batch[0]]:.0f} s clip. Free some memory, or choose a smaller model or "
                        "another compute.device."
                    ) from error
                self._budget_s = seconds[batch[0]] * len(batch) / 2
            else:
                pending = pending[len(batch) :]
        return [results[index] for index in range(len(waves))]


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


def _is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


@cache
def _gpu_count() -> int:
    # Importing torch takes seconds, so first see whether there is a driver at all.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return int(torch.cuda.device_count()) if torch.cuda.is_available() else 0
