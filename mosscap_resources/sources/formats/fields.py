"""Parses and normalises the values of a row's fields: text, labels, times, channels and words."""

import html
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import ftfy

from mosscap_resources.audio import limits
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.records import Word
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.files import is_valid_text
from mosscap_resources.text.ages import read_age
from mosscap_resources.text.languages import normalize_language

Annotations = dict[str, Any]
"""Keyword arguments of Entry. What was not given is absent."""


class AudioExcerpt(NamedTuple):
    """The part of a file that a row means. None is the file's own start or end, or all its channels."""

    start_s: float | None
    end_s: float | None
    channel: int | None = None


WHOLE_FILE = AudioExcerpt(None, None)

LABEL_FIELDS = ("language", "speaker", "gender", "age", "domain", "scene", "persona")
DIRECTION_FIELDS = {name: f"supplied_{name}" for name in ("emotion", "intensity", "caption")}
"""The fields that say how a recording is delivered, and their names in Entry."""
TIME_FIELDS = ("start", "end", "duration", "start_ms", "end_ms", "duration_ms")
POSITION_FIELDS = (*TIME_FIELDS, "channel")
"""For a clip that was cut already, these are its place in the recording that it came from."""

_BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "do_not_wish_to_say"}
_GENDERS = {
    **dict.fromkeys(("f", "w", "female", "woman", "female_feminine", "weiblich", "femme"), "female"),
    **dict.fromkeys(("male", "man", "m", "male_masculine", "männlich", "homme"), "male"),
}
_CHANNELS = {"left": 0, "right": 1, "l": 0, "r": 1} | {name: number for number, name in enumerate("abcdefgh")}
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Terminal colours, control characters other than white space, and stray byte-order marks.
_UNSPOKEN = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f\ufeff]")
# What people and programs put in an empty cell, and nobody says.
_NO_TEXT = re.compile(r"[\W_]*|#?(?i:n/a)|NA|NaN|nan|NULL|<NA>|\\N")
_FORMATTING = re.compile(r"""</?[a-zA-Z][^<>]*>|\[/?[biu]\]|^[*_`"'“„(\[]+|[*_`"'”“)\]]+$""")
_WORD_TOLERANCE_S = 0.25


def bad_row(detail: str) -> BadRecording:
    return BadRecording(RejectionReason.BAD_ROW, detail)


def plain_text(name: str, value: object) -> str:
    if isinstance(value, float):
        value = "" if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise bad_row(f"{name} must be text, not {type(value).__name__}")
    text = str(value)
    if not is_valid_text(text):
        raise bad_row(f"{name} is not UTF-8 text; save the file as UTF-8")
    return " ".join(_UNSPOKEN.sub("", ftfy.fix_encoding(text)).split())


def transcript(value: object) -> str:
    """With its line breaks and paragraphs, which tell of labels, headings and split words."""
    lines = ftfy.fix_encoding(value).splitlines() if isinstance(value, str) else [value]
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(plain_text("text", line) for line in lines)).strip()
    return "" if _NO_TEXT.fullmatch(text) else text


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _spoken_text(fields: Mapping[str, object]) -> str:
    """The normalised text, unless all that it did was to drop the capitals and punctuation."""
    written, spoken = (
        transcript(fields[name]) if name in fields else "" for name in ("text", "normalized_text")
    )
    if not spoken:
        return written
    is_stripped = (
        spoken != written and not re.search(r"[.,!?]", spoken) and _letters(spoken) == _letters(written)
    )
    return written if is_stripped else spoken


def _direction(value: object) -> str:
    """Columns of these names may hold anything, such as a model's scores. That never costs the recording."""
    with suppress(BadRecording):
        return ", ".join(plain_text("", each) for each in (value if isinstance(value, list) else [value]))
    return ""


def _label(name: str, value: object) -> str:
    """A gender or an age is read for its meaning, so the markup and quotes around it go."""
    text = plain_text(name, value)
    return _FORMATTING.sub("", html.unescape(text)).strip() if name in ("gender", "age") else text


