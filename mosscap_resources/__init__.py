"""What touches the outside: audio, models, the store and where work runs."""

import ctypes
import os
import platform

# Set before any dependency is imported, in workers too: none of them may phone home.
os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1",
    DAGSTER_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
    ORT_DISABLE_TELEMETRY="1",
)

# glibc keeps up to eight heaps a core, and each holds on to what its threads have freed.
_M_ARENA_MAX = -8
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max(2, (os.cpu_count() or 1) // 2))
