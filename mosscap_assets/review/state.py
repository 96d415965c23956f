"""What the pages work from: the project's files as they are now, its results, and how far those lag."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Generic, TypeVar, cast

import duckdb
from flask import current_app, g

from mosscap_assets.captioning.labels.learnt import LEARNT_FILE
from mosscap_assets.corrections.audit import AUDIT_FILE
from mosscap_assets.engine.causes import Cause, CauseKind
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.plan import Step, plan
from mosscap_assets.fitting.learning.sample import Sample, read_sample
from mosscap_assets.project import Project
from mosscap_assets.review.snapshot import ResultSnapshot, open_snapshot, published_key
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import hold_lock
from mosscap_resources.store.store import STORE_FOLDER
from mosscap_resources.system.files import file_version
from mosscap_resources.system.hashing import digest

Value = TypeVar("Value")

LARGE_SENTENCES, LARGE_INPUTS = 20_000, 2_000
"""From here on, a page does not wait for what it can do without."""
PATIENCE_S = 10
RECHECK_S = 300


class BackgroundValue(Generic[Value]):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._making: tuple[Hashable, Future[Value]] | None = None
        self.last: Value | None = None

    def wait_for(self, key: Hashable, make: Callable[[], Value]) -> Value:
        return cast(Value, self.within(None, key, make))

    def within(self, patience_s: float | None, key: Hashable, make: Callable[[], Value]) -> Value | None:
        """The value for `key` if it is made in time, or else the last one. One is made at a time."""
        while True:
            with self._lock:
                if not self._making or (self._making[0] != key and self._making[1].done()):
                    self._making = key, Future()
                    threading.Thread(target=self._make, args=(make, self._making[1]), daemon=True).start()
                making, future = self._making
            if not wait([future], patience_s).done:
                return self.last
            if making == key:
                if future.exception():  # its cause may pass, so the next call tries again
                    self._making = None
                return future.result()

    def _make(self, make: Callable[[], Value], future: Future[Value]) -> None:
        try:
            self.last = make()
            future.set_result(self.last)
        except Exception as error:
            future.set_exception(error)


class BackgroundRun:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self.output, self.failed = "", False

    @property
    def going(self) -> bool:
        return self._lock.locked()

    def start(self, *commands: Sequence[str]) -> bool:
        """Runs these mosscap commands in turn, up to one that fails. False if others are still going."""
        if is_free := self._lock.acquire(blocking=False):
            threading.Thread(target=self._run, args=commands, daemon=True).start()
        return is_free

    def _run(self, *commands: Sequence[str]) -> None:
        try:
            self.output, self.failed = "", False
            for command in takewhile(lambda _: not self.failed, commands):
                line = [sys.executable, "-m", "mosscap_assets.cli", *command, "-p", str(self._folder)]
                done = subprocess.run(
                    line, capture_output=True, encoding="utf-8", errors="replace", check=False
                )
                self.failed = done.returncode != 0
                self.output += done.stdout + (done.stderr[-2000:] if self.failed else "")
        finally:
            self._lock.release()


@dataclass(frozen=True)
class Pending:
    """What a run would do."""

    state: object
    steps: list[Step]
    problem: str = ""
    """What would stop it."""

    @property
    def causes(self) -> list[Cause]:
        """The root causes, each once."""
        causes = dict.fromkeys(cause for step in self.steps for cause in step.causes)
        return [cause for cause in causes if cause.kind is not CauseKind.UPSTREAM_STALE]


class ReviewState:
    def __init__(self, folder: Path) -> None:
        self.folder, self.rerun = folder, BackgroundRun(folder)
        self.before_run: ResultSnapshot | None = None
        self._project: BackgroundValue[Project] = BackgroundValue()
        self._lineage: BackgroundValue[Lineage[Project]] = BackgroundValue()
        self._snapshot: BackgroundValue[ResultSnapshot] = BackgroundValue()
        self._pending: BackgroundValue[Pending] = BackgroundValue()
        self._sample: BackgroundValue[Sample] = BackgroundValue()

    @property
    def project(self) -> Project:
        return self._project.wait_for(self._edits(), partial(Project.open, self.folder))

    @property
    def lineage(self) -> Lineage[Project]:
        return self._lineage.wait_for(self._state(), lambda: GRAPH.lineage(self.project))

    def snapshot(self) -> ResultSnapshot:
        key = published_key(self.folder)
        make = partial(open_snapshot, self.folder, key)
        return self._snapshot.within(self._patience_s, key, make) or self._snapshot.wait_for(key, make)

    def sample(self) -> Sample:
        """What the labelling pass draws from. A new label does not change it."""
        project = self.project
        key = (
            published_key(self.folder),
            digest(project.settings, project.lexicon.key, project.corrections.speakers),
        )
        return self._sample.wait_for(key, lambda: read_sample(self.lineage))

    def pending(self) -> Pending | None:
        """None while that is still being worked out."""
        state = self._state()
        # Listing a large corpus takes too long to be done for every page.
        inputs = time.monotonic() // RECHECK_S if not self._patience_s else self._fingerprint()
        pending = self._pending.within(self._patience_s, (state, inputs), partial(self._plan, state))
        return pending if pending and pending.state == state else None

    def start_run(self, *commands: Sequence[str]) -> bool:
        before = self.snapshot()
        if is_started := self.rerun.start(*commands):
            self.before_run = before
        return is_started

    def editing(self) -> AbstractContextManager[None]:
        return hold_lock(self.folder / STORE_FOLDER, "edits")

    @property
    def _patience_s(self) -> float:
        totals = self._snapshot.last and self._snapshot.last.overview.totals
        is_large = totals and (totals.sentences_kept > LARGE_SENTENCES or totals.inputs > LARGE_INPUTS)
        return 0 if is_large else PATIENCE_S

    def _edits(self) -> object:
        paths = [*sorted(self.folder.glob("*.toml")), *self.folder.glob(LEARNT_FILE)]
        return tuple(file_version(str(path)) for path in paths)

    def _state(self) -> object:
        written = (path for name in (AUDIT_FILE, "export") if (path := self.folder / name).exists())
        return self._edits(), published_key(self.folder), *(file_version(str(path)) for path in written)

    def _fingerprint(self) -> object:
        try:
            return GRAPH.inputs.fingerprint(self.project), GRAPH.settings_key(self.project)
        except (MosscapError, OSError) as error:
            return str(error)

    def _plan(self, state: object) -> Pending:
        try:
            GRAPH.repair(project := self.project)
            return Pending(state, plan(GRAPH, project, GRAPH.scan_inputs(project)))
        except (MosscapError, OSError) as error:
            return Pending(state, [], str(error))


def review_state() -> ReviewState:
    return current_app.config["STATE"]


def snapshot() -> ResultSnapshot:
    """The same one throughout a request."""
    if "snapshot" not in g:
        g.snapshot = review_state().snapshot()
    return g.snapshot


def results() -> duckdb.DuckDBPyConnection:
    return snapshot().database.cursor()
