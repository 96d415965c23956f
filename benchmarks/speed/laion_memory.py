"""Peak memory of a whole `mosscap run` with the laion scorer on a CPU, through real-size generated weights.

    python benchmarks/laion_memory.py DATA

Writes 13 GB of random weights to a temporary folder and removes them, and the project, afterwards. Memory
is the summed resident size of the run's processes, mapped files included.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.resources.laion.checkpoints import write_checkpoints

from mosscap_assets.stages.graph import GRAPH

LIMIT_BYTES = 6e9


def peak_memory(command: list[str]) -> int:
    run = psutil.Popen(command)
    peak = 0
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [run, *run.children(recursive=True)]))
        time.sleep(0.02)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return peak


def measure(clips: list[Path], weights: Path, project: Path) -> bool:
    settings = ["scoring.scorer=laion", f"laion.folder={weights}", "compute.device=cpu"]
    settings.append(f"laion.baseline_file={weights / 'baseline_stats.json'}")
    command = [str(Path(sys.executable).with_name("mosscap")), "run", *map(str, clips), "-p", str(project)]
    command += ["--language", "en", *(f"--set={setting}" for setting in settings)]
    started = time.perf_counter()
    peak = peak_memory(command)
    seconds = time.perf_counter() - started
    sentences = len(GRAPH.connect(project).sql("select sentence_id from sentence_scores").fetchall())
    print(f"{sentences} sentences in {seconds:.0f} s; peak memory {peak / 1e9:.2f} GB")
    return peak < LIMIT_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=5, help="How many LJSpeech clips to run.")
    arguments = parser.parse_args()
    clips = sorted((arguments.data / "speech" / "ljspeech").glob("*.flac"))[: arguments.clips]
    with tempfile.TemporaryDirectory() as scratch:
        write_checkpoints(Path(scratch) / "weights", real_size=True)
        sys.exit(0 if measure(clips, Path(scratch) / "weights", Path(scratch) / "project") else 1)


if __name__ == "__main__":
    main()
