"""corrections.toml: what the user decided about single sentences and speakers after listening."""

import re
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from mosscap_assets.captioning.markup import MAX_PHRASES, has_words, split_phrases
from mosscap_assets.captioning.speakers.person import supplied_age
from mosscap_assets.corrections.transcripts import TypedTranscript, read_typed
from mosscap_resources.config.section import Section
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Span, recording_id_in, span_in
from mosscap_resources.system.files import parse_toml, read_text
from mosscap_resources.upgrades.corrections import upgrade_corrections

CORRECTIONS_FILE = "corrections.toml"

Words = Annotated[str, BeforeValidator(lambda value: " ".join(str(value).split())), Field(pattern=r"\w")]


class SpanEntry(Section):
    """Its `sentence_id` names a span of a recording."""

    sentence_id: str = ""
    _moved_to: str = ""

    @property
    def recording_id(self) -> str:
        return recording_id_in(self._moved_to or self.sentence_id)

    @property
    def span(self) -> Span | None:
        return span_in(self._moved_to or self.sentence_id)

    @property
    def follows_edits(self) -> bool:
        """Whether it still holds for a file that was edited."""
        return False

    def moved_to(self, sentence_id: str) -> Self:
        """The same entry of the file, applied to the recording that replaced its own."""
        moved = self.model_copy()
        moved._moved_to = sentence_id
        return moved


class Correction(SpanEntry):
    sentence_id: str
    was: str
    drop: bool = False
    keep: bool = False
    text: str | None = None
    caption: list[str] | None = Field(None, max_length=MAX_PHRASES)
    emotion: Words | None = None
    """A label, read like a manifest's. Unlike a caption, it leaves the measured delivery in place."""

    @property
    def follows_edits(self) -> bool:
        return self.drop

    @cached_property
    def typed(self) -> TypedTranscript | None:
        return None if self.text is None else read_typed(self.text, self.was)

    @field_validator("caption")
    @classmethod
    def _holds_no_markup(cls, caption: list[str] | None) -> list[str] | None:
        for phrase in caption or ():
            if set(phrase) & set('()[]{}<>|$"\n') or not all(map(has_words, split_phrases(phrase) or [""])):
                raise ValueError(f"{phrase!r} is empty, or holds markup or a stray comma")
        if caption and len(parts := split_phrases(", ".join(caption))) > MAX_PHRASES:
            raise ValueError(f"A caption has at most {MAX_PHRASES} phrases, not {len(parts)}.")
        return caption

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.drop and self.keep:
            raise ValueError("A sentence is either dropped or kept.")
        _ = self.typed
        return self


class SpeakerCorrection(SpanEntry):
    """Of whoever speaks that sentence, in its recording. With no id, of the speaker that a manifest names."""

    was: Words
    name: Words | None = None
    gender: Words | None = None
    age: Words | None = None
    same_as: Words | None = None
    """Merges them into the speaker of that name. Their own name, gender and age come back without it."""

    @property
    def person(self) -> str | None:
        """The name under which they are one speaker in all recordings."""
        return self.same_as or self.name or (None if self.sentence_id else self.was)

    @field_validator("age")
    @classmethod
    def _is_an_age(cls, age: str | None) -> str | None:
        if age and not supplied_age(age):
            raise ValueError(
                f"{age!r} is not an age. Give years, a decade, or a word such as young or adult."
            )
        return age


CorrectionEntry = Correction | SpeakerCorrection
TABLES: dict[str, type[CorrectionEntry]] = {"correction": Correction, "speaker": SpeakerCorrection}


class Corrections(Section):
    sentences: list[Correction] = Field([], alias="correction")
    speakers: list[SpeakerCorrection] = Field([], alias="speaker")

    def of(self, recording_id: str) -> Self:
        """Those of one recording's sentences."""
        own = [c for c in self.sentences if c.recording_id == recording_id]
        return self.model_copy(update={"sentences": own, "speakers": []})


def corrections_text(path: Path) -> str:
    return upgrade_corrections(read_text(path)) if path.exists() else ""


def read_corrections(path: Path) -> Corrections:
    text = corrections_text(path)
    try:
        corrections = Corrections.model_validate(parse_toml(text, path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        keys = "".join(f". A [[{name}]] has: {', '.join(kind.model_fields)}" for name, kind in TABLES.items())
        hint = "" if problem["type"] == "value_error" else keys
        raise MosscapError(
            f"{path}{_line_of(text, problem['loc'])}: {where}: {first_cause(error)}{hint}"
        ) from error
    for entries in (corrections.sentences, corrections.speakers):
        for (sentence_id, was), count in Counter((c.sentence_id, c.was) for c in entries).items():
            if count > 1:
                raise MosscapError(f"{path}: {sentence_id or was} is corrected {count} times. Keep one.")
    unmerged = (c for c in corrections.speakers if not c.same_as)
    said = {(c.person, fact, getattr(c, fact)) for c in unmerged for fact in ("gender", "age")}
    for (person, fact), count in Counter(each[:2] for each in said if all(each)).items():
        if count > 1:
            raise MosscapError(f"{path}: the entries for {person} disagree on the {fact}. Keep one.")
    return corrections


def _line_of(text: str, place: tuple[int | str, ...]) -> str:
    """Of a table's numbered entry, or of the key in it. TOML's parsers keep no positions."""
    table, number, key = (*place, None, None, None)[:3]
    openings = [*re.finditer(rf"(?m)^[ \t]*\[\[\s*{re.escape(str(table))}\s*\]\]", text)]
    if not isinstance(number, int) or number >= len(openings):
        return ""
    found = re.compile(rf"(?m)^[ \t]*(?:{re.escape(str(key))}\s*=|(\[\[))").search(
        text, openings[number].end()
    )
    at = found.start() if found and not found[1] else openings[number].start()
    return f", line {text.count(chr(10), 0, at) + 1}"


def first_cause(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ")
