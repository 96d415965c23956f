"""Peak memory of a default run on 2 hours against 12 minutes.

Usage: python benchmarks/long_recording.py DATA [--gap SECONDS]

One real clip is looped. A gap of quiet room tone between its copies makes the benchmark that much quicker.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.running import MOSSCAP, measured


def peak_gb(clip: Path, minutes: int, gap_s: float) -> float:
    wave, rate = soundfile.read(clip, dtype="float32")
    loop = np.concatenate([wave, np.random.default_rng(0).normal(0, 1e-4, round(gap_s * rate))])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "long.flac")
        with soundfile.SoundFile(path, "w", rate, 1) as file:
            for _ in range(round(minutes * 60 * rate / len(loop))):
                file.write(loop)
        run = measured([*MOSSCAP, "run", path, "-p", Path(scratch, "project"), "--language=en"])
    kept = next(line for line in run.output.splitlines() if line.startswith("Kept"))
    print(f"{minutes} minutes: {run.peak_gb:.2f} GB, {run.seconds:.0f} s. {kept}", flush=True)
    return run.peak_gb


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--gap", type=float, default=0.5)
    arguments = parser.parse_args()
    clip = min((arguments.data / "speech" / "ljspeech").glob("*.flac"))
    short, long = (peak_gb(clip, minutes, arguments.gap) for minutes in (12, 120))
    print(f"2 hours against 12 minutes: {long / short - 1:+.0%} (bar +20%)")
