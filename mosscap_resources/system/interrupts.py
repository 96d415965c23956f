"""Ctrl-C around code that installs a signal handler of its own."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Raises KeyboardInterrupt at the end if SIGINT came meanwhile, and the block went on regardless."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    with reader, writer:
        reader.setblocking(False)
        writer.setblocking(False)
        previous = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
        with suppress(BlockingIOError):
            if signal.SIGINT in reader.recv(4096):
                raise KeyboardInterrupt