def _is_voted_down(fields: Mapping[str, object]) -> bool:
    """Common Voice also discards a clip whose listeners, at least two a side, are tied."""
    if "down_votes" not in fields:
        return False
    up, down = (
        int(v) if (v := str(fields.get(name))).isdecimal() else 0 for name in ("up_votes", "down_votes")
    )
    return down > up or down == up >= 2


def read_annotations(fields: Mapping[str, object], excerpt: AudioExcerpt = WHOLE_FILE) -> Annotations:
    if _is_voted_down(fields):
        raise BadRecording(RejectionReason.VOTED_DOWN)
    annotations: Annotations = {}
    if text := _spoken_text(fields):
        annotations["text"] = text
    if words := _read_words(fields.get("words"), excerpt):
        annotations["words"] = words
    for name in LABEL_FIELDS:
        if name in fields and (value := _label(name, fields[name])).casefold() not in _BLANKS:
            annotations[name] = value
    for name, stored_as in DIRECTION_FIELDS.items():
        if name in fields and (value := _direction(fields[name])).casefold() not in _BLANKS:
            annotations[stored_as] = value
    if (language := annotations.pop("language", "auto")).casefold() not in {"auto", "und", "mul"}:
        try:
            annotations["language"] = normalize_language(language)
        except MosscapError as error:
            raise BadRecording(RejectionReason.UNKNOWN_LANGUAGE, str(error)) from error
    # Corpora disagree on what 0, 1 and 2 stand for.
    if not (gender := annotations.pop("gender", "0")).lstrip("-").isdigit():
        annotations["gender"] = _GENDERS.get(gender.casefold(), gender)
    # A bare number is stored as whole years, and dropped if it is no possible age.
    is_number = re.fullmatch(r"-?\d{1,9}([.,]\d+)?", annotations.get("age", ""))
    if is_number and (age := read_age(annotations.pop("age"))) and age.years and age.years >= 1:
        annotations["age"] = str(int(age.years))
    # A column called `speakers` may as well list their names.
    if count := re.fullmatch(r"([1-9]\d{0,3})(\.0+)?", str(fields.get("speaker_count", "")).strip()):
        annotations["speaker_count"] = int(count[1])
    return annotations


def decimal_mark(values: Iterable[object], delimiter: str | None) -> str | None:
    """The mark that a manifest's own times show, which settles 1,234 and 1.234. None if it uses both."""
    texts = (value.strip() for value in values if isinstance(value, str))
    clear = (re.fullmatch(r"[\d:]*([.,])\d+", text) for text in texts if not _MAYBE_THOUSANDS.fullmatch(text))
    marks = {match[1] for match in clear if match}
    if len(marks) == 1:
        return marks.pop()
    return None if marks else ";" if delimiter == ";" else "."


def seconds(name: str, value: object, mark: str | None = ".") -> float | None:
    """A number or a clock time. A `mark` of ";" means that either mark is a decimal one."""
    if value is None or (text := plain_text(name, value)).casefold() in _BLANKS:
        return None
    if isinstance(value, str) and _MAYBE_THOUSANDS.fullmatch(text) and mark not in {text[-4], ";"}:
        decimal, whole = text.replace(",", "."), re.sub("[.,]", "", text)
        raise bad_row(f"{name} {text!r} could be a fraction or thousands; write {decimal}0 or {whole}")
    if re.fullmatch(r"\d{1,3}((,\d{3})+\.|(\.\d{3})+,|( \d{3})+[.,])\d+", text):
        text = re.sub(r"[., ](?=.*[.,])", "", text)
    parts = unicodedata.normalize("NFKC", text).replace(",", ".").removesuffix("s").split(":")
    try:
        total = sum(float(part) * 60**place for place, part in enumerate(reversed(parts[-3:])))
    except ValueError:
        total = math.nan
    if len(parts) > 3 or text.startswith("-") or not 0 <= total < math.inf:
        raise bad_row(f"{name} {text[:40]!r} is not a time; give seconds or h:mm:ss")
    return round(total, 6)


