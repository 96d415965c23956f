"""LAION's GENERAL/SCRIPT notation (humaneness-general-script-v2): its writer and its parser.

GENERAL: A woman, warm and low-pitched.
SCRIPT:
(slow, downcast) [1.84 seconds duration] I left the light on.
[0.80 seconds pause]
(sigh, 0.48 seconds)

A burst on a line of its own takes time. One among the words is part of their duration.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mosscap_assets.captioning.markup import has_words
from mosscap_assets.training_prompts.notation.inline import GrammarError

SHORTEST_PAUSE_CS = 20

Interval = tuple[float, float]
"""A start and an end in seconds, as a stored clip holds them."""


@dataclass
class Line:
    """Words or a burst. Times are whole hundredths of a second, so that rounding cannot add up."""

    start_cs: int
    end_cs: int
    words: str = ""
    direction: str | None = None
    burst: str | None = None


def sentence_lines(
    stretches: Iterable[tuple[str, Interval]], direction: str | None, burst: tuple[str, Interval] | None
) -> list[Line]:
    """`stretches` are the sentence's words from pause to pause."""
    lines = [Line(*_hundredths(span), words) for words, span in stretches]
    lines[0].direction = direction
    if burst is None:
        return lines
    sound = Line(*_hundredths(burst[1]), burst=burst[0])
    overlapped = (line for line in lines if line.start_cs < sound.end_cs and sound.start_cs < line.end_cs)
    if (host := next(overlapped, None)) is None:
        return sorted([*lines, sound], key=lambda line: line.start_cs)
    # Words have no times of their own, so its place among them is an estimate.
    words = host.words.split()
    elapsed = max(sound.start_cs - host.start_cs, 0) / max(host.end_cs - host.start_cs, 1)
    words.insert(round(elapsed * len(words)), _burst(sound))
    host.words = " ".join(words)
    return lines


def write_script(general: str, lines: Sequence[Line], length_s: float) -> str:
    return "\n".join([f"GENERAL: {general}", "SCRIPT:", *map(_format_line, _end_to_end(lines, length_s))])


def script_lines(instruction: str) -> str:
    return instruction.partition("\nSCRIPT:")[2].strip()


def _hundredths(span: Interval) -> tuple[int, int]:
    return round(span[0] * 100), round(span[1] * 100)


def _end_to_end(lines: Sequence[Line], length_s: float) -> Iterator[Line]:
    """The lines with pauses between them, and each shorter gap counted to the words beside it."""
    length_cs, before = round(length_s * 100), Line(0, 0)
    for line in (*lines, Line(length_cs, length_cs)):
        line.start_cs, line.end_cs = max(line.start_cs, before.end_cs), min(line.end_cs, length_cs)
        if line.start_cs - before.end_cs < SHORTEST_PAUSE_CS:
            if before.words:
                before.end_cs = line.start_cs
            elif line.words:
                line.start_cs = before.end_cs
        if before.words or before.burst:
            yield before
        if before.end_cs < line.start_cs:
            yield Line(before.end_cs, line.start_cs)
        before = line


def _format_line(line: Line) -> str:
    if line.burst:
        return _burst(line)
    if not line.words:
        return f"[{_seconds(line)} pause]"
    spoken = f"[{_seconds(line)} duration] {line.words}"
    return f"({line.direction}) {spoken}" if line.direction else spoken


def _burst(line: Line) -> str:
    return f"({line.burst}, {_seconds(line)})"


def _seconds(line: Line) -> str:
    return f"{(line.end_cs - line.start_cs) / 100:.2f} seconds"


class ParsedScript(NamedTuple):
    words: str
    length_s: float


_BLOCKS = re.compile(r"GENERAL: *\S[^\n]*\nSCRIPT: *\n(.+)", re.DOTALL)
_NUMBER = r"([0-9]{1,6}(?:\.[0-9]+)?) seconds"
_BURST = re.compile(rf"\([^()\[\]]+, {_NUMBER}\)")
_PAUSE = re.compile(rf"\[{_NUMBER} pause\]")
_SPEECH = re.compile(rf"(?:\([^()\[\]]+\) *)?\[{_NUMBER} duration\](.*)")


def is_script(instruction: str) -> bool:
    """mosscap's other instructions are one line, even where a persona starts with "GENERAL:"."""
    return "\n" in instruction and re.search("^(GENERAL|SCRIPT):", instruction, re.MULTILINE) is not None


def parse_script(instruction: str) -> ParsedScript:
    """Raises GrammarError."""
    if not (blocks := _BLOCKS.fullmatch(instruction.strip())):
        raise GrammarError("it needs a GENERAL: line, a SCRIPT: line, and then the script")
    spoken, length_s = [], 0.0
    for line in filter(None, map(str.strip, blocks[1].split("\n"))):
        if speech := _SPEECH.fullmatch(line):
            spoken.append(_BURST.sub(" ", speech[2]))
            if not has_words(spoken[-1]) or re.search(r"[()\[\]]", spoken[-1]):
                raise GrammarError(f"only words and timed bursts may follow the duration in {line[:60]!r}")
        if not (timed := speech or _PAUSE.fullmatch(line) or _BURST.fullmatch(line)):
            raise GrammarError(f"{line[:60]!r} is not words after their duration, a pause or a timed burst")
        if not float(timed[1]):
            raise GrammarError(f"{line[:60]!r} takes no time")
        length_s += float(timed[1])
    return ParsedScript(" ".join(" ".join(spoken).split()), length_s)
