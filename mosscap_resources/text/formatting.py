"""Formats amounts and users' text for display."""

import re
from collections.abc import Iterable, Sequence
from typing import SupportsFloat

_MARKS = re.compile(r"""[#$&*<>@\[\\\]^`{|}~]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?! )""", re.IGNORECASE)


def format_hours(seconds: SupportsFloat) -> str:
    seconds = float(seconds)
    return f"{seconds / 3600:,.2f} h" + (f" ({seconds / 60:.1f} min)" if seconds < 3600 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def escape_markdown(words: str) -> str:
    """One line that shows as typed in a table's cell or within a sentence: no markup, HTML or link."""
    line = " ".join("".join(char if char.isprintable() else " " for char in words).split())
    return _MARKS.sub(lambda mark: f"&#{ord(mark[0])};", line)


def markdown_table(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells must be escaped already."""
    return "\n".join(f"| {' | '.join(line)} |" for line in (columns, ["---"] * len(columns), *rows))


def with_article(phrase: str) -> str:
    return f"{'an' if re.match(r'(?i)[aio]|e(?!u)|u(?!ni|s[eu])|8|1[18]-', phrase) else 'a'} {phrase}"
