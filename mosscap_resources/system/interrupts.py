"""Ctrl-C and `kill` around code that installs signal handlers of its own."""

import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STOPS = (signal.SIGINT, signal.SIGTERM)


def interrupt_waits() -> None:
    """Importing Polars makes a wait for a lock go on after SIGINT, so that Ctrl-C would only act later."""
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Raises KeyboardInterrupt at the end if either came meanwhile, and the block went on regardless.

    The handlers are put back too. Dagster leaves SIGTERM with SIGINT's, which a background job ignores.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    with reader, writer:
        reader.setblocking(False)
        writer.setblocking(False)
        previous = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        handlers = {stop: signal.signal(stop, signal.default_int_handler) for stop in _STOPS}
        try:
            yield
        finally:
            for stop, handler in handlers.items():
                signal.signal(stop, handler)
            signal.set_wakeup_fd(previous)
        with suppress(BlockingIOError):
            if set(_STOPS) & set(reader.recv(4096)):
                raise KeyboardInterrupt
