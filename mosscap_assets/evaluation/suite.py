"""Writes a project's suite of minimal pairs, with the renderer of its training rows."""

import difflib
import random
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any, cast

import duckdb

from mosscap_assets.captioning.lexicon import slot_for
from mosscap_assets.captioning.lexicon.concepts import CONCEPTS, GENRES, IDENTITY, INDEX, RECORDING
from mosscap_assets.captioning.lexicon.intensity import EXTREMELY, NOTABLY, SOMEWHAT, VERY
from mosscap_assets.captioning.lexicon.wording import StoredClip
from mosscap_assets.captioning.markup import FRAMES_PER_SECOND, sanitize_text
from mosscap_assets.evaluation.prompts import GENDER, LENGTH, PAUSE, SYLLABLES_PER_S, Comparison, Prompt
from mosscap_assets.project import Project
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.progress import print_message
from mosscap_resources.text.languages import language_name
from mosscap_resources.text.syllables import syllables

PAIRS, MOST_CONCEPTS, PASSAGES = 10, 24, 3
RUNGS = (SOMEWHAT, NOTABLY, SOMEWHAT, EXTREMELY, SOMEWHAT)
"""Beside "very", which every pair has."""
PAUSES_S, LENGTHS = (0.8, 1.2, 1.6, 2.0), (0.8, 1.3)
SCRIPT_PACES = {"pace+": 0.75, "pace-": 1.35}
"""A script states each duration, which must not contradict the caption."""
SPEAKERS = ("A woman", "A man")
ALWAYS = (PAUSE, LENGTH, GENDER, "voice.pitch+", "voice.pitch-")
USUAL_BURSTS = ("burst.laugh", "burst.sigh")
_ALIASES = {"pauses": PAUSE, "bursts": "burst", "voice.pitch": "voice.pitch+"}
_NEVER_INLINE = IDENTITY | RECORDING | GENRES

_TRAINED = "(FROM training_prompts WHERE split = 'train')"
_TAUGHT = rf"""
SELECT concept, count(*) AS rows FROM (
    SELECT unnest(concepts) AS concept FROM {_TRAINED}
    UNION ALL SELECT '{PAUSE}' FROM {_TRAINED}
        WHERE regexp_matches(text || instruction, '\[pause |seconds pause')
    UNION ALL SELECT '{LENGTH}' FROM {_TRAINED} WHERE tokens IS NOT NULL OR contains(text, '${{token:')
    UNION ALL SELECT '{GENDER}' FROM {_TRAINED} WHERE regexp_matches(instruction, '\b(wo)?man\b')
) GROUP BY 1 ORDER BY rows DESC, concept
"""
_IN_TRAINING = f"SELECT DISTINCT text FROM captions SEMI JOIN {_TRAINED} USING (clip_id)"
_LANGUAGES = f"""
SELECT language_code FROM stored_training_prompts SEMI JOIN {_TRAINED} USING (id)
GROUP BY 1 ORDER BY count(*) DESC, 1
"""
_UNTRAINED = f"""
SELECT DISTINCT text FROM sentences WHERE language = ? AND end_s - start_s BETWEEN 2 AND 6
AND (rejected IS NULL OR rejected IN ('noise', 'music', 'clipping', 'no_clean_cut', 'poor_recording'))
AND text NOT IN ({_IN_TRAINING}) ORDER BY md5(text) LIMIT {PAIRS}
"""


def taught_concepts(connection: duckdb.DuckDBPyConnection) -> dict[str, int]:
    """How many training rows have each, commonest first."""
    return dict(connection.sql(_TAUGHT).fetchall())


def write_suite(
    project: Project,
    connection: duckdb.DuckDBPyConnection,
    asked: Sequence[str] = (),
    seed: int = 0,
    reference: str | None = None,
) -> list[Prompt]:
    sentences = _sentences(connection, random.Random(seed))
    known = _directions(project)
    taught = [name for name in taught_concepts(connection) if name in known]
    bursts = [name for name in taught if name.startswith("burst.")] or list(USUAL_BURSTS)
    concepts = _named(known, asked) if asked else taught[:MOST_CONCEPTS]
    if not any(name.startswith("burst.") for name in concepts):
        concepts += [name for name in bursts[: len(USUAL_BURSTS)] if project.lexicon.has(name)]
    prompts: list[Prompt] = []
    for number, language in enumerate(islice(cycle(sentences), max(PAIRS, len(sentences)))):
        first = number // len(sentences)
        own = list(islice(cycle(sentences[language]), first, first + 3))
        prompts += _Item(project, seed, reference, number, language, own).prompts(concepts)
    return prompts


