"""What work is, and the [workers] table."""

from collections.abc import Callable

import polars as pl
from pydantic import Field

from mosscap_resources.config.section import Section

Advance = Callable[[float], None]
Work = Callable[[pl.DataFrame, Advance], None]


class WorkerSettings(Section):
    """Where the model stages run."""

    ray: str = Field(
        "",
        description='Empty: in this process. "local": on all GPUs of this host. "auto", "host:6379" or '
        '"ray://host:10001": on that Ray cluster.',
    )
    cpus_each: int = Field(
        4,
        ge=1,
        description="CPU cores for each Ray worker, at most a node's. Workers that feed GPUs take one.",
    )
    shard_minutes: float = Field(
        0, ge=0, description="Audio per stored part; a crash loses those under way. 0 picks 2 to 60 minutes."
    )
