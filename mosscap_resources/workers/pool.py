"""Runs shards of work on this machine, or on Ray when the settings say so."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings, describe_device, resolve_device, thread_count
from mosscap_resources.workers.base import Advance, Work, WorkerSettings, isolate_crashes, run_shards
from mosscap_resources.workers.local_ray import LOCAL, LOOPBACK_ONLY
from mosscap_resources.workers.processes import run_in_processes

CPU_SHARDS_AT_ONCE = 2
"""A model on the CPU takes every core, and a second shard only fills its gaps."""


@dataclass(frozen=True)
class Workers:
    settings: WorkerSettings
    compute: ComputeSettings

    @property
    def on_this_host(self) -> bool:
        """Whether a run loads models of its own here. A cluster shares out its GPUs by itself."""
        return self.settings.ray in ("", LOCAL)

    def prepare(self) -> None:
        if self.settings.ray and not find_spec("ray"):
            raise MosscapError(
                'workers.ray needs Ray, which is not installed. In a clone of mosscap: pip install ".[ray]"'
            )

    def describe(self) -> str:
        return (
            f"Models run on Ray: {self.settings.ray}." if self.settings.ray else describe_device(self.compute)
        )

    def run(
        self, work: Work, shards: Sequence[pl.DataFrame], advance: Advance, may_crash: bool = False
    ) -> list[pl.DataFrame]:
        """Do `work` on each shard. Returns the single rows that kept crashing their worker."""
        if self.settings.ray:
            self.prepare()
            if self.settings.ray == LOCAL:
                os.environ.update(LOOPBACK_ONLY)
            from mosscap_resources.workers.cluster import cluster

            return cluster(self.settings).run(work, shards, advance, self.compute)
        client, at_once = ModelClient.local(self.compute), shards_at_once(self.compute)
        if may_crash or min(at_once, len(shards)) > CPU_SHARDS_AT_ONCE:
            attempt = partial(run_in_processes, work, client=client, advance=advance, at_once=at_once)
            return isolate_crashes(attempt, shards, advance)
        run_shards(lambda shard: work(shard, client, advance), shards, at_once)
        return []


def shards_at_once(compute: ComputeSettings) -> int:
    """For a GPU, more than there are cores, since some are always waiting for it."""
    return CPU_SHARDS_AT_ONCE if resolve_device(compute) == "cpu" else thread_count(compute) * 3 // 2 + 2
