"""The forms that correct a sentence and a speaker.

Each carries the saved values that it showed. So only what the user changed is saved, and a tab that was
left open undoes nothing.
"""

import json
import re
from typing import Any, TypeVar

import duckdb
import polars as pl
from pydantic import ValidationError
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import Conflict

from mosscap_assets.alignment.speakers import DETECTED_SPEAKER
from mosscap_assets.captioning.markup import has_words
from mosscap_assets.captioning.sentence_table import SUPPLIED, Origin
from mosscap_assets.captioning.speakers.person import supplied_age
from mosscap_assets.corrections.entries import Correction, SpeakerCorrection, first_cause
from mosscap_assets.corrections.speakers import corrected_speakers
from mosscap_assets.project import Project
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Recording
from mosscap_resources.system.hashing import digest
from mosscap_resources.text.ages import Age

Row = dict[str, Any]
Saved = TypeVar("Saved", Correction, SpeakerCorrection)
MOST_NAMES = 500
_UNSET: Row = {"drop": False, "keep": False}
"""Any other field is None where it says nothing."""


class SentenceForm:
    def __init__(self, project: Project, sentence: Row) -> None:
        self._project, self.sentence = project, sentence
        blank = Correction(sentence_id=sentence["sentence_id"], was=sentence["heard"])
        own = (
            c
            for c in project.corrections.sentences
            if (c.sentence_id, c.was) == (blank.sentence_id, blank.was)
        )
        self.saved = next(own, blank)

    @property
    def shown(self) -> Row:
        return {**self.saved.model_dump(), "phrases": self.phrases}

    @property
    def phrases(self) -> list[str]:
        if self.saved.caption is not None:
            return self.saved.caption
        # The stored caption may be a correction that was removed since. Typing it again is then a change.
        is_removed = self.sentence["origin"] == Origin.CORRECTED and not self.saved.emotion
        return [] if is_removed else self.sentence["phrases"] or []

    def submitted(self, form: MultiDict[str, str]) -> Correction:
        if form.get("was") != digest(self.sentence["heard"]):
            raise MosscapError("This sentence was transcribed again since the page was loaded. Reload it.")
        shown = _values(form, "shown")
        correction = merged(self.saved, shown, self._typed(form, shown))
        if correction.keep:
            self._check_keeping(correction)
        return correction

    def _typed(self, form: MultiDict[str, str], shown: Row) -> Row:
        text, offered = _tidy(form.get("text")) or "", shown.get("phrases", [])
        phrases = list(dict.fromkeys(filter(None, map(_tidy, form.getlist("phrase")))))
        # Saved phrases stay valid when the lexicon is reworded.
        self._project.lexicon.check_override([phrase for phrase in phrases if phrase not in offered])
        caption = [] if "plain" in form else None if "automatic" in form else shown.get("caption")
        return {
            "text": None if text == (_tidy(self.sentence["heard"]) or "") else text,
            "caption": caption if phrases == offered or ("automatic" in form and not phrases) else phrases,
            "drop": "drop" in form,
            "keep": "keep" in form and "drop" not in form,
        }

    def _check_keeping(self, correction: Correction) -> None:
        seconds = self.sentence["cut_end_s"] - self.sentence["cut_start_s"]
        if not seconds:
            raise MosscapError("These words are not heard, so there is no audio to keep.")
        if seconds > (longest_s := self._project.settings.captions.max_clip_s):
            raise MosscapError(
                f"It lasts {seconds:.1f} s. To keep it, raise captions.max_clip_s = {longest_s:g}."
            )
        if not has_words(correction.text or correction.was):
            raise MosscapError("Type its words into the transcript to keep it.")


