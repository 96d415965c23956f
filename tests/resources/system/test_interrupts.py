import signal

import pytest

from mosscap_resources.system.interrupts import keeping_interrupts


def test_an_interrupt_that_another_handler_swallowed_is_raised_at_the_end():
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with keeping_interrupts():
            pass
        with pytest.raises(KeyboardInterrupt), keeping_interrupts():
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, previous)
