"""How fast the CPU can feed a GPU, without one: a stand-in gives the real models' answers in no CPU time.

Usage: python benchmarks/feeding.py DATA    (Linux only)

It times all that runs on the workers: reading, language detection, alignment and scoring.
"""

import math
import os
import sys
import tempfile
import time
import zlib
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks.speed.corpora import conversation, lines, write_manifest
from mosscap_assets.cli.pipeline import run
from mosscap_resources.inference.client import Models, Request, gpu_feeders
from mosscap_resources.inference.devices import GPU_BATCH_SECONDS
from mosscap_resources.workers.pool import Workers

GPU_SPEEDS = (100, 500)
RECORDINGS_S = range(240, 360, 15)


@dataclass
class StandIn:
    """Remembers each answer of the real model. Then it sleeps, as a thread that waits for a GPU does."""

    known: dict[tuple, object] = field(default_factory=dict)
    sleep_s_a_sample: float = 0
    samples: int = 0

    def answer(self, request: Request) -> list:
        waves = [item[0] if isinstance(item, tuple) else item for item in request.items]
        asked = request.model, *(each for each in request.options if isinstance(each, str | tuple))
        keys = [(*asked, len(wave), zlib.crc32(wave[::97].tobytes())) for wave in waves]
        if not all(key in self.known for key in keys):
            self.known.update(zip(keys, request.answer(), strict=True))
        self.samples += (samples := sum(map(len, waves)))
        time.sleep(self.sleep_s_a_sample * samples)
        return [self.known[key] for key in keys]


def worker_seconds(manifest: Path, stand_in: StandIn, cores: list[int]) -> float:
    spent, work = [], Workers.run

    def timed(*arguments):
        start = time.perf_counter()
        result = work(*arguments)
        spent.append(time.perf_counter() - start)
        return result

    own = psutil.Process()
    for process in (own, *own.children()):
        for thread in process.threads():
            os.sched_setaffinity(thread.id, cores)
    stand_in.samples = 0
    with (
        tempfile.TemporaryDirectory() as project,
        patch.object(
            Models, "here", lambda _: Models(stand_in.answer, GPU_BATCH_SECONDS, gpu_feeders(len(cores)))
        ),
        patch.object(Workers, "run", timed),
        redirect_stdout(None),
    ):
        run([manifest], Path(project), overrides=["inputs.copies=ignore", "workers.shard_minutes=2"])
    return sum(spent)


def report(name: str, manifest: Path, audio_s: float, cores: list[int]) -> None:
    stand_in = StandIn()
    worker_seconds(manifest, stand_in, cores)
    counts = sorted({*(2**power for power in range(len(cores).bit_length())), len(cores)})
    speeds = {count: audio_s / worker_seconds(manifest, stand_in, cores[:count]) for count in counts}
    print(f"\n{name}, {audio_s / 60:.0f} minutes")
    for count, speed in speeds.items():
        print(f"{count:3} cores: {speed:4.0f}x real time, {speed / speeds[1]:.2f} times one core's")
    for speed in GPU_SPEEDS:
        print(
            f"A GPU that can do {speed}x needs {math.ceil(speed / speeds[1]) + 1} cores, its own among them"
        )
    model_s = audio_s / speeds[len(cores)]
    stand_in.sleep_s_a_sample = model_s / stand_in.samples
    share = worker_seconds(manifest, stand_in, cores) / model_s
    print(
        f"With a model as slow as the cores, it takes {share:.2f} times as long (2 without overlap)",
        flush=True,
    )


def main(data: Path) -> None:
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in RECORDINGS_S]
        talks = [conversation(data, *each)[0] for each in zip(folders, RECORDINGS_S, strict=True)]
        for name, takes in ("Conversations", talks), ("Lines", lines(data, Path(scratch), 2000)):
            manifest = write_manifest(takes, Path(scratch, "all.jsonl"), with_language=False)
            report(name, manifest, sum(take.seconds for take in takes), cores)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
