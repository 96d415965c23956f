"""Changes one entry of corrections.toml, and leaves every other line where the user put it."""

import re
import tomllib
from pathlib import Path

import tomlkit

from mosscap_assets.corrections.entries import TABLES, CorrectionEntry, corrections_text
from mosscap_resources.system.files import write_text

HEADER = """\
# Corrections: a [[correction]] for a sentence, a [[speaker]] for a voice. `mosscap review` writes them,
# and you may edit them. A correction applies while the words of `was` are heard in the span of its id.
"""
# A TOML library files the comments above a table under the table before it, so entries are cut as text.
_OPENING = re.compile(r"^(?:[ \t]*#.*\n)*(?=[ \t]*\[\[)", re.MULTILINE)
_LOOSE_END = re.compile(r"\n(?:[ \t]*\n(?:[ \t]*(?:#.*)?\n)*)?\Z")


def save_entry(path: Path, entry: CorrectionEntry) -> None:
    """Add it, change it in place or, if it says nothing, remove it with its own comments."""
    table = next(name for name, kind in TABLES.items() if isinstance(entry, kind))
    values = entry.model_dump(exclude_defaults=True)
    says_something = bool(values.keys() - {"sentence_id", "was"})
    pieces = _pieces(corrections_text(path) if path.exists() else HEADER)
    for position, (piece, parsed) in enumerate(pieces):
        stored = [type(entry)(**each) for each in parsed.get(table, [])]
        if [(each.sentence_id, each.was) for each in stored] == [(entry.sentence_id, entry.was)]:
            end = _LOOSE_END.search(piece).start() + 1  # type: ignore[union-attr]
            own, loose = piece[:end], piece[end:]
            pieces[position] = (_changed(own, table, values) + loose if says_something else loose[1:]), {}
            break
    else:
        gap = "" if "".join(piece for piece, _ in pieces).endswith("\n\n") else "\n"
        pieces.append((gap + tomlkit.dumps({table: [values]}) if says_something else "", {}))
    write_text(path, "".join(piece for piece, _ in pieces))


def _pieces(text: str) -> list[tuple[str, dict]]:
    """What stands before the first entry, then each entry from the comments right above it, each parsed."""
    text = _as_tables(text if text.endswith("\n") or not text else text + "\n")
    pieces: list[tuple[str, dict]] = []
    start = 0
    for stop in (*(opening.start() for opening in _OPENING.finditer(text)), len(text)):
        try:
            parsed = tomllib.loads(text[start:stop])
        except tomllib.TOMLDecodeError:  # the cut fell inside a string of several lines
            continue
        # An opening is also found right after its comments, which must not part it from them.
        if parsed or not pieces:
            pieces.append((text[start:stop], parsed))
            start = stop
    return [*pieces, (text[start:], {})]


def _as_tables(text: str) -> str:
    """A list of inline tables can take no [[table]] after it."""
    if not re.search(rf"^\s*(?:{'|'.join(TABLES)})\s*=", text, re.MULTILINE):
        return text
    document = tomlkit.parse(text)
    inline = [name for name in TABLES if isinstance(document.get(name), tomlkit.items.Array)]
    moved = {name: entries for name in inline if (entries := document.pop(name).unwrap())}
    return tomlkit.dumps(document) + ("\n" + tomlkit.dumps(moved) if moved else "")


def _changed(piece: str, table: str, values: dict[str, object]) -> str:
    document = tomlkit.parse(piece)
    [stored] = document[table]
    for key in stored.keys() - values.keys():
        del stored[key]
    stored.update({key: value for key, value in values.items() if stored.get(key) != value})
    return tomlkit.dumps(document)
