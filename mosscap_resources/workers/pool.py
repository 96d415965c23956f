"""Runs shards of work on this machine, or on Ray when the settings say so."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import FEEDING_THREADS, Models, feed
from mosscap_resources.inference.devices import ComputeSettings, thread_count
from mosscap_resources.workers.base import Advance, Work, WorkerSettings
from mosscap_resources.workers.local_ray import LOCAL, LOOPBACK_ONLY
from mosscap_resources.workers.processes import feed_from_processes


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

    def run(self, work: Work, shards: Sequence[pl.DataFrame], advance: Advance) -> list[pl.DataFrame]:
        """Do `work` on each shard. Returns the single rows that kept crashing their worker."""
        if self.settings.ray:
            self.prepare()
            if self.settings.ray == LOCAL:
                os.environ.update(LOOPBACK_ONLY)
            from mosscap_resources.workers.cluster import cluster

            return cluster(self.settings).run(work, shards, advance, self.compute)
        models = Models.here(self.compute)
        if min(models.feeders, len(shards)) > FEEDING_THREADS:
            feed_from_processes(work, shards, advance, models)
        else:
            feed(lambda shard: work(shard, advance), shards, models, thread_count(self.compute))
        return []
