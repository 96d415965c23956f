"""Names the state of the machine behind an error, which each library reports in a way of its own."""

import re
import shutil
import sys
from pathlib import Path

from mosscap_resources.errors import MosscapError

FULL_DISK_BYTES = 10_000_000
LEAST_GIB = 1
_CAPPED = "Memory is capped at {:.1f} GiB (ulimit -v or -d)"
_NO_MEMORY = re.compile(
    "MemoryError|OutOfMemory|bad_alloc|(cannot|can't|failed to|unable to|could not) allocate", re.IGNORECASE
)


def refuse_low_cap() -> None:
    """Polars would abort the process, with no error to catch."""
    if (cap := _memory_cap()) and cap < LEAST_GIB:
        raise MosscapError(f"{_CAPPED.format(cap)}, which is too little to start. Lift the cap.")


def _memory_cap() -> float | None:
    """In GiB."""
    if sys.platform == "win32":
        return None
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit / 2**30 for limit in limits if limit != resource.RLIM_INFINITY), default=None)


def machine_cause(error: BaseException, folder: Path) -> str | None:
    """None if the machine is not to blame, so the error is ours and deserves its traceback."""
    if cap := _memory_cap():
        # Under a cap, threads fail to start and libraries fail to load, with any kind of error.
        first_line = (str(error).strip() or type(error).__name__).splitlines()[0]
        return f"{_CAPPED.format(cap)}, which is probably too little: {first_line}. Lift the cap"
    if any(_NO_MEMORY.search(repr(each)) for each in (error, error.__cause__)):
        return "Memory ran out. Close other programs, or lower compute.threads"
    if folder.exists() and shutil.disk_usage(folder).free < FULL_DISK_BYTES:
        return f"The disk that holds {folder} is full"
    return str(error) if isinstance(error, OSError) else None
