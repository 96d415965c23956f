"""Lexicons of earlier releases: recognising them, completing them, and carrying their edits over."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import tomlkit

from mosscap_resources.system.files import read_text

RELEASED = sorted(Path(__file__).with_name("lexicons").glob("*.toml"))
"""The default lexicon of each earlier release, oldest first."""
ADDED_TABLES = ("measures", "voice", "flaws")
"""Release 0.1 had none of these."""
REPLACED_DIMENSIONS = {"pace": "TEMP", "pitch": "REGS", "range": "RANG"}
"""The dimension that each measure took over from."""

Place = tuple[str, ...]
"""The keys that lead to a list of phrases."""


@cache
def _released_texts() -> list[str]:
    first, *later = map(read_text, RELEASED)
    return [first, first + missing_tables(tomllib.loads(first), later[0]), *later]


def is_unedited(text: str) -> bool:
    """Whether an earlier release wrote all of it. An editor may have changed its line ends."""
    return text.split() in (released.split() for released in _released_texts())


def is_earlier(tables: dict[str, Any]) -> bool:
    """Whether it began as the default of an earlier release, which had neither of these entries."""
    return "slightly" not in tables.get("intensity", {}) and "shout" not in tables.get("notes", {})


def with_edits(text: str, default_text: str) -> str:
    """The default lexicon with the words that `text` added, and without those that it removed."""
    own = dict(
        _phrase_lists(tomllib.loads(text + missing_tables(tomllib.loads(text), _released_texts()[-1])))
    )
    releases = [dict(_phrase_lists(tomllib.loads(each))) for each in _released_texts()[1:]]
    merged = dict(_phrase_lists(tomllib.loads(default_text)))
    default, claimed = dict(merged), dict[str, Place]()
    for place in sorted(own.keys() | releases[-1].keys()):
        phrases, earlier = own.get(place, []), [each.get(place, []) for each in releases]
        if phrases in earlier:
            continue
        old = {phrase for each in earlier for phrase in each}
        kept = phrases
        if place in default and old.intersection(phrases):
            removed, added = set(earlier[-1]) - set(phrases), [p for p in phrases if p not in old]
            kept = [
                p
                for p in dict.fromkeys([*(p for p in phrases[:1] if p in added), *default[place], *added])
                if p not in removed
            ]
        merged[place] = kept or phrases
        if _holds_phrases(place):
            claimed |= {phrase.casefold(): _concept(place) for phrase in merged[place] if phrase in phrases}
    if merged["intensity", "somewhat"] != default["intensity", "somewhat"]:
        merged["intensity", "slightly"] = merged["intensity", "somewhat"]
    for place in filter(_holds_phrases, merged):
        # A phrase stands for one concept, and the user's meaning wins.
        free = (
            [p for p in each if claimed.get(p.casefold(), _concept(place)) == _concept(place)]
            for each in (merged[place], own.get(place, []))
        )
        merged[place] = next(filter(None, free), [])
    document = tomlkit.parse(default_text)
    for place, phrases in merged.items():
        if phrases != default.get(place):
            _put(
                document,
                place,
                phrases,
                is_list=place[0] not in ("intensity", "speaker") or place[1] == "slightly",
            )
    return tomlkit.dumps(document) + _own_comments(text)


def _put(table: Any, place: Place, phrases: list[str], is_list: bool) -> None:
    """No phrases delete the entry, and any entry that is then empty."""
    key, *rest = place
    if not rest:
        table[key] = phrases if is_list else phrases[0]
    else:
        inner = table.setdefault(key, tomlkit.inline_table())
        _put(inner, tuple(rest), phrases, is_list)
    if not table[key] and key not in ("genuineness", *ADDED_TABLES):
        del table[key]


def _own_comments(text: str) -> str:
    ours = {line.partition("#")[2].strip() for each in _released_texts() for line in each.splitlines()}
    comments = [note for line in text.splitlines() if (note := line.partition("#")[2].strip()) not in ours]
    return "".join(f"\n# {line}" for line in ["Your comments:", *comments]) + "\n" if comments else ""


def missing_tables(tables: dict[str, Any], default_text: str) -> str:
    """TOML to append to the lexicon that holds `tables`, which need not be valid. Empty if it lacks none."""
    if not (missing := [name for name in ADDED_TABLES if name not in tables]):
        return ""
    own, default = dict(_phrase_lists(tables)), dict(_phrase_lists(tomllib.loads(default_text)))
    adverbs = {word.casefold() for place, words in own.items() if place[0] == "intensity" for word in words}
    owners = {
        phrase.casefold(): _concept(place)
        for place, phrases in own.items()
        if _holds_phrases(place)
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


def _phrase_lists(value: object, *place: str) -> Iterator[tuple[Place, list[str]]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _phrase_lists(inner, *place, key)
    else:
        yield place, [" ".join(str(each).split()) for each in (value if isinstance(value, list) else [value])]


def _holds_phrases(place: Place) -> bool:
    return place[0] not in ("intensity", "speaker", "flaws") and place[-1] not in ("keywords", "emotions")


def _concept(place: Place) -> Place:
    if place[0] in ("measures", "voice") and len(place) > 1 and place[1] in REPLACED_DIMENSIONS:
        return "dimensions", REPLACED_DIMENSIONS[place[1]], *place[2:]
    return place
