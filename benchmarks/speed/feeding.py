"""How fast the CPU can feed a GPU, without one, through our process pool and through a local Ray.

    python -m benchmarks.speed.feeding DATA    (Linux only)

It times all that runs on the workers: reading, language detection, alignment and scoring. Each set-up has a
process of its own, so that its start and the memory of all its processes can be measured.
"""

import math
import os
import pickle
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import polars as pl
import psutil

from benchmarks.running import REPOSITORY, command_line, in_own_process, summed_peak, timed, write_manifest
from benchmarks.speed.corpora import conversation, lines
from benchmarks.speed.stand_in import get_ready, recorded, with_stand_in
from mosscap_assets.cli.pipeline import run
from mosscap_resources.inference import client
from mosscap_resources.inference.devices import ComputeSettings, gpu_batch_seconds
from mosscap_resources.system.hashing import file_digest
from mosscap_resources.workers import pool
from mosscap_resources.workers.base import WorkerSettings
from mosscap_resources.workers.local_ray import LOCAL, LOOPBACK_ONLY

GPU_SPEEDS = (100, 500)
RECORDINGS_S = range(240, 360, 15)
CORPORA = ("conversations", "lines")
SHARD_MINUTES = 2


def worker_seconds(scratch: Path, corpus: str, ray: str = "", sleep_s: float = 0) -> tuple[float, str]:
    """The time that a whole run spends on the workers, and the digest of its export."""
    spent, real = [], pool.Workers.run

    def on_stand_in(workers, work, *others):
        rerouted = partial(with_stand_in, scratch / "answers", sleep_s, work)
        spent.append(timed(real, workers, rerouted, *others))
        return spent[-1].output

    settings = ["inputs.copies=ignore", f"workers.shard_minutes={SHARD_MINUTES}", f'workers.ray="{ray}"']
    with tempfile.TemporaryDirectory() as project, patch.object(pool.Workers, "run", on_stand_in):
        with redirect_stdout(None):
            run([scratch / f"{corpus}.jsonl"], Path(project), overrides=settings)
        return sum(each.seconds for each in spent), file_digest(Path(project, "export/train.jsonl"))


def pretend_a_gpu(cores: int) -> int:
    """Confines this process and its children to so many cores. Returns the pool's number of feeders."""
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, sorted(os.sched_getaffinity(0))[:cores])
    pool.resolve_device, client.batch_seconds = lambda _: "cuda", gpu_batch_seconds
    return pool.shards_at_once(ComputeSettings())


def record(scratch: Path, cores: int) -> dict[str, int]:
    """Runs the real models once, and returns how many samples each corpus gave them."""
    pretend_a_gpu(cores)
    known, samples = recorded(scratch / "answers"), {}
    for corpus in CORPORA:
        worker_seconds(scratch, corpus)
        samples[corpus], known["samples"] = known["samples"], 0
    (scratch / "answers").write_bytes(pickle.dumps(known))
    return samples


def measure(scratch: Path, cores: int, ray_cpus: int = 0, sleeps_s: dict | None = None) -> dict:
    """With `ray_cpus` it is a local Ray that is told of so many cores, and otherwise our pool."""
    shards, address = [pl.DataFrame({"work": [0]})] * pretend_a_gpu(cores), LOCAL if ray_cpus else ""
    workers = pool.Workers(WorkerSettings(ray=address, shard_minutes=SHARD_MINUTES), ComputeSettings())
    start = time.perf_counter()
    if ray_cpus:
        os.environ.update(LOOPBACK_ONLY)
        import ray

        # Ray takes the GPU on trust. The workers still start the head, as they do for a user.
        ray.init = partial(ray.init, num_gpus=1, num_cpus=ray_cpus)
    workers.run(get_ready, shards, lambda _: None)
    result = {"start_s": time.perf_counter() - start, "feeders": ray_cpus - 1 if ray_cpus else len(shards)}
    worker_seconds(scratch, "warm-up", address)
    for corpus in CORPORA:
        sleep_s = sleeps_s[corpus] if sleeps_s else 0
        result[corpus], result[f"{corpus} export"] = worker_seconds(scratch, corpus, address, sleep_s)
    return result


def sampled(scratch: Path, *set_up: object) -> dict:
    """Measures a set-up in a new process. Its peak memory counts shared pages once, and not the answers."""
    with summed_peak(lambda process: process.memory_full_info().pss, every_s=1) as sizes_gb:
        result = in_own_process(measure, scratch, *set_up)
    return result | {"peak_gb": max(sizes_gb) - (scratch / "answers").stat().st_size / 1e9}


def write_corpora(data: Path, scratch: Path) -> dict[str, float]:
    """Returns the seconds of each."""
    talks = [conversation(data, Path(tempfile.mkdtemp(dir=scratch)), each)[0] for each in RECORDINGS_S]
    short = lines(data, scratch, 2000)
    corpora = {"conversations": talks, "lines": short, "warm-up": short[: len(short) // 3]}
    for name, takes in corpora.items():
        write_manifest(takes, scratch / f"{name}.jsonl", columns=())
    return {name: sum(take.seconds for take in takes) for name, takes in corpora.items()}


def main(data: Path, scratch: Path) -> None:
    os.environ["PYTHONPATH"] = str(REPOSITORY)  # The workers import the stand-in.
    cores, audio_s = len(os.sched_getaffinity(0)), write_corpora(data, scratch)
    samples = in_own_process(record, scratch, cores)
    pools = {
        n: sampled(scratch, n) for n in sorted({*(2**power for power in range(cores.bit_length())), cores})
    }
    ours = pools[cores]
    slow = sampled(scratch, cores, 0, {corpus: ours[corpus] / samples[corpus] for corpus in CORPORA})
    for corpus in CORPORA:
        print(f"\n{corpus.capitalize()}, {audio_s[corpus] / 60:.0f} minutes")
        speeds = {count: audio_s[corpus] / result[corpus] for count, result in pools.items()}
        for count, speed in speeds.items():
            print(f"{count:3} cores: {speed:4.0f}x real time, {speed / speeds[1]:.2f} times one core's")
        for speed in GPU_SPEEDS:
            print(f"A GPU that can do {speed}x needs {math.ceil(speed / speeds[1]) + 1} cores, with its own")
        share = slow[corpus] / ours[corpus]
        print(f"With a model as slow as the cores, it takes {share:.2f} times as long (2 without overlap)")

    rays = (sampled(scratch, cores, told) for told in (max(cores, 2), ours["feeders"] + 1))
    for name, result in chain([("Our pool", ours)], (("Local Ray", each) for each in rays)):
        same = all(result[f"{corpus} export"] == ours[f"{corpus} export"] for corpus in CORPORA)
        print(f"\n{name} with {result['feeders']} feeders gives {'the same' if same else 'ANOTHER'} export")
        for figure, unit in {"start_s": "s", **dict.fromkeys(CORPORA, "s"), "peak_gb": "GB"}.items():
            against = f"{result[figure] / ours[figure]:.2f} times the pool's"
            print(f"  {figure:<14}{result[figure]:6.2f} {unit:<3}{against}", flush=True)


if __name__ == "__main__":
    with command_line(__doc__) as arguments:
        main(arguments.data, arguments.scratch)
