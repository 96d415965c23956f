"""Users' words in Markdown."""

import re

_MARKS = re.compile(r"""[#$&*<>@\[\\\]^`{|}~]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?! )""", re.IGNORECASE)


def as_text(words: str) -> str:
    """One line that shows as typed in a table's cell or within a sentence: no markup, HTML or link."""
    line = " ".join("".join(char if char.isprintable() else " " for char in words).split())
    return _MARKS.sub(lambda mark: f"&#{ord(mark[0])};", line)