def read_excerpt(fields: Mapping[str, object], mark: str | None, file_has_spans: bool) -> AudioExcerpt:
    def time(name: str) -> float | None:
        if (milliseconds := seconds(f"{name}_ms", fields.get(f"{name}_ms"), mark)) is not None:
            return milliseconds / 1000
        return seconds(name, fields.get(name), mark)

    start, end = time("start"), time("end")
    if start is None and end is not None and str(fields.get("start", "")).strip():
        raise bad_row(f"the span has an end, but its start is {fields['start']!r}")
    # Alone, a duration only describes the file, often rounded or in another unit.
    if end is None and (start is not None or file_has_spans) and (duration := time("duration")):
        end = round((start or 0) + duration, 6)
    if end is not None and end <= (start or 0):
        raise bad_row(f"the span ends at {end:g} s, which is not after its start at {start or 0:g} s")
    channel = channel_number(fields["channel"]) if "channel" in fields else None
    if channel is None and str(fields.get("channel", "")).casefold() not in _BLANKS:
        raise bad_row(f"channel {str(fields['channel'])[:40]!r} is not 0, 1, left or right")
    return AudioExcerpt(start or 0.0, end, channel) if start or end else AudioExcerpt(None, None, channel)


def channel_number(value: object) -> int | None:
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    text = str(value).strip().casefold()
    number = re.fullmatch(r"(?:ch(?:annel)?[ _]?)?(\d\d?)(?:[.,]0+)?", text)
    return int(number[1]) if number and int(number[1]) < limits.MAX_CHANNELS else _CHANNELS.get(text)


def _read_words(value: object, excerpt: AudioExcerpt) -> tuple[Word, ...] | None:
    """Word times, measured from the excerpt's start. Doubtful ones go: the aligner measures them again."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise bad_row("words is not a valid JSON list") from error
    if not isinstance(value, list):
        return None  # A word count, or the like.
    words = [word for item in value if (word := _word(item)).text]
    starts = [word.start_s for word in words if word.start_s is not None]
    untimed = tuple(replace(word, start_s=None, end_s=None) for word in words)
    if starts != sorted(starts):
        return untimed
    if not starts or not excerpt.start_s:
        return tuple(words) or None

    start, end = excerpt.start_s, excerpt.end_s or math.inf
    last = max(word.end_s or 0 for word in words)
    from_file = starts[0] >= start - _WORD_TOLERANCE_S and last <= end + _WORD_TOLERANCE_S
    from_span = last <= end - start + _WORD_TOLERANCE_S
    if from_file == from_span:
        return untimed
    return tuple(_shifted(word, start) if from_file else word for word in words)


def _shifted(word: Word, by: float) -> Word:
    start, end = (None if at is None else max(0.0, round(at - by, 6)) for at in (word.start_s, word.end_s))
    return replace(word, start_s=start, end_s=end)


def _word(item: object) -> Word:
    if isinstance(item, str):
        item = [item]
    if isinstance(item, list):
        item = dict(zip(("word", "start", "end"), item, strict=False))
    if not isinstance(item, dict):
        raise bad_row('each of words must look like {"word": "Hello", "start": 0.1, "end": 0.4}')
    given = {name.casefold(): value for name, value in item.items() if value is not None}

    def first(*names: str) -> object:
        return next((given[name] for name in names if name in given), None)

    text = plain_text("a word", first("word", "text"))
    start = end = None
    with suppress(BadRecording):
        start = seconds("start", first("start", "start_s", "start_time"))
        end = seconds("end", first("end", "end_s", "end_time"))
    if start is None or end is None or end < start:
        start = end = None
    score = first("confidence", "probability", "score")
    confidence = float(score) if isinstance(score, int | float) and 0 <= score <= 1 else None
    return Word(
        text, start, end, confidence, plain_text("a word's speaker", given.get("speaker", "")) or None
    )
