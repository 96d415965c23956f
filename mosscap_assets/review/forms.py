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
from mosscap_assets.captioning.sentence_table import SUPPLIED
from mosscap_assets.corrections.entries import Correction, SpeakerCorrection, first_cause
from mosscap_assets.corrections.speakers import corrected_speakers
from mosscap_assets.project import Project
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Recording
from mosscap_resources.system.hashing import digest

Row = dict[str, Any]
Saved = TypeVar("Saved", Correction, SpeakerCorrection)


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
        return self.sentence["phrases"] or [] if self.saved.caption is None else self.saved.caption

    def submitted(self, form: MultiDict[str, str]) -> Correction:
        if form.get("was") != digest(self.sentence["heard"]):
            raise MosscapError("This sentence was transcribed again since the page was loaded. Reload it.")
        shown = _values(form, "shown")
        typed = _values(form, "restore") or self._typed(form, shown)
        names = ("text", "caption", "drop", "keep")
        correction = _merged(self.saved, shown, {name: typed.get(name) for name in names})
        if correction.keep:
            self._check_keeping(correction)
        return correction

    def _typed(self, form: MultiDict[str, str], shown: Row) -> Row:
        text, offered = _tidy(form.get("text")) or "", shown.get("phrases", [])
        phrases = list(dict.fromkeys(filter(None, map(_tidy, form.getlist("phrase")))))
        # Saved phrases stay valid when the lexicon is reworded.
        self._project.lexicon.check_override([phrase for phrase in phrases if phrase not in offered])
        caption = phrases or None
        if "plain" in form:
            caption = []
        elif shown.get("caption") is None:
            caption = None if phrases == offered else phrases
        return {
            "text": None if text == (_tidy(self.sentence["heard"]) or "") else text,
            "caption": caption,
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
        self.saved = self._saved(self.label)
        self.others = sorted(set(self._sentences["speaker"]) - {self.label})

    @property
    def names(self) -> list[str]:
        """What a speaker can be merged with."""
        known = {c.person for c in self._entries if c.person}
        return sorted({*(self._saved(label).person or label for label in self.others), *known})

    def _saved(self, label: str) -> SpeakerCorrection:
        voice = next(iter(self._voices.filter(speaker=label).to_dicts()), {})
        if voice.get("entry") is not None:
            entry = self._entries[voice["entry"]]
        elif label == self._recording.speaker:
            entry = SpeakerCorrection(was=label)
        else:  # their longest sentence is the surest to be found again
            entry = SpeakerCorrection(
                sentence_id=self._sentences.filter(speaker=label)["sentence_id"][0], was=label
            )
        return entry.model_copy(update={fact: voice.get(fact) for fact in SUPPLIED})

    def submitted(self, form: MultiDict[str, str]) -> list[SpeakerCorrection]:
        """The entries to save: this speaker's, and those of everyone who is now the same person."""
        typed = {name: _tidy(form.get(name)) for name in ("name", *SUPPLIED)}
        same = []
        if typed["name"] == self.label:
            typed["name"] = None
        elif typed["name"] in self.others:
            other = self._saved(str(typed["name"]))
            # A label holds in one recording and a name in all, so the two get a name that is theirs alone.
            typed["name"] = other.person or f"{other.was} in {self._recording.recording_id[:6]}"
            same = [] if other.person else [other.model_copy(update={"name": typed["name"]})]
        elif re.fullmatch(DETECTED_SPEAKER, typed["name"] or ""):
            raise MosscapError(f"This recording has no {typed['name']}. Give both speakers the same name.")
        own = _merged(self.saved, _values(form, "shown"), typed)
        same += [c for c in self._entries if own.person and c.person == own.person]
        same = [c for c in same if (c.sentence_id, c.was) != (own.sentence_id, own.was)]
        facts = {
            fact: next(filter(None, (getattr(c, fact) for c in (*same, own))), None)
            if getattr(own, fact) == getattr(self.saved, fact)
            else getattr(own, fact)
            for fact in SUPPLIED
        }
        return [entry.model_copy(update=facts) for entry in (own, *same)]


def _merged(saved: Saved, shown: Row, typed: Row) -> Saved:
    values = saved.model_dump()
    for name, value in typed.items():
        was = shown.get(name, type(saved).model_fields[name].default)
        if value != was and values[name] not in (was, value):
            now = json.dumps(values[name], ensure_ascii=False)
            raise Conflict(
                f"Its {name} was changed elsewhere since this page was loaded, to {now}. "
                "Nothing was saved. Reload the page to go on from there."
            )
        if value != was:
            values[name] = value
    try:
        return type(saved)(**values)
    except ValidationError as error:
        raise MosscapError(first_cause(error)) from error


def _values(form: MultiDict[str, str], field: str) -> Row:
    return json.loads(form.get(field) or "{}")


def _tidy(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None
