import signal

import dagster as dg
import pytest

from mosscap_resources.system.interrupts import keeping_interrupts


@pytest.fixture(autouse=True)
def in_the_background():
    """A shell script starts `command &` with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN), signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGINT, before[0])
    signal.signal(signal.SIGTERM, before[1])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_another_handler_swallowed_is_raised_at_the_end(stop):
    with pytest.raises(KeyboardInterrupt), keeping_interrupts():
        signal.signal(stop, lambda *_: None)
        signal.raise_signal(stop)


def test_a_background_job_can_still_be_killed_after_a_dagster_run():
    with keeping_interrupts():
        dg.materialize([dg.asset(name="nothing")(lambda: None)])
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert signal.getsignal(signal.SIGINT) == signal.SIG_IGN
