"""What all kinds of worker share: the form of their work, and the [workers] table."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait

import polars as pl
from pydantic import Field

from mosscap_resources.config.section import Section
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.system.threads import Item, ThreadPool

Advance = Callable[[float], None]
Work = Callable[[pl.DataFrame, ModelClient, Advance], None]

ATTEMPTS_ALONE = 2
MAX_CRASHES_IN_A_ROW = 12
"""So many bad files in a row mean broken workers, and setting the whole corpus aside would hide that."""


class WorkerSettings(Section):
    """Where the model stages run."""

    ray: str = Field(
        "",
        description='If empty, models run in this process. "local" uses all GPUs of this host. "auto", '
        '"host:6379" or "ray://host:10001" uses that Ray cluster.',
    )
    cpus_each: int = Field(
        4,
        ge=1,
        description="CPU cores for each Ray worker, at most a node's. Workers that feed GPUs take one.",
    )
    shard_minutes: float = Field(
        0,
        ge=0,
        description="Minutes of audio between checkpoints. A crash loses only the shards under way. 0 "
        "picks 2 to 60 minutes.",
    )


def isolate_crashes(
    attempt: Callable[[Sequence[pl.DataFrame]], list[pl.DataFrame]],
    shards: Sequence[pl.DataFrame],
    advance: Advance,
) -> list[pl.DataFrame]:
    """`attempt` returns the shards that crashed. They are tried again one recording at a time."""
    crashed = [row for shard in attempt(shards) for row in shard.iter_slices(1)]
    for _ in range(ATTEMPTS_ALONE):
        crashed = attempt(crashed)
    advance(sum(float(row["work"].sum()) for row in crashed))
    return crashed


def run_shards(
    work: Callable[[Item], None],
    shards: Sequence[Item],
    at_once: int,
    on_exit: Callable[[], None] = lambda: None,
) -> None:
    """After an error no shard is started, but those under way finish, so that their results are stored.

    `on_exit` ends work that would not notice an interruption.
    """
    failed = threading.Event()

    def unless_failed(shard: Item) -> None:
        try:
            if not failed.is_set():
                work(shard)
        except BaseException:
            failed.set()
            raise

    with ThreadPool(at_once) as pool:
        try:
            futures = [pool.start(unless_failed, shard) for shard in shards]
            wait(futures)
        finally:
            on_exit()
    for future in futures:
        future.result()
