import random
import threading
import time

import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import batching
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import ModelClient, gather, infer, run_locally
from mosscap_resources.system.threads import thread_map
from mosscap_resources.workers.base import run_shards


def times(numbers, factor):
    return [number * factor for number in numbers]


def inverse(numbers):
    return [1 / number for number in numbers]


def noting(batches, threads=3):
    def send(request):
        batches.append((request.items, *request.options))
        return run_locally(request)

    return ModelClient(send, 100, threads)


def run_all(client, start, items):
    return list(client.run_batched(start, items, lambda _: 1))


@pytest.mark.parametrize("threads", [1, 4])
def test_batches_do_not_depend_on_timing(threads):
    def job(number):
        time.sleep(random.random() / 100)
        if not number:
            return []
        doubled = yield from infer(times, [number, -number], 2)
        return (yield from infer(times, doubled, 10 if number % 2 else 100))

    batches = []
    assert run_all(noting(batches, threads), job, range(4)) == [[], [20, -20], [400, -400], [60, -60]]
    assert batches == [([1, -1, 2, -2, 3, -3], 2), ([2, -2, 6, -6], 10), ([4, -4], 100)]


def test_models_run_on_one_thread_whichever_sends_the_request():
    def where(items):
        return [threading.current_thread()]

    client = noting([])
    assert len({*thread_map(lambda _: client.run(infer(where, [None]))[0], range(8), 4)}) == 1


def test_jobs_within_jobs_share_one_batch_and_start_no_thread_of_their_own():
    before, seen = threading.active_count(), []

    def inner(number):
        seen.append(threading.active_count())
        return (yield from infer(times, [number], 2))[0]

    batches = []
    results = run_all(noting(batches), lambda first: gather(map(inner, range(first, first + 50))), [0, 50])
    assert results == [list(range(0, 100, 2)), list(range(100, 200, 2))]
    assert batches == [(list(range(100)), 2)]
    assert max(seen) <= before + 3


def test_no_more_threads_work_than_the_client_has_cores():
    working, seen, client = set(), [], noting([], threads=2)

    def job(number):
        for _ in range(2):
            working.add(number)
            time.sleep(0.002)
            seen.append(len(working))
            working.remove(number)
            yield from infer(times, [number], 1)

    run_shards(lambda first: run_all(client, job, range(first, first + 9)), [0, 10, 20], at_once=3)
    assert max(seen) == 2


def test_an_item_that_breaks_the_model_fails_alone():
    def job(number):
        try:
            return (yield from infer(inverse, [number]))[0]
        except ZeroDivisionError:
            return None

    assert run_all(noting([]), job, [1, 0, 2]) == [1, None, 0.5]


def test_a_broken_model_is_not_tried_again_for_each_job_and_all_are_closed():
    closed = []

    def broken(items):
        raise MosscapError("no weights")

    def job(number):
        try:
            yield from infer(broken, [number])
        finally:
            closed.append(number)

    batches = []
    with pytest.raises(MosscapError, match="no weights"):
        run_all(noting(batches), job, range(3))
    assert batches == [([0, 1, 2],)] and closed == [0, 1, 2]


def test_batches_are_bounded_by_seconds_and_by_count(monkeypatch):
    monkeypatch.setattr(batching, "MAX_BATCH_ITEMS", 3)
    assert list(in_batches([4, 6, 11, 1, 1, 1, 1], float, 10)) == [[4, 6], [11], [1, 1, 1], [1]]
