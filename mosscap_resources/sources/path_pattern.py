"""Takes labels from the names of folders and files."""

import os

import regex

from mosscap_resources.sources.formats.columns import field_of
from mosscap_resources.sources.formats.fields import DIRECTION_FIELDS, LABEL_FIELDS

SETTING = "inputs.pattern"
FIELDS = (*LABEL_FIELDS, *DIRECTION_FIELDS)
_PLACEHOLDER = regex.compile(r"(\{\w*\}|\*)")

_SPAN = regex.compile(r"#(t=[\d.,]+&?)?(channel=\d+)?$")
_IN_ARCHIVE = regex.compile(r"(\.(?:tar|gz|tgz|parquet))#", regex.IGNORECASE)


class PathPattern:
    """A template such as `{speaker}_{emotion}_*`, or a regular expression with named groups."""

    def __init__(self, pattern: str) -> None:
        """Raises ValueError."""
        try:
            self._regex = regex.compile(pattern if "(?" in pattern else _as_regex(pattern), regex.IGNORECASE)
        except regex.error as error:
            raise ValueError(f"it is not a regular expression: {error}") from error
        self._fields = {group: field_of(group) or "" for group in self._regex.groupindex}
        unknown = [group for group, field in self._fields.items() if field not in FIELDS]
        if unknown or not self._fields:
            cause = f"{unknown[0]!r} is not a label" if unknown else "it names no label"
            raise ValueError(f"{cause}. Use {', '.join(FIELDS)}")

    def fields(self, source: str) -> dict[str, str] | None:
        """The file's name is tried first, then with one more folder each time. An archive is a folder."""
        start = len(path := _IN_ARCHIVE.sub(r"\1/", _SPAN.sub("", source.replace(os.sep, "/"))))
        while start > 0:
            start = path.rfind("/", 0, start)
            if match := self._regex.search(path[start + 1 :]):
                return {self._fields[group]: text for group, text in match.groupdict().items() if text}
        return None


def _as_regex(template: str) -> str:
    """A template spells out whole names, though it may leave out the extension."""
    parts = _PLACEHOLDER.split(template.replace("\\", "/").lstrip("/"))
    parts[::2] = map(regex.escape, parts[::2])
    parts[1::2] = (f"(?P<{part[1:-1]}>[^/]+?)" if part[1:-1] else "[^/]*?" for part in parts[1::2])
    return "^" + "".join(parts) + (r"[^/]+$" if template.endswith("/") else r"(?:\.\w+)?$")
