"""Runs shards in worker processes, which send their requests to the models of this one.

The work around a model is partly Python, so threads alone cannot keep a GPU busy. And a decoder that
crashes takes only its worker with it.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

import cloudpickle
import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient, Request
from mosscap_resources.system.memory import trim_heap
from mosscap_resources.system.threads import Result
from mosscap_resources.workers.base import MAX_CRASHES_IN_A_ROW, Advance, Work, run_shards

_IDLE: list["_WorkerProcess"] = []
"""They are kept for the next stage, and end when this process does."""


def run_in_processes(
    work: Work, shards: Sequence[pl.DataFrame], client: ModelClient, advance: Advance, at_once: int
) -> list[pl.DataFrame]:
    """Returns the shards whose worker crashed."""
    busy: set[_WorkerProcess] = set()
    lock, crashed, in_a_row = threading.Lock(), [], 0
    threads = max(client.threads // max(min(at_once, len(shards)), 1), 1)

    def delegate(shard: pl.DataFrame) -> None:
        nonlocal in_a_row
        with lock:
            busy.add(worker := _IDLE.pop() if _IDLE else _WorkerProcess())
        failure = worker.run(work, shard, client, threads, advance)
        with lock:
            busy.remove(worker)
            in_a_row = in_a_row + 1 if isinstance(failure, _Crash) else 0
            if not in_a_row:
                _IDLE.append(worker)
            elif worker.has_started and in_a_row < MAX_CRASHES_IN_A_ROW + at_once:
                crashed.append(shard)
                return
        if failure:
            raise failure

    def kill_busy() -> None:
        with lock:
            for worker in busy:
                worker.process.kill()

    run_shards(delegate, shards, at_once, on_exit=kill_busy)
    return crashed


class _Crash(MosscapError):
    """The worker process is gone."""


class _WorkerProcess:
    def __init__(self) -> None:
        # In a session of its own, so that Ctrl-C reaches this process alone.
        line = [sys.executable, "-P", "-m", __name__]
        self.process = subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.has_started = False
        """Whether it got as far as the work. If not, no recording is to blame for its end."""

    def run(
        self, work: Work, shard: pl.DataFrame, client: ModelClient, threads: int, advance: Advance
    ) -> Exception | None:
        """Answers the worker's requests until its shard is done, and returns what it failed with."""
        to_worker, from_worker = self.process.stdin, self.process.stdout
        assert to_worker and from_worker
        try:
            _send(to_worker, (work, shard, client.batch_s, threads))
            while isinstance(message := pickle.load(from_worker), Request | float):
                self.has_started = True
                if isinstance(message, float):
                    advance(message)
                else:
                    _send(to_worker, _result_or_error(client.send, message))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            return _Crash(
                f"Worker processes keep exiting with status {self.process.wait()}, on any input. If memory "
                "ran out, lower compute.threads. Finished work is kept."
            )
        return message


def _result_or_error(call: Callable[..., Result], *arguments: object) -> Result | Exception:
    try:
        return call(*arguments)
    except Exception as error:
        error.add_note(traceback.format_exc())  # A traceback does not survive pickling.
        return error


def _send(pipe: IO[bytes], message: object) -> None:
    cloudpickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(from_parent: IO[bytes], to_parent: IO[bytes]) -> None:
    writing, requesting = threading.Lock(), threading.Lock()

    def tell(message: object) -> None:
        with writing:
            _send(to_parent, message)

    def send(request: Request) -> list[Any]:
        with requesting:
            tell(request)
            if isinstance(response := pickle.load(from_parent), Exception):
                raise response
            return response

    while True:
        work, shard, batch_s, threads = pickle.load(from_parent)
        tell(0.0)
        client = ModelClient(send, batch_s, threads)
        tell(_result_or_error(work, shard, client, lambda done: tell(float(done))))
        trim_heap()


if __name__ == "__main__":
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not reach the pipe.
    with suppress(EOFError, BrokenPipeError):
        _serve(sys.stdin.buffer, pipe)
