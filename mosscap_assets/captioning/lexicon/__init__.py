"""The lexicon, compiled into slots.

A slot is a concept at an intensity, such as `WARM+:4`, `Sadness:3g` (g: with a genuineness note) or
`pace-:2r` (r: relative to the speaker). Stored clips hold slots instead of words, so that every variant can
draw synonyms of its own.
"""

import difflib
import re
import shutil
import tomllib
import zlib
from collections import ChainMap
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import count
from pathlib import Path

import tomlkit

from mosscap_assets.captioning.lexicon.intensity import BARE
from mosscap_assets.captioning.lexicon.schema import Grades, LexiconFile, validated
from mosscap_assets.captioning.markup import MAX_PHRASES, split_phrases
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import read_text, read_toml, write_text
from mosscap_resources.system.hashing import digest
from mosscap_resources.upgrades.lexicon import RELEASED, is_earlier, is_unedited, missing_tables, with_edits

LEXICON_FILE = "lexicon.toml"
DEFAULT_LEXICON = Path(__file__).with_name(LEXICON_FILE)
INSTRUCTION_ONLY = ("RCQL", "BKGN", "EXPL")
_COMPARATIVE = re.compile(r"(more|less) |\w+er\b", re.IGNORECASE)

Slots = dict[str, tuple[int, tuple[str, ...]]]
"""Each slot's wordings, after a number that keeps concepts from rotating in step."""


def slot_for(concept: str, form: int | str = BARE) -> str:
    """`form` is an intensity level, and may end in a letter."""
    return f"{concept}:{form}"


def concept_of(slot: str) -> str:
    return slot.rpartition(":")[0]


class Lexicon:
    def __init__(self, words: LexiconFile) -> None:
        self.words = words
        self.key = digest(words)
        self.by_style = {style: _SlotBuilder(words, style).slots for style in ("keywords", "sentences")}
        self.slots = self.by_style["keywords"]
        self.classes = frozenset((*words.emotions, *words.styles))
        self._bursts_by_label: dict[str, str | None] = {}

    def has(self, concept: str) -> bool:
        return slot_for(concept) in self.slots

    @cached_property
    def phrases(self) -> dict[str, str]:
        """Every phrase that may stand in a caption, with its concept: the choices for a correction."""
        return {
            phrase: concept_of(slot)
            for slots in self.by_style.values()
            for slot, (_, wordings) in sorted(slots.items(), reverse=True)
            if not slot.startswith(("drift.", "burst.", "voice.", "manner.", "flaws.", *INSTRUCTION_ONLY))
            for phrase in wordings
        }

    def meaning(self, phrase: str) -> str | None:
        """The concept of a correction's phrase, which may be from the default lexicon of any release."""
        return self.phrases.get(phrase) or _default_meanings().get(phrase)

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


class _SlotBuilder:
    def __init__(self, words: LexiconFile, style: str) -> None:
        self.slots: Slots = {}
        self._adverbs = adverbs = words.intensity
        self._lower_rungs = [adverbs.somewhat], [adverbs.notably]
        if style == "keywords" and adverbs.slightly:
            self._lower_rungs = adverbs.slightly, [""]
        for name, directions in {**words.dimensions, "genuineness": words.genuineness}.items():
            for sign, phrases in directions.signed():
                self._add_ladder(name + sign, phrases)
        for name, directions in words.measures.items():
            for sign, phrases in directions.signed():
                self._add_measure(name + sign, phrases)
        for name, bands in words.voice.items():
            for sign, phrases in bands.signed():
                self._add_ladder(f"voice.{name}{sign}", phrases)
        for name, grades in words.emotions.items():
            self._add_emotion(name, grades)
        for name, own in words.styles.items():
            if own.mild or own.strong:
                mild, strong = own.mild or own.plain, own.strong or own.plain
                self._add_emotion(name, Grades(mild=mild, plain=own.plain, strong=strong))
            else:
                self._add(name, _weighted(own.plain))
        plain = {
            **{f"voice.{name}": bands.middle for name, bands in words.voice.items()},
            **{
                f"drift.{name}{sign}": each
                for name, ends in words.drift.items()
                for sign, each in ends.signed()
            },
            **{f"manner.{name}": phrases for name, phrases in words.manner.items()},
            **dict(words.notes),
            **{f"flaws.{name}": phrases for name, phrases in words.flaws},
            **{f"burst.{name}": burst.notes for name, burst in words.bursts.items()},
        }
        for concept, synonyms in plain.items():
            if synonyms:
                self._add(concept, _weighted(synonyms))

    def _add(self, concept: str, wordings: Iterable[str], form: int | str = BARE) -> None:
        self.slots[slot_for(concept, form)] = (zlib.crc32(concept.encode()) % 1024, tuple(wordings))

    def _add_ladder(self, concept: str, phrases: Sequence[str]) -> None:
        self._add(concept, _weighted(phrases))
        for level, adverbs in enumerate(
            (*self._lower_rungs, [self._adverbs.very], [self._adverbs.extremely]), 1
        ):
            self._add(concept, _after(adverbs, phrases), level)

    def _add_measure(self, concept: str, phrases: Sequence[str]) -> None:
        comparatives = [phrase for phrase in phrases if _COMPARATIVE.match(phrase)]
        absolutes = [phrase for phrase in phrases if phrase not in comparatives]
        self._add_ladder(concept, absolutes or comparatives)
        for level, adverbs in enumerate((*self._lower_rungs, [self._adverbs.much], [self._adverbs.far]), 1):
            own = self.slots[slot_for(concept, level)][1]
            self._add(concept, relative := _after(adverbs, comparatives) or own, f"{level}r")
            if not absolutes:
                self._add(concept, relative, level)

    def _add_emotion(self, name: str, grades: Grades) -> None:
        adverbs, (slightly, notably) = self._adverbs, self._lower_rungs
        mild, plain, strong = grades.mild, grades.plain, grades.strong
        forms = {
            "0": _weighted(plain),
            "1": _after(slightly, plain[:1]) + _weighted(mild),
            "2": _after(notably, plain),
            "3": _after([adverbs.very], plain),
            "4": _after([adverbs.extremely], plain[:1]) + _weighted(strong) * 2,
            # For a label that is itself a mild or a strong word.
            "2m": _weighted(mild),
            "3m": _after([adverbs.very], mild),
            "4s": _weighted(strong),
            "1g": _after([adverbs.genuinely], mild),
            "2g": _after([adverbs.genuinely], plain),
            "3g": _after([adverbs.deeply, adverbs.genuinely], plain),
            "4g": _after([adverbs.deeply], plain) + _after([adverbs.genuinely], strong),
        }
        for form, wordings in forms.items():
            self._add(name, wordings, form)


