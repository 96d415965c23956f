"""Runs a command and reports its wall time, CPU time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

MOSSCAP = [sys.executable, "-m", "mosscap_assets.cli"]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float
    output: str
    cpu_seconds: float


def measured(command: list) -> Measurement:
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{output}{errors.read()}")
    peak_gb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Measurement(seconds, peak_gb, output, usage.ru_utime + usage.ru_stime)
