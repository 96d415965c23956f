"""Peak memory of a whole `mosscap run` with the laion scorer on a CPU, through real-size generated weights.

    python -m benchmarks.speed.laion_memory DATA [--clips 5]

Writes 13 GB of random weights to a temporary folder and removes them, and the project, afterwards. Memory
is the summed resident size of the run's processes, mapped files included.
"""

import sys
from pathlib import Path

from benchmarks.running import command_line, mosscap, query, summed_peak
from tests.resources.scorers.laion.checkpoints import write_checkpoints

LIMIT_GB = 6


def peak_gb(clips: list[Path], weights: Path, project: Path) -> float:
    settings = [
        "scoring.scorer=laion",
        f"laion.folder={weights}",
        "compute.device=cpu",
        "scoring.self_check=false",
    ]
    settings.append(f"laion.baseline_file={weights / 'baseline_stats.json'}")
    with summed_peak(lambda process: process.memory_info().rss, every_s=0.02) as sizes_gb:
        run = mosscap("run", *clips, "-p", project, "--language=en", *(f"--set={each}" for each in settings))
    sentences = len(query(project, "SELECT sentence_id FROM sentence_scores"))
    print(f"{sentences} sentences in {run.seconds:.0f} s; peak memory {max(sizes_gb):.2f} GB")
    return max(sizes_gb)


if __name__ == "__main__":
    with command_line(__doc__, clips={"type": int, "default": 5, "help": "LJSpeech clips."}) as arguments:
        clips = sorted(arguments.data.glob("speech/ljspeech/*.flac"))[: arguments.clips]
        write_checkpoints(weights := arguments.scratch / "weights", real_size=True)
        sys.exit(peak_gb(clips, weights, arguments.scratch / "project") >= LIMIT_GB)