class SpeakerForm:
    def __init__(
        self, project: Project, connection: duckdb.DuckDBPyConnection, recording: Recording, sentence: Row
    ) -> None:
        self._entries, self._recording = project.corrections.speakers, recording
        self.label = sentence["label"]
        query = """
            SELECT recording_id, sentence_id, label AS speaker, start_s, end_s FROM sentences
            WHERE recording_id = ? ORDER BY start_s - end_s, place
        """
        self._sentences = connection.sql(query, params=[recording.recording_id]).pl()
        named = self._sentences.head(1).select("recording_id", speaker=pl.lit(recording.speaker, pl.String))
        self._voices = corrected_speakers(self._sentences, named, self._entries)
        self._connection, self.entry = connection, self._entry(self.label)
        self.others = sorted(set(self._sentences["speaker"]) - {self.label})

    @property
    def shown(self) -> Row:
        """The person that this speaker is now part of."""
        voice = next(iter(self._voices.filter(speaker=self.label).to_dicts()), {})
        return {"name": self.entry.same_as or self.entry.name, **{fact: voice.get(fact) for fact in SUPPLIED}}

    @property
    def names(self) -> list[str]:
        """What this speaker can be merged with."""
        query = (
            f"SELECT DISTINCT speaker FROM raw_audio WHERE speaker IS NOT NULL ORDER BY 1 LIMIT {MOST_NAMES}"
        )
        known = {c.person for c in self._entries} | {
            name for (name,) in self._connection.sql(query).fetchall()
        }
        known |= {self._entry(label).person or label for label in self.others}
        return sorted(filter(None, known - {self.entry.person, self.label}))

    def _entry(self, label: str) -> SpeakerCorrection:
        number = next(iter(self._voices.filter(speaker=label)["entry"]), None)
        if number is not None:
            return self._entries[number]
        if label == self._recording.speaker:
            return SpeakerCorrection(was=label)
        # Their longest sentence is the surest to be found again.
        return SpeakerCorrection(
            sentence_id=self._sentences.filter(speaker=label)["sentence_id"][0], was=label
        )

    def _members(self, person: str | None) -> list[SpeakerCorrection]:
        """The entries that make up a person, with a blank one for a manifest's speaker who has none."""
        query = "SELECT 1 FROM raw_audio WHERE speaker = ? LIMIT 1"
        has_entry = any(c.was == person and not c.sentence_id for c in self._entries)
        lacks_entry = person and not has_entry and self._connection.execute(query, [person]).fetchall()
        blank = [SpeakerCorrection(was=person or "")] if lacks_entry else []
        return [c for c in (*self._entries, *blank) if person and c.person == person]

    def submitted(self, form: MultiDict[str, str]) -> list[SpeakerCorrection]:
        """The entries to save. Only the fields that the user changed are written."""
        typed = {name: _tidy(form.get(name)) for name in ("name", *SUPPLIED)}
        changes = changed_fields(self.shown, _values(form, "shown"), typed)
        if (age := changes.get("age")) and not (supplied_age(age) or Age()).band:
            raise MosscapError(
                f"{age!r} is not an age. Give years, a decade, or a word such as young or adult."
            )
        own, *others = self._renamed(changes.pop("name")) if "name" in changes else self._person()
        # A new gender or age is the person's, so one who was merged into them keeps their own.
        person = [c for c in (own, *others) if c.person == own.person]
        holders = [c for c in person if not c.same_as] or person
        return [validated(c, changes) if c in holders else c for c in (own, *others)]

    def _person(self) -> list[SpeakerCorrection]:
        return [self.entry, *(c for c in self._members(self.entry.person) if c != self.entry)]

    def _renamed(self, name: str | None) -> list[SpeakerCorrection]:
        """This speaker's entry first. Their own name parts them from others, and another's merges them."""
        own, *others = self._person()
        if name in (None, self.label, own.name):
            return [validated(own, {"same_as": None, "name": own.name if name == own.name else None})]
        if name in self.others:
            other = self._entry(str(name))
            # A label holds in one recording and a name in all, so the two get a name that is theirs alone.
            name = other.person or f"{other.was} in {self._recording.recording_id[:6]}"
            into = self._members(name) or [validated(other, {"name": name})]
        elif re.fullmatch(DETECTED_SPEAKER, name or ""):
            raise MosscapError(f"This recording has no {name}. Give both speakers the same name.")
        else:
            into = self._members(name)
        if not into:
            return [validated(c, {"same_as" if c.same_as else "name": name}) for c in (own, *others)]
        moving = [own] if own.same_as else [own, *others]
        return [*(validated(c, {"same_as": name}) for c in moving), *(c for c in into if c not in moving)]


def changed_fields(saved: Row, shown: Row, typed: Row) -> Row:
    """What the user typed over what the page showed. Raises Conflict where someone else was quicker."""
    changes = {name: value for name, value in typed.items() if value != shown.get(name, _UNSET.get(name))}
    for name, value in changes.items():
        if saved[name] not in (shown.get(name, _UNSET.get(name)), value):
            now = json.dumps(saved[name], ensure_ascii=False)
            raise Conflict(
                f"Its {name} was changed elsewhere since this page was loaded, to {now}. "
                "Nothing was saved. Reload the page to go on from there."
            )
    return changes


def merged(saved: Saved, shown: Row, typed: Row) -> Saved:
    return validated(saved, changed_fields(saved.model_dump(), shown, typed))


def without_shown(saved: Saved, shown: Row) -> Saved:
    """Removes the parts of an entry that a page showed, and leaves what was added or changed since."""
    parts = saved.model_dump(exclude_defaults=True, exclude={"sentence_id", "was"})
    return validated(
        saved, {name: _UNSET.get(name) for name, value in parts.items() if shown.get(name) == value}
    )


def validated(entry: Saved, changes: Row) -> Saved:
    try:
        return type(entry)(**entry.model_dump() | changes)
    except ValidationError as error:
        raise MosscapError(first_cause(error)) from error


def _values(form: MultiDict[str, str], field: str) -> Row:
    return json.loads(form.get(field) or "{}")


def _tidy(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None
