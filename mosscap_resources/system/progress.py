"""Progress of long work: one live line on a terminal, a line now and then in logs."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from tqdm import tqdm

TICK_S = 0.25
FIRST_LOG_S, LOG_INTERVAL_S = 1, 30
BAR = "{desc}: {percentage:3.0f}% |{bar:20}| {n:,.0f}/{total:,.0f} {unit}, {elapsed}"
ERASE_LINE = "\x1b[K"

Log = Callable[[str], None]


@dataclass
class Progress:
    label: str
    total: float
    unit: str
    n: float = 0
    started: float = field(default_factory=time.monotonic)
    log_at_s: float = FIRST_LOG_S

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self.started

    def update(self, amount: float) -> None:
        self.n += amount

    def __str__(self) -> str:
        if not self.total:
            return f"{self.label}: {tqdm.format_interval(self.elapsed_s)}"
        done = min(self.n, self.total)  # sums of seconds round, and retried work counts twice
        layout = BAR + (", {remaining} left" if 0 < done < self.total else "")
        return tqdm.format_meter(
            done, self.total, self.elapsed_s, prefix=self.label, unit=self.unit, bar_format=layout
        )


@dataclass
class _Display:
    """Shows the innermost work from a thread of its own, so the clock runs while a model loads."""

    terminal: int | None = None
    logs: list[Log] = field(default_factory=list)
    bars: list[Progress] = field(default_factory=list)

    def tick(self) -> None:
        for bar in self.bars[-1:]:
            if self.terminal and bar.label:
                with suppress(OSError):  # the terminal has gone
                    width = os.get_terminal_size(self.terminal).columns or 80
                    self.draw(str(bar)[: width - 1], "\r")
            if bar.total and (elapsed_s := bar.elapsed_s) >= bar.log_at_s:
                bar.log_at_s = elapsed_s + min(2 * elapsed_s, LOG_INTERVAL_S)
                for log in self.logs:
                    log(str(bar))

    def draw(self, text: str, end: str) -> None:
        if self.terminal:
            with suppress(OSError):
                os.write(self.terminal, f"{ERASE_LINE}{text}{end}".encode(errors="replace"))

    def say(self, text: str) -> None:
        self.draw(text, "\n")
        for log in self.logs:
            log(text)


_DISPLAY: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def progress_bar(label: str, total: float = 0, unit: str = "") -> Iterator[Progress]:
    """With no total, it shows the time on a terminal only. With no label, it leaves the line to others."""
    bar = Progress(label, total, unit)
    with _displaying(on_stderr=True) as display:
        display.bars.append(bar)
        try:
            yield bar
        finally:
            display.bars.pop()
        if bar.log_at_s > FIRST_LOG_S:
            display.say(str(bar))


@contextmanager
def also_logging(log: Log) -> Iterator[None]:
    """Progress goes to `log`, and to stderr only if it did already."""
    with _displaying(on_stderr=False) as display:
        display.logs.append(log)
        try:
            yield
        finally:
            display.logs.pop()


def print_message(text: str) -> None:
    """A message that stays above the live line."""
    display = _DISPLAY.get()
    (display.say if display else _print)(text)


def _print(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def _displaying(*, on_stderr: bool) -> Iterator[_Display]:
    if display := _DISPLAY.get():
        yield display
        return
    display, finished = _Display(), threading.Event()

    def keep_ticking() -> None:
        while not finished.wait(TICK_S):
            display.tick()

    with ExitStack() as cleanup:
        if on_stderr and sys.stderr.isatty():
            # A copy, because Dagster points stderr at its own log file while an asset runs.
            display.terminal = os.dup(sys.stderr.fileno())
            cleanup.callback(os.close, display.terminal)
            cleanup.callback(display.draw, "", "\r")
        elif on_stderr:
            display.logs.append(_print)
        cleanup.callback(_DISPLAY.reset, _DISPLAY.set(display))
        ticker = threading.Thread(target=keep_ticking, daemon=True)
        ticker.start()
        cleanup.callback(ticker.join)
        cleanup.callback(finished.set)
        yield display
