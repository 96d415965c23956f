"""Times a whole `mosscap run` with the ears scorer against one with the probe, on the same real speech.

    python -m benchmarks.speed.ears DATA [--minutes 5] [--size base] [--folder FOLDER]

Without FOLDER, the weights are Whisper's real encoder of that size under random heads. Exits with 1 if the
base size misses a bar.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.running import REPOSITORY, Measurement, command_line, in_own_process, mosscap, write_manifest
from benchmarks.speed.corpora import mixed
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings

LONGEST_RATIO, LIMIT_GB = 1.25, 2.5
CLIPS = 24


OPTIONS = {
    "minutes": {"type": float, "default": 5},
    "size": {"default": "base", "choices": ["base", "medium"]},
    "folder": {"type": Path, "help": "As ears.folder."},
}


def int8_error(data: Path, folder: Path, size: str) -> float:
    """Writes the weights if there are none. The error is a share of the scores' spread between clips."""
    from mosscap_resources.scorers.ears import scorer
    from tests.resources.scorers.ears.checkpoints import write_release

    waves = [load_audio(path)[:64_000] for path in sorted(data.glob("scores/audio/*.mp3"))[::3][:CLIPS]]
    if not folder.exists():
        write_release(folder, size, real_encoder=True, waves=waves)
    settings = scorer.EarsSettings(folder=str(folder), size=size)
    exact, fast = (
        scorer.load(settings, ComputeSettings(device="cpu", precision=precision)).score(waves).values
        for precision in ("float32", "fast")
    )
    return np.sqrt(np.mean((fast - exact) ** 2) / exact.var(axis=0).mean())


def main(options: argparse.Namespace) -> None:
    scratch = options.scratch
    folder = (options.folder or scratch / "ears-weights").absolute()
    error = in_own_process(int8_error, options.data, folder, options.size)

    def run(scorer: str, project: str, *inputs: object) -> Measurement:
        settings = (
            f"scoring.scorer={scorer}",
            f"ears.folder={folder}",
            f"ears.size={options.size}",
            "scoring.self_check=false",
        )
        overrides = (f"--set={each}" for each in (*settings, "compute.device=cpu"))
        return mosscap("run", *inputs, "-p", scratch / project, *overrides)

    # Downloads and the one-off conversion of the weights are not part of a run.
    run("probe", "warm", REPOSITORY / "samples" / "synthetic_workshop.ogg", "--language=en")
    takes = mixed(options.data, scratch, 60 * options.minutes)
    manifest = write_manifest(takes, scratch / "speech.jsonl")
    probe, ears = (run(scorer, scorer, manifest) for scorer in ("probe", "ears"))
    print(f"{sum(take.seconds for take in takes) / 60:.1f} minutes of speech")
    for scorer, each in (("probe", probe), ("ears", ears)):
        print(f"{scorer:<6}{each.seconds:7.1f} s {each.cpu_seconds:7.1f} CPU s {each.peak_gb:6.2f} GB")
    ratio = ears.cpu_seconds / probe.cpu_seconds
    print(f"ears against probe: {ears.seconds / probe.seconds:.2f}x the time, {ratio:.2f}x the CPU time")
    print(f"Bars for base: {LONGEST_RATIO}x, judged by CPU time, and {LIMIT_GB} GB")
    print(f"int8 against float32 on {CLIPS} clips: {error:.1%} of the scores' spread between clips")
    sys.exit(options.size == "base" and (ratio > LONGEST_RATIO or ears.peak_gb >= LIMIT_GB))


if __name__ == "__main__":
    with command_line(__doc__, **OPTIONS) as arguments:
        main(arguments)
