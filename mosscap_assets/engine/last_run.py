"""How the latest run ended, for pages that must not import Dagster."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from mosscap_resources.store.locks import hold_lock, is_busy
from mosscap_resources.store.store import Store

State = Literal["none", "going", "finished", "failed", "killed"]
FILE = "locks/last-run.json"


class LastRun(NamedTuple):
    state: State
    message: str = ""


def last_run(store: Store) -> LastRun:
    if is_busy(store.folder):
        return LastRun("going")
    try:
        return LastRun(*json.loads((store.folder / FILE).read_bytes()))
    except (FileNotFoundError, ValueError):
        return LastRun("none")


@contextmanager
def record_run_state(store: Store) -> Iterator[None]:
    """The work counts as killed if its lock is free before it has said otherwise."""
    with hold_lock(store.folder, f"work-{uuid.uuid4().hex}", keep_file=False):
        _write(store, LastRun("killed"))
        try:
            yield
        except Exception as error:
            _write(store, LastRun("failed", str(error)))
            raise
        _write(store, LastRun("finished"))


def _write(store: Store, run: LastRun) -> None:
    with suppress(OSError):  # a full disk is reported by the work itself
        (store.folder / FILE).write_text(json.dumps(run))
