import signal
import threading
import time

import pytest

from mosscap_resources.inference.client import ModelClient, infer, run_locally
from mosscap_resources.system.threads import prefetch, raise_if_cancelled, thread_map
from mosscap_resources.workers.base import run_shards

PATIENCE_S = 30
CLIENT = ModelClient(run_locally, 100, threads=2)


@pytest.mark.parametrize("overlap", ["shards", "within one"])
def test_one_batch_is_prepared_while_the_model_has_another(overlap):
    sent, prepared, results = threading.Event(), threading.Event(), []

    def model(items):
        sent.set()
        return [prepared.wait(PATIENCE_S)]

    def work(first):
        results.append(CLIENT.run(infer(model, [None]))[0] if first else sent.wait(PATIENCE_S))
        prepared.set()

    if overlap == "shards":
        run_shards(work, [True, False], at_once=2)
    else:
        list(thread_map(work, [True, False], threads=2, ahead=1))
    assert results == [True, True]


@pytest.mark.parametrize("through", [prefetch, lambda items: thread_map(int, items, threads=2, ahead=1)])
def test_reading_stays_just_ahead_of_the_work(through):
    made = []
    taken = enumerate(through(made.append(number) or number for number in range(20)))
    found = [(item - number, len(made) - number) for number, item in taken]
    assert len(found) == 20 and all(out_of_order == 0 and lead <= 2 for out_of_order, lead in found)


def test_after_an_error_shards_under_way_finish_and_no_more_start():
    failed, finished = threading.Event(), []

    def work(number):
        if number == 1:
            failed.set()
            raise OSError("disk full")
        failed.wait(PATIENCE_S)
        time.sleep(0.2)
        finished.extend(CLIENT.run(infer(list, [number])))

    with pytest.raises(OSError, match="disk full"):
        run_shards(work, range(9), at_once=2)
    assert finished == [0]


def test_ctrl_c_ends_the_model_and_every_other_thread():
    def until_cancelled(_):
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            raise_if_cancelled()
            time.sleep(0.001)
        outlasted.append(True)

    def model(items):
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        until_cancelled(None)

    def work(decodes):
        if decodes:
            list(CLIENT.map(until_cancelled, [None]))
        list(CLIENT.run_batched(lambda number: infer(model, [number]), range(5), float))

    CLIENT.run(infer(list, [None]))  # starts the models' own thread, which stays
    signal.siginterrupt(signal.SIGINT, False)  # as importing Polars does
    before, outlasted = threading.active_count(), []
    with pytest.raises(KeyboardInterrupt):
        run_shards(work, [True, False, False], at_once=2)
    assert threading.active_count() == before and not outlasted
