"""The layout of lexicon.toml, and what makes one valid."""

import difflib
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from mosscap_assets.captioning.lexicon.concepts import CONCEPTS, EFFORTS, ESTIMATES, WHISPER
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS

DRIFTING = ("AROU", "TEMP", "VALN", "TENS")
MAX_PARTS_IN_FLAT_NOTE = 4


def _phrase(text: str) -> str:
    if stray := re.search(r"[^\w\s'’-]|_", text):
        raise ValueError(
            f"{text!r} holds {stray[0]!r}, which could be read as markup; use letters, digits, spaces, "
            "hyphens and apostrophes"
        )
    if not re.search(r"\w", text):
        raise ValueError("a phrase is empty")
    return " ".join(text.split())


def _flat_note(text: str) -> str:
    parts = text.split(",")
    if len(parts) > MAX_PARTS_IN_FLAT_NOTE:
        raise ValueError(f"{text!r} has more than {MAX_PARTS_IN_FLAT_NOTE} parts")
    return ", ".join(map(_phrase, parts))


def _filled(phrases: list[str]) -> list[str]:
    if not phrases:
        raise ValueError("the list is empty; it needs at least one phrase")
    return phrases


Phrase = Annotated[str, AfterValidator(_phrase)]
Synonyms = Annotated[list[Phrase], AfterValidator(_filled)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Intensity(_Table):
    somewhat: Phrase
    notably: Phrase
    very: Phrase
    extremely: Phrase
    slightly: Synonyms | None = None
    """Without it, the keywords style has the adverbs of the sentences style."""
    much: Phrase = "much"
    far: Phrase = "far"
    deeply: Phrase
    genuinely: Phrase


class Notes(_Table):
    whisper: Synonyms
    shout: Synonyms | None = None
    flat: Annotated[list[Annotated[str, AfterValidator(_flat_note)]], AfterValidator(_filled)]
    measured: Synonyms
    performed: Synonyms


class Flaws(_Table):
    music: Synonyms
    narrowband: Synonyms


class Directions(_Table):
    low: Synonyms | None = None
    high: Synonyms | None = None

    def signed(self) -> Iterator[tuple[str, list[str]]]:
        return ((sign, phrases) for sign, phrases in (("-", self.low), ("+", self.high)) if phrases)


class Bands(Directions):
    middle: Synonyms | None = None


class Grades(_Table):
    mild: Synonyms
    plain: Synonyms
    strong: Synonyms


class Style(_Table):
    """A class of the user's own. As a bare list it has only `plain`, and takes no adverb."""

    plain: Synonyms
    mild: Synonyms | None = None
    strong: Synonyms | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_a_list(cls, given: object) -> object:
        return given if isinstance(given, dict) else {"plain": [given] if isinstance(given, str) else given}


class BurstPhrases(_Table):
    notes: Synonyms
    keywords: Synonyms
    emotions: list[str] = []


class Nouns(_Table):
    female: Phrase
    male: Phrase
    unknown: Phrase


class SpeakerNouns(_Table):
    adult: Nouns
    child: Nouns
    narrator: Nouns
    young: Phrase
    mature: Phrase
    old: Phrase


class LexiconFile(_Table):
    intensity: Intensity
    notes: Notes
    flaws: Flaws
    genuineness: Directions
    speaker: SpeakerNouns
    drift: dict[str, Directions] = {}
    measures: dict[str, Directions]
    voice: dict[str, Bands]
    manner: dict[str, Synonyms] = {WHISPER: ["whispers"]}
    dimensions: dict[str, Directions] = {}
    emotions: dict[str, Grades] = {}
    styles: dict[Phrase, Style] = {}
    bursts: dict[str, BurstPhrases] = {}


def validated(tables: dict[str, Any], path: Path) -> LexiconFile:
    try:
        words = LexiconFile.model_validate(tables)
    except ValidationError as error:
        problems = [
            f"{'.'.join(part for part in e['loc'] if isinstance(part, str))}: "
            + ("unknown key" if e["type"] == "extra_forbidden" else e["msg"].removeprefix("Value error, "))
            for e in error.errors()
        ]
    else:
        problems = [*_unknown_names(words), *_misused_phrases(words)]
    if problems:
        raise MosscapError("\n".join(f"{path}: {problem}" for problem in problems))
    return words


def _unknown_names(words: LexiconFile) -> Iterator[str]:
    tables: list[tuple[str, Collection[str], Collection[str]]] = [
        ("dimensions", words.dimensions, DIMENSIONS),
        ("emotions", words.emotions, EMOTIONS),
        ("measures", words.measures, MEASURES),
        ("voice", words.voice, ("pitch", "pace")),
        ("manner", words.manner, (*EFFORTS, *(code for code in DIMENSIONS if code.startswith("S_")))),
        ("drift", words.drift, DRIFTING),
        *((f"bursts.{name}.emotions", burst.emotions, EMOTIONS) for name, burst in words.bursts.items()),
    ]
    for table, names, known in tables:
        for name in names:
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"accepted: {', '.join(known)}"
                own = " (a class of your own goes under [styles])" * (table == "emotions")
                yield f"{table}: unknown name {name!r}{own}; {hint}"
    taken = {name.casefold() for name in (*CONCEPTS, *Notes.model_fields, "neutral")}
    yield from (f"styles: the name {name!r} is taken" for name in words.styles if name.casefold() in taken)


def _misused_phrases(words: LexiconFile) -> Iterator[str]:
    ladder = words.intensity.model_dump(exclude={"slightly", "much", "far"}).values()
    adverbs = tuple(f"{adverb.casefold()} " for adverb in (*ladder, *(words.intensity.slightly or ())))
    owners: dict[str, str] = {}
    for place, phrases in _synonym_lists(words):
        for phrase in phrases:
            owner = owners.setdefault(phrase.casefold(), place)
            if _concept_at(owner) != _concept_at(place):
                yield f"{phrase!r} stands for two concepts: {owner} and {place}"
            # It would be doubled, and "very sad" as a mild word would get past the gate.
            if place.startswith(
                ("dimensions", "emotions", "measures", "voice.pitch")
            ) and f"{phrase.casefold()} ".startswith(adverbs):
                yield f"{place}: {phrase!r} starts with an intensity adverb, which mosscap adds itself"


def _concept_at(place: str) -> str:
    """A measure, the speaker's band of it and the dimension that estimates it all mean the same."""
    table, name, *rest = place.split(".")
    if table in ("measures", "voice") and name in ESTIMATES:
        return ".".join(["dimensions", ESTIMATES[name], *rest])
    return place


def _synonym_lists(words: LexiconFile) -> Iterator[tuple[str, list[str]]]:
    tables: dict[str, _Table] = {"notes": words.notes, "genuineness": words.genuineness}
    for table in ("drift", "measures", "voice", "dimensions", "emotions", "styles"):
        tables |= {f"{table}.{name}": entry for name, entry in getattr(words, table).items()}
    for place, entry in tables.items():
        yield from ((f"{place}.{key}", phrases) for key, phrases in entry if phrases)
    yield from ((f"bursts.{name}.notes", burst.notes) for name, burst in words.bursts.items())
