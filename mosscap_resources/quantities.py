"""Amounts as they are printed."""

from typing import SupportsFloat


def hours(seconds: SupportsFloat) -> str:
    seconds = float(seconds)
    return f"{seconds / 3600:,.2f} h" + (f" ({seconds / 60:.1f} min)" if seconds < 3600 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
