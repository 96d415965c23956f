"""Peak memory of a default run on 2 hours against 12 minutes.

    python -m benchmarks.speed.long_recording DATA [--gap SECONDS]

One real clip is looped. A gap of quiet room tone between its copies makes the benchmark that much quicker.
"""

from pathlib import Path

import numpy as np
import soundfile

from benchmarks.running import command_line, mosscap


def peak_gb(clip: Path, minutes: int, gap_s: float, scratch: Path) -> float:
    wave, rate = soundfile.read(clip, dtype="float32")
    loop = np.concatenate([wave, np.random.default_rng(0).normal(0, 1e-4, round(gap_s * rate))])
    with soundfile.SoundFile(path := scratch / f"{minutes}.flac", "w", rate, 1) as file:
        for _ in range(round(minutes * 60 * rate / len(loop))):
            file.write(loop)
    run = mosscap("run", path, "-p", scratch / str(minutes), "--language=en")
    kept = next(line for line in run.output.splitlines() if line.startswith("Kept"))
    print(f"{minutes} minutes: {run.peak_gb:.2f} GB, {run.seconds:.0f} s. {kept}", flush=True)
    return run.peak_gb


if __name__ == "__main__":
    with command_line(__doc__, gap={"type": float, "default": 0.5}) as arguments:
        clip = min(arguments.data.glob("speech/ljspeech/*.flac"))
        short, long = (peak_gb(clip, minutes, arguments.gap, arguments.scratch) for minutes in (12, 120))
    print(f"2 hours against 12 minutes: {long / short - 1:+.0%} (bar +20%)")
