"""Shards in processes of their own, which ask the models of this one.

Feeding is partly Python, so threads alone cannot keep enough cores at it for a GPU.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

import cloudpickle
import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import Models, Request, ask, feed
from mosscap_resources.workers.base import Advance, Work

_IDLE: list["subprocess.Popen[bytes]"] = []
"""They are kept for the next stage, and end when this process does."""


def feed_from_processes(work: Work, shards: Sequence[pl.DataFrame], advance: Advance, models: Models) -> None:
    busy: set[subprocess.Popen[bytes]] = set()
    hiring = threading.Lock()

    def delegate(shard: pl.DataFrame) -> None:
        with hiring:
            busy.add(feeder := _IDLE.pop() if _IDLE else _start())
        failure = _attend(feeder, (work, shard, models.batch_s), advance)
        with hiring:
            busy.remove(feeder)
            _IDLE.append(feeder)
        if failure:
            raise failure

    def dismiss() -> None:
        with hiring:
            for feeder in busy:
                feeder.kill()

    feed(delegate, shards, models, models.feeders, at_the_end=dismiss)


def _start() -> "subprocess.Popen[bytes]":
    # In a session of its own, so that Ctrl-C is for this process to act on.
    line = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)


def _attend(feeder: "subprocess.Popen[bytes]", order: object, advance: Advance) -> Exception | None:
    """Serves the feeder until its shard is done, and returns what it failed with."""
    assert feeder.stdin and feeder.stdout
    try:
        _send(feeder.stdin, order)
        while isinstance(message := pickle.load(feeder.stdout), Request | float):
            if isinstance(message, float):
                advance(message)
            else:
                _send(feeder.stdin, _answer_or_error(message))
    except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
        raise MosscapError(
            f"A worker process ended with status {feeder.wait()}. If memory ran out, lower compute.threads. "
            "Finished work is kept."
        ) from error
    return message


def _answer_or_error(request: Request) -> list[Any] | Exception:
    try:
        return ask(request.model, request.items, *request.options)
    except Exception as error:
        return error


def _send(pipe: IO[bytes], message: object) -> None:
    cloudpickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(orders: IO[bytes], replies: IO[bytes]) -> None:
    sending = threading.Lock()

    def tell(message: object) -> None:
        with sending:
            _send(replies, message)

    def answer(request: Request) -> list[Any]:
        tell(request)
        if isinstance(reply := pickle.load(orders), Exception):
            raise reply
        return reply

    def work_on(work: Work, shard: pl.DataFrame, batch_s: float) -> None:
        models = Models(answer, batch_s, feeders=1)
        feed(lambda shard: work(shard, lambda done: tell(float(done))), [shard], models, cores=1)

    while order := pickle.load(orders):
        try:
            work_on(*order)
        except Exception as error:
            error.add_note(traceback.format_exc())
            tell(error)
        else:
            tell(None)


if __name__ == "__main__":
    to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's chatter must not reach the pipe
    with suppress(EOFError, BrokenPipeError):
        _serve(sys.stdin.buffer, to_parent)
