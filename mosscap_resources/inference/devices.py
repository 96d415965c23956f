"""Where models run and in what batches. A CPU run that needs no torch never imports it here."""

import ctypes
import math
import os
import re
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import Field

from mosscap_resources.config.section import Section
from mosscap_resources.errors import MosscapError
from mosscap_resources.text.formatting import counted

if TYPE_CHECKING:
    import torch

CPU_BATCH_SECONDS_PER_THREAD = 90.0
GPU_BATCH_SECONDS = 1200.0
CGROUP_CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")


class ComputeSettings(Section):
    """How models run on one worker."""

    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N.")
    precision: Literal["fast", "float32"] = Field(
        "fast",
        description="`fast` is int8 on a CPU and half precision on a GPU. `float32` runs the original "
        "models through transformers.",
    )
    batch_seconds: float = Field(
        0,
        ge=0,
        description="Seconds of audio in one batch. 0 picks a size for the device. It is halved when "
        "memory runs out.",
    )
    threads: int = Field(
        0, ge=0, description="CPU threads for each worker. 0 uses all the cores that it was given."
    )


def resolve_device(compute: ComputeSettings) -> str:
    """`cpu`, `cuda` or `cuda:N`. A GPU that was asked for and is absent is an error."""
    if compute.device == "cpu":
        return "cpu"
    gpus, problem = find_gpus()
    if compute.device == "auto":
        return "cuda" if gpus else "cpu"
    if int(compute.device.partition(":")[2] or 0) >= gpus:
        raise MosscapError(
            f"compute.device is {compute.device}, but torch can use {gpus} GPU(s). {problem}".strip()
        )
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
    return usable_cores()


def usable_cores() -> int:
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
    # It plans anew for each shape of batch, and ours always change.
    torch.backends.cuda.enable_cudnn_sdp(False)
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


def describe_device(compute: ComputeSettings) -> str:
    if (device := resolve_device(compute)) != "cpu":
        import torch

        return f"Models run on the GPU: {torch.cuda.get_device_name(device)}."
    problem = find_gpus().problem if compute.device == "auto" else ""
    return f"{problem} Models run on the CPU, on {counted(thread_count(compute), 'thread')}.".strip()


class Gpus(NamedTuple):
    usable: int
    problem: str = ""
    """Why one that is there cannot be used, and the fix."""


@cache
def find_gpus() -> Gpus:
    # Importing torch takes seconds, so first see whether there is a card at all.
    if not (driver := _driver_version()):
        return Gpus(0)
    import torch

    with warnings.catch_warnings(action="ignore"):  # torch's own names no fix
        count = int(torch.cuda.device_count()) if torch.cuda.is_available() else 0
        built_for = [int(re.sub(r"\D", "", name)) for name in torch.cuda.get_arch_list()] if count else []
        cards = [10 * major + minor for major, minor in map(torch.cuda.get_device_capability, range(count))]
    if count and min(cards) >= min(built_for, default=0):
        return Gpus(count)
    if count:
        cause = f"torch {torch.__version__} no longer supports its compute capability, {min(cards) / 10}"
    elif torch.version.cuda:
        cause = (
            f"torch {torch.__version__} is built for CUDA {torch.version.cuda}, and the driver has {driver}"
        )
    else:
        cause = f"torch {torch.__version__} is built without CUDA"
    return Gpus(
        0,
        f"There is a GPU, but {cause}. To use it, install a build of torch for this card and for CUDA "
        f"{driver} or older (pytorch.org/get-started has the command), or update the driver.",
    )


def _driver_version() -> str | None:
    """The CUDA version of NVIDIA's driver, if it shows this process a card."""
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    count, version = ctypes.c_int(), ctypes.c_int()
    if cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return None
    cuda.cuDriverGetVersion(ctypes.byref(version))
    return f"{version.value // 1000}.{version.value % 1000 // 10}"
