"""Gives a lexicon from release 0.1 the tables that it lacks. Its own entries stay as they are."""

import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit

ADDED_TABLES = ("measures", "voice", "flaws")
REPLACED_DIMENSIONS = {"pace": "TEMP", "pitch": "REGS", "range": "RANG"}
"""The dimension that each measure took over from."""


def missing_tables(tables: dict[str, Any], default_text: str) -> str:
    """TOML to append to the lexicon that holds `tables`, which need not be valid. Empty if it lacks none."""
    if not (missing := [name for name in ADDED_TABLES if name not in tables]):
        return ""
    own, default = dict(_phrase_lists(tables)), dict(_phrase_lists(tomllib.loads(default_text)))
    adverbs = {word.casefold() for place, words in own.items() if place[0] == "intensity" for word in words}
    owners = {
        phrase.casefold(): _concept(place)
        for place, phrases in own.items()
        if place[0] not in ("intensity", "speaker", "flaws") and place[-1] not in ("keywords", "emotions")
        for phrase in phrases
    }
    document, added = tomlkit.parse(default_text), tomlkit.document()
    for name in missing:
        table = added[name] = document[name]
        for measure, ends in table.items() if name != "flaws" else ():
            for end in list(ends):
                concept, phrases = _concept((name, measure, end)), default[name, measure, end]
                # The user's own words for a replaced dimension carry over to its measure.
                if name == "measures" and concept[0] == "dimensions" and own.get(concept) != default[concept]:
                    phrases = own.get(concept, [])
                free = [
                    phrase
                    for phrase in phrases
                    if owners.get(phrase.casefold(), concept) == concept
                    and phrase.partition(" ")[0] not in adverbs
                ]
                if free:
                    ends[end] = free
                else:
                    del ends[end]
    return "\n" + tomlkit.dumps(added).strip() + "\n"


def _phrase_lists(value: object, *place: str) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _phrase_lists(inner, *place, key)
    else:
        yield place, [" ".join(str(each).split()) for each in (value if isinstance(value, list) else [value])]


def _concept(place: tuple[str, ...]) -> tuple[str, ...]:
    if place[0] in ("measures", "voice") and len(place) > 1 and place[1] in REPLACED_DIMENSIONS:
        return "dimensions", REPLACED_DIMENSIONS[place[1]], *place[2:]
    return place