def _directions(project: Project) -> list[str]:
    """All that a caption can say."""
    words = project.lexicon.words
    known = [name for name in CONCEPTS if not _NEVER_INLINE[INDEX[name]]]
    names = dict.fromkeys([*known, *words.styles, *(f"burst.{name}" for name in words.bursts)])
    return [name for name in names if project.lexicon.has(name)]


def _named(known: list[str], asked: Sequence[str]) -> list[str]:
    """A dimension or a measure stands for both its ends."""
    chosen = []
    for typed in asked:
        name = _ALIASES.get(typed.casefold(), typed.casefold())
        found = [
            each for each in known if name in (own := each.casefold(), own[:-1] if own[-1] in "+-" else own)
        ]
        if not found and name not in (*ALWAYS, "burst"):
            close = difflib.get_close_matches(typed, known, n=3)
            hint = f" Did you mean {' or '.join(close)}?" if close else ""
            raise MosscapError(f"--concepts {typed}: the lexicon has no such direction.{hint}")
        chosen += found
    return list(dict.fromkeys(chosen))


def _sentences(connection: duckdb.DuckDBPyConnection, rng: random.Random) -> dict[str, list[str]]:
    """By language. Where none are shipped, they are the project's own that training leaves out."""
    shipped = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text("utf-8"))
    found = {}
    for (language,) in connection.sql(_LANGUAGES).fetchall():
        query = (
            f"SELECT text FROM (SELECT unnest(?::VARCHAR[]) AS text) ANTI JOIN ({_IN_TRAINING}) USING (text)"
        )
        rows = connection.execute(query, [shipped.get(language, [])]).fetchall()
        rows = rows if len(rows) >= PASSAGES else connection.execute(_UNTRAINED, [language]).fetchall()
        if len(rows) >= PASSAGES:
            found[language] = rng.sample(sorted(sanitize_text(text) for (text,) in rows), len(rows))
        else:
            print_message(
                f"{language_name(language)} is left out: it has too few sentences outside the training rows. "
                "Set export.validation_share to hold some out."
            )
    if not found:
        raise MosscapError("There is no language to evaluate. The project needs an export first.")
    return found