def load_lexicon(path: str | Path = DEFAULT_LEXICON) -> Lexicon:
    tables = read_toml(path := Path(path))
    defaults = tomllib.loads(missing_tables(tables, read_text(DEFAULT_LEXICON)))
    return Lexicon(validated(tables | defaults, path))


def project_lexicon(project: Path | None) -> Lexicon:
    """The default one, unless the project has another."""
    return load_lexicon(project / LEXICON_FILE if project and _has_own(project) else DEFAULT_LEXICON)


def _has_own(project: Path) -> bool:
    return (path := project / LEXICON_FILE).exists() and not is_unedited(read_text(path))


def write_lexicon(project: Path) -> None:
    """Give the project the default lexicon, or give its own the tables that it lacks."""
    path = project / LEXICON_FILE
    if not _has_own(project):
        write_text(path, read_text(DEFAULT_LEXICON))
    elif added := missing_tables(read_toml(path), read_text(DEFAULT_LEXICON)):
        load_lexicon(path)  # An invalid file is left as it is.
        text = path.read_bytes().decode("utf-8")  # with its byte-order mark and line ends
        write_text(path, text + added.replace("\n", "\r\n" if "\r\n" in text else "\n"))


def add_style(project: Path, name: str) -> None:
    """Gives the project's lexicon a style whose one phrase is its name."""
    write_lexicon(project)
    document = tomlkit.parse(read_text(path := project / LEXICON_FILE))
    document.setdefault("styles", tomlkit.table())[name] = [name]
    validated(document.unwrap(), path)
    write_text(path, tomlkit.dumps(document))


def has_earlier_words(project: Path) -> bool:
    return _has_own(project) and is_earlier(read_toml(project / LEXICON_FILE))


def adopt_default_words(project: Path) -> Path:
    """Rewrites an earlier release's lexicon as today's with the user's edits. Returns the old file's copy."""
    path = project / LEXICON_FILE
    load_lexicon(path)
    merged = with_edits(read_text(path), read_text(DEFAULT_LEXICON))
    validated(tomllib.loads(merged), path)
    copy = next(each for n in count(1) if not (each := path.with_name(f"lexicon.old-{n}.toml")).exists())
    shutil.copyfile(path, copy)
    write_text(path, merged)
    return copy


@cache
def _default_meanings() -> dict[str, str]:
    return dict(ChainMap(*(load_lexicon(path).phrases for path in (DEFAULT_LEXICON, *reversed(RELEASED)))))


def _weighted(phrases: Sequence[str]) -> list[str]:
    """The first phrase is the commonest word of its concept, so it is drawn most often."""
    return [phrases[0] for _ in phrases[1:]] + list(phrases)


def _after(adverbs: Sequence[str], phrases: Sequence[str]) -> list[str]:
    return [f"{adverb} {phrase}".lstrip() for adverb in adverbs for phrase in _weighted(phrases)]


def _spaced(text: str) -> str:
    return " " + re.sub(r"[\W_]+", " ", text.casefold())
