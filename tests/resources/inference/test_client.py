import random
import threading
import time

import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import (
    Models,
    Request,
    ahead,
    ask,
    feed,
    overlapped,
    raise_if_stopped,
    together,
)
from mosscap_resources.inference.devices import ComputeSettings

CPU = ComputeSettings(device="cpu", threads=3)
PATIENCE_S = 30


def times(numbers, factor):
    return [number * factor for number in numbers]


def inverse(numbers):
    return [1 / number for number in numbers]


def noting(batches, feeders=2):
    def answer(request):
        batches.append((request.items, *request.options, threading.current_thread()))
        return request.answer()

    return Models(answer, 100, feeders)


@pytest.mark.parametrize("cores", [1, 4])
def test_batches_do_not_depend_on_timing_and_run_on_the_callers_thread(cores):
    def work(number):
        time.sleep(random.random() / 100)
        return ask(times, ask(times, [number, -number], 2), 10 if number % 2 else 100) if number else []

    batches, here = [], threading.current_thread()
    [results] = feed(lambda _: together(work, range(4), CPU), [None], noting(batches), cores)
    assert results == [[], [20, -20], [400, -400], [60, -60]]
    assert batches == [([1, -1, 2, -2, 3, -3], 2, here), ([2, -2, 6, -6], 10, here), ([4, -4], 100, here)]


def test_work_within_work_shares_one_batch():
    def outer(tens):
        return together(lambda ones: ask(times, [tens + ones], 2)[0], [1, 2], CPU)

    batches = []
    assert feed(lambda _: together(outer, [10, 20], CPU), [None], noting(batches), 1) == [
        [[22, 24], [42, 44]]
    ]
    assert [items for items, *_ in batches] == [[11, 12, 21, 22]]


def test_no_more_threads_work_than_there_are_cores():
    working, seen = set(), []

    def work(number):
        for _ in range(2):
            working.add(number)
            time.sleep(0.002)
            seen.append(len(working))
            working.remove(number)
            ask(times, [number], 1)

    feed(lambda first: together(work, range(first, first + 9), CPU), [0, 10, 20], noting([], 3), 2)
    assert max(seen) == 2


@pytest.mark.parametrize("overlap", ["shards", "within one"])
def test_one_piece_is_prepared_while_the_model_has_another(overlap):
    asked, prepared = threading.Event(), threading.Event()

    def model(items):
        asked.set()
        return [prepared.wait(PATIENCE_S)]

    def work(first):
        if first:
            return ask(model, [None])[0]
        try:
            return asked.wait(PATIENCE_S)
        finally:
            prepared.set()

    if overlap == "shards":
        assert feed(work, [True, False], noting([]), 2) == [True, True]
    else:
        assert feed(lambda _: list(overlapped(work, [True, False])), [None], noting([]), 2) == [[True, True]]


@pytest.mark.parametrize("through", [ahead, lambda items: overlapped(int, items)])
def test_reading_stays_just_ahead_of_the_work(through):
    def leads(_):
        made = []
        taken = enumerate(through(made.append(number) or number for number in range(20)))
        return [(item - number, len(made) - number) for number, item in taken]

    [found] = feed(leads, [None], noting([]), 2)
    assert len(found) == 20 and all(out_of_order == 0 and lead <= 2 for out_of_order, lead in found)


def test_an_item_that_breaks_the_model_fails_alone():
    def work(number):
        try:
            return ask(inverse, [number])[0]
        except ZeroDivisionError:
            return None

    assert together(work, [1, 0, 2], CPU) == [1, None, 0.5]


def test_a_broken_model_is_not_tried_again_for_each():
    calls = []

    def broken(items):
        calls.append(items)
        raise MosscapError("no weights")

    with pytest.raises(MosscapError, match="no weights"):
        together(lambda number: ask(broken, [number]), range(3), CPU)
    assert calls == [[0, 1, 2]]


def test_after_an_error_work_under_way_finishes_and_no_more_starts():
    failed, finished = threading.Event(), []

    def work(number):
        if number == 1:
            failed.set()
            raise OSError("disk full")
        failed.wait(PATIENCE_S)
        time.sleep(0.2)
        finished.extend(ask(times, [number], 1))

    with pytest.raises(OSError, match="disk full"):
        feed(work, range(9), noting([]), 2)
    assert finished == [0]


def test_ctrl_c_in_the_model_ends_every_thread():
    def interrupted(items):
        raise KeyboardInterrupt

    def work(decodes):
        while decodes:
            raise_if_stopped()
        together(lambda number: ask(interrupted, [number]), range(5), CPU)

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        feed(work, [True, False, False], Models(Request.answer, 1, 2), 3)
    assert threading.active_count() == before


def test_batches_are_bounded_by_seconds_and_by_count(monkeypatch):
    monkeypatch.setattr("mosscap_resources.inference.batching.MAX_TOGETHER", 3)
    assert list(in_batches([4, 6, 11, 1, 1, 1, 1], float, 10)) == [[4, 6], [11], [1, 1, 1], [1]]