@dataclass(frozen=True)
class _Item:
    """The prompts that share one sentence, speaker and language."""

    project: Project
    seed: int
    reference: str | None
    number: int
    language: str
    sentences: list[str]

    def prompts(self, concepts: Sequence[str]) -> Iterator[Prompt]:
        yield from self._twice("plain", 1)
        for concept in concepts:
            yield self._directed(concept, "pair", VERY)
            if concept[:-1] in MEASURES or concept in self.project.lexicon.classes:
                level = RUNGS[self.number % len(RUNGS)]
                if slot_for(concept, level) in self.project.lexicon.slots:
                    yield self._directed(concept, "rung", level)
        if self.number < PASSAGES and (measured := [name for name in concepts if name[:-1] in MEASURES]):
            yield from self._twice("passage", PASSAGES)
            yield from (self._directed(name, "neighbours", VERY) for name in measured)

        yield from self._twice("two", 2)
        pause_s = PAUSES_S[self.number % len(PAUSES_S)]
        yield self._prompt(PAUSE, 2, self._test(PAUSE, "two"), marks={"pause": pause_s}, asked_s=pause_s)
        yield self._prompt("short", 1, stretch=LENGTHS[0], is_timed=True)
        yield self._prompt("long", 1, self._test(LENGTH, control="short"), stretch=LENGTHS[1], is_timed=True)
        if self.reference:  # which fixes the voice
            return
        # The man's prompt is the one that is tested, so that the effect has one sign.
        is_man = SPEAKERS[self.number % 2] == "A man"
        other = self._prompt("woman" if is_man else "man", 1, voice={"who": SPEAKERS[1 - is_man]})
        if is_man:
            yield other
            yield self._prompt("man", 1, self._test(GENDER, control="woman"))
        else:
            yield other.model_copy(update={"test": self._test(GENDER)})
        for concept in filter(self.project.lexicon.has, ALWAYS[-2:]):
            yield self._prompt(concept, 1, self._test(concept), voice={"voice": [slot_for(concept, VERY)]})

    def _id(self, name: str) -> str:
        plain = name.replace("+", "-up") if not name.endswith("-") else name + "down"
        spelt = "".join(each if each.isascii() and each.isalnum() else f"_{ord(each):x}" for each in plain)
        return f"{self.language}{self.number:02}-{spelt.replace('_2d', '-').replace('_2e', '-')}"[:100]

    def _twice(self, name: str, count: int) -> Iterator[Prompt]:
        return (self._prompt(each, count) for each in (name, f"{name}-again"))

    def _test(self, concept: str, plain: str = "plain", control: str = "", **more: Any) -> Comparison:
        chance = self._id(plain), self._id(f"{plain}-again")
        fields = {"kind": "pair", "concept": concept, "control": self._id(control or plain), "chance": chance}
        return Comparison.model_validate(fields | more)

    def _directed(self, concept: str, kind: str, level: int) -> Prompt:
        slots = self.project.lexicon.slots
        forms = (f"{level}r", level, 0)  # a caption compares a measure with the speaker's own
        slot = next(each for form in forms if (each := slot_for(concept, form)) in slots)
        marks = {"burst": slot} if concept.startswith("burst.") else {"delivery": [slot]}
        stretch = SCRIPT_PACES.get(concept, 1) ** (level / VERY)
        if kind == "neighbours":
            test = self._test(concept, "passage", kind=kind, level=level, sentence=1)
            return self._prompt(f"among.{concept}", PASSAGES, test, marks=marks, marked=1, stretch=stretch)
        name = concept if kind == "pair" else f"rung{level}.{concept}"
        return self._prompt(
            name, 1, self._test(concept, kind=kind, level=level), marks=marks, stretch=stretch
        )

    def _prompt(
        self,
        name: str,
        count: int,
        test: Comparison | None = None,
        *,
        marks: dict[str, Any] | None = None,
        marked: int = 0,
        voice: dict[str, Any] | None = None,
        stretch: float = 1,
        is_timed: bool = False,
        asked_s: float | None = None,
    ) -> Prompt:
        """Of the first `count` sentences. The `marked` one gets `marks`, and is `stretch` times as long."""
        settings, sentences, time_s = self.project.settings, [], 0.0
        for position, text in enumerate(self.sentences[:count]):
            own = dict(marks or {}) if position == marked else {}
            if "burst" in own:
                own["burst_span"], time_s = (time_s, time_s + 0.6), time_s + 0.6
            seconds = (
                syllables(text, self.language) / SYLLABLES_PER_S * (stretch if position == marked else 1)
            )
            span = time_s, time_s + seconds
            sentences.append(
                {"text": text, "tokens": round(seconds * FRAMES_PER_SECOND), "span": span, **own}
            )
            time_s += seconds + own.get("pause", 0)
        clip = {
            "id": self._id(name.removesuffix("-again")),
            "language": language_name(self.language),
            "tokens": (frames := round(time_s * FRAMES_PER_SECOND)),
            "style": settings.captions.style,
            "sentences": sentences,
            "who": SPEAKERS[self.number % 2],
        }
        shares = dict.fromkeys(("bare", "short_instruction", "speaker_instruction", "moved_emotions"), 0.0)
        shares |= {"pause": 1.0, "duration": float(is_timed)}
        full = AugmentSettings.model_validate(
            settings.augment.model_dump(include={"quotes", "duration"})
            | {f"{kind}_share": share for kind, share in shares.items()}
            | {"seed": self.seed}
        )
        stored = cast(StoredClip, clip | (voice or {}))
        row = render_variant(stored, 1, full, self.project.lexicon, settings.export.notation)
        asked_s = frames / FRAMES_PER_SECOND if is_timed else asked_s
        own = {"id": self._id(name), "ref_audio": self.reference, "asked_s": asked_s, "test": test}
        return Prompt.model_validate(row | own)
