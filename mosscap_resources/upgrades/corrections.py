"""Reads corrections.toml as release 0.1 left it."""

import re

# It was left behind when the last correction was undone, and TOML allows no table after it.
_EMPTY_LIST = re.compile(r"^correction = \[\]$", re.MULTILINE)


def upgrade_corrections(text: str) -> str:
    return _EMPTY_LIST.sub("", text)
