"""The lexicon, compiled into slots.

A slot is a concept at an intensity, such as `WARM+:4` or `Sadness:3g` (g: with a genuineness note). Stored
clips hold slots instead of words, so that every variant can draw synonyms of its own.
"""

import difflib
import re
import tomllib
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from mosscap_assets.captioning.lexicon.intensity import BARE
from mosscap_assets.captioning.lexicon.schema import Directions, Grades, LexiconFile, validated
from mosscap_assets.captioning.markup import MAX_PHRASES, split_phrases
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import read_text, read_toml, write_text
from mosscap_resources.system.hashing import digest
from mosscap_resources.upgrades.lexicon import missing_tables

LEXICON_FILE = "lexicon.toml"
DEFAULT_LEXICON = Path(__file__).with_name(LEXICON_FILE)
INSTRUCTION_ONLY = ("RCQL", "BKGN", "EXPL")


def slot_for(concept: str, form: int | str = BARE) -> str:
    """`form` is an intensity level, with a "g" after it for the genuineness note."""
    return f"{concept}:{form}"


def concept_of(slot: str) -> str:
    return slot.rpartition(":")[0]


class Lexicon:
    def __init__(self, words: LexiconFile) -> None:
        self.words = words
        self.key = digest(words)
        self.slots: dict[str, tuple[int, tuple[str, ...]]] = {}
        """Each slot's wordings, after a number that keeps concepts from rotating in step."""
        traits = {**words.dimensions, **words.measures, "genuineness": words.genuineness}
        for name, directions in traits.items():
            self._add_trait(name, directions)
        for name, bands in words.voice.items():
            self._add_trait(f"voice.{name}", bands)
            if bands.middle:
                self._add(f"voice.{name}", bands.middle)
        for name, grades in words.emotions.items():
            self._add_emotion(name, grades)
        for name, directions in words.drift.items():
            for sign, phrases in directions.signed():
                self._add(f"drift.{name}{sign}", phrases)
        for name, phrases in words.notes:
            self._add(name, phrases)
        for name, phrases in words.flaws:
            self._add(f"flaws.{name}", phrases)
        for name, burst in words.bursts.items():
            self._add(f"burst.{name}", burst.notes)
        self._bursts_by_label: dict[str, str | None] = {}

    def has(self, concept: str) -> bool:
        return slot_for(concept) in self.slots

    @cached_property
    def phrases(self) -> dict[str, str]:
        """Every phrase that may stand in a caption, with its concept: the choices for a correction."""
        return {
            phrase: concept_of(slot)
            for slot, (_, wordings) in sorted(self.slots.items(), reverse=True)
            if not slot.startswith(("drift.", "burst.", "voice.", "flaws.", *INSTRUCTION_ONLY))
            for phrase in wordings
        }

    def check_override(self, phrases: Sequence[str]) -> None:
        """Raise unless `phrases` may replace a caption."""
        for phrase in phrases:
            if phrase not in self.phrases:
                close = difflib.get_close_matches(phrase, self.phrases, n=1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                raise MosscapError(f"{phrase!r} is not a phrase of the lexicon.{hint}")
        if (count := len(split_phrases(", ".join(phrases)))) > MAX_PHRASES:
            raise MosscapError(f"A caption has at most {MAX_PHRASES} phrases, not {count}.")

    def burst_for_label(self, label: str | None) -> str | None:
        """The slot for a transcript's tag or a classifier's class; None when no keyword fits."""
        if not label:
            return None
        if label not in self._bursts_by_label:
            spaced = _spaced(label)
            # In "Breathy Giggle" the last word names the burst, so the match that ends last wins.
            matches = [
                (spaced.rindex(_spaced(keyword)) + len(keyword), len(keyword), slot_for(f"burst.{name}"))
                for name, burst in self.words.bursts.items()
                for keyword in burst.keywords
                if _spaced(keyword) in spaced
            ]
            self._bursts_by_label[label] = max(matches)[2] if matches else None
        return self._bursts_by_label[label]

    @cached_property
    def burst_for_emotion(self) -> dict[str, str]:
        bursts = sorted(self.words.bursts.items())
        return {emotion: slot_for(f"burst.{name}") for name, burst in bursts for emotion in burst.emotions}

    def _add(self, concept: str, wordings: Iterable[str], form: int | str = BARE) -> None:
        self.slots[slot_for(concept, form)] = (zlib.crc32(concept.encode()) % 1024, tuple(wordings))

    def _add_trait(self, name: str, directions: Directions) -> None:
        adverbs = self.words.intensity
        ladder = (adverbs.somewhat, adverbs.notably, adverbs.very, adverbs.extremely)
        for sign, phrases in directions.signed():
            self._add(name + sign, phrases)
            for level, adverb in enumerate(ladder, 1):
                self._add(name + sign, _after(adverb, phrases), level)

    def _add_emotion(self, name: str, grades: Grades) -> None:
        adverbs = self.words.intensity
        mild, plain, strong = grades.mild, grades.plain, grades.strong
        forms = {
            "0": plain,
            "1": _after(adverbs.somewhat, plain) + mild,
            "2": _after(adverbs.notably, plain) + plain,
            "3": _after(adverbs.very, plain + mild),
            "4": _after(adverbs.extremely, plain) + strong,
            "1g": _after(adverbs.genuinely, mild),
            "2g": _after(adverbs.genuinely, mild),
            "3g": _after(adverbs.genuinely, plain),
            "4g": _after(adverbs.deeply, plain) + _after(adverbs.genuinely, strong),
        }
        for form, wordings in forms.items():
            self._add(name, wordings, form)


def load_lexicon(path: Path = DEFAULT_LEXICON) -> Lexicon:
    tables = read_toml(path)
    defaults = tomllib.loads(missing_tables(tables, read_text(DEFAULT_LEXICON)))
    return Lexicon(validated(tables | defaults, path))


def project_lexicon(project: Path | None) -> Lexicon:
    """The default one until the project has its own."""
    return load_lexicon(path if project and (path := project / LEXICON_FILE).exists() else DEFAULT_LEXICON)


def write_lexicon(project: Path) -> None:
    """Give the project the default lexicon, or give its own the tables that it lacks."""
    path = project / LEXICON_FILE
    if not path.exists():
        write_text(path, read_text(DEFAULT_LEXICON))
    elif added := missing_tables(read_toml(path), read_text(DEFAULT_LEXICON)):
        load_lexicon(path)  # An invalid file is left as it is.
        text = path.read_bytes().decode("utf-8")  # with its byte-order mark and line ends
        write_text(path, text + added.replace("\n", "\r\n" if "\r\n" in text else "\n"))


def _after(adverb: str, phrases: Sequence[str]) -> list[str]:
    return [f"{adverb} {phrase}" for phrase in phrases]


def _spaced(text: str) -> str:
    return " " + re.sub(r"[\W_]+", " ", text.casefold())
