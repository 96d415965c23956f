"""Gives a lexicon from an earlier release the tables that it lacks. What is in it stays as it is."""

import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from mosscap_assets.captioning.concepts import ESTIMATES
from mosscap_assets.captioning.lexicon_file import clusters, concept_at, validated
from mosscap_resources.files import read_text, read_toml

ADDED_TABLES = ("measures", "voice", "flaws")


def missing_tables(tables: dict[str, Any], path: Path, default: Path) -> str:
    """TOML to append to the lexicon that holds `tables`; empty if it lacks none."""
    if not (missing := [name for name in ADDED_TABLES if name not in tables]):
        return ""
    shipped_tables = read_toml(default)
    own = validated({"measures": {}, "voice": {}, "flaws": shipped_tables["flaws"]} | tables, path)
    owners = {phrase.casefold(): concept_at(place) for place, phrases in clusters(own) for phrase in phrases}
    adverbs = {adverb.casefold() for adverb in own.intensity.model_dump().values()}
    shipped, added = tomlkit.parse(read_text(default)), tomlkit.document()
    shipped_dimensions = shipped_tables["dimensions"]
    for name in missing:
        table = added[name] = shipped[name]
        for measure, ends in table.items() if name != "flaws" else ():
            for end, phrases in list(ends.items()):
                concept = concept_at(f"{name}.{measure}.{end}")
                # A measure takes over from its estimate, so the user's words for that carry over.
                if name == "measures" and (code := ESTIMATES.get(measure)):
                    theirs = tables.get("dimensions", {}).get(code, {}).get(end, [])
                    phrases = phrases if theirs == shipped_dimensions[code][end] else theirs
                free = [
                    str(phrase)
                    for phrase in phrases
                    if owners.get(phrase.casefold(), concept) == concept and phrase.split()[0] not in adverbs
                ]
                if free:
                    ends[end] = free
                else:
                    del ends[end]
    return "\n" + tomlkit.dumps(added).strip() + "\n"


def with_missing_tables(path: Path, default: Path) -> dict[str, Any]:
    tables = read_toml(path)
    return tables | tomllib.loads(missing_tables(tables, path, default))
