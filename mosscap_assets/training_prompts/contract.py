"""What the MOSS-TTS trainer needs of a row. It checks almost nothing itself, and learns what it is given."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os.path import normpath
from pathlib import Path
from typing import Any

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_assets.training_prompts.notation.inline import GrammarError, parse
from mosscap_assets.training_prompts.notation.script import (
    ParsedScript,
    is_script,
    parse_script,
    script_lines,
)
from mosscap_resources.errors import MosscapError
from mosscap_resources.text.formatting import counted
from mosscap_resources.text.languages import language_name

PROMPT_FIELDS = ("text", "instruction", "language", "quality", "sound_event", "ambient_sound")
REFERENCE_FIELDS = ("ref_audio", "reference", "reference_audio")
MOSS_LANGUAGES = (
    "ar cs da de el en es fa fi fr he hi hu it ja ko mk ms nl pl pt ro ru sv sw th tl tr vi yue zh"
)
SCRIPT_ROUNDING_S = 0.011
_OTHER_SPLIT = {"train": "validation", "validation": "train"}
_FORBIDDEN = re.compile(r"<\|.*?\|>|</?user_inst>", re.DOTALL)
_SLOT = re.compile(r"\{(?:reference|instruction|tokens|quality|sound_event|ambient_sound|language|text)\}")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    cause: str


@dataclass(frozen=True)
class CheckReport:
    rows: int
    problems: list[Problem]
    note: str
    """Worth knowing, but no reason not to train."""


def unsupported_note(rows_by_language: Mapping[str, int]) -> str:
    """Empty if the model knows all these languages, which are given by name."""
    known = set(map(language_name, MOSS_LANGUAGES.split()))
    new = [
        f"{name} ({counted(n, 'row')})" for name, n in sorted(rows_by_language.items()) if name not in known
    ]
    advice = "Fine-tuning has to teach such a language as well as the captions."
    return f"Not among MOSS-TTS's {len(known)} languages: {', '.join(new)}. {advice}" if new else ""


def row_problems(row: Mapping[str, Any]) -> list[str]:
    """Everything wrong with a row that shows without opening its audio. Null counts as absent."""
    problems = []
    if row.get("audio_codes") is None and not (isinstance(row.get("audio"), str) and row["audio"].strip()):
        problems.append("audio is missing, or is not a path")
    if row.get("text") is None:
        problems.append('text is missing: the trainer would learn the word "None"')
    if isinstance(instruction := row.get("instruction"), str) and is_script(instruction):
        with suppress(GrammarError):  # SFT3 repeats the script in `text`, which is then checked as its words
            if row.get("text") == script_lines(instruction):
                row = {**row, "text": parse_script(instruction).words}
    for field in PROMPT_FIELDS:
        if (value := row.get(field)) is not None:
            problems += _field_problems(field, value)
    tokens = row.get("tokens")
    if tokens is not None and (type(tokens) is not int or tokens < 1):
        problems.append(f"tokens must be a positive integer, not {tokens!r}")
    reference = row.get("ref_audio")
    if reference is not None and not (isinstance(reference, str) and reference.strip()):
        problems.append(f"ref_audio must be one path, not {reference!r}")
    try:
        script, text = _script_of(row), row.get("text")
    except GrammarError as error:
        return [*problems, f"instruction breaks the script notation: {error}"]
    if script and isinstance(text, str) and "".join(text.split()) != "".join(script.words.split()):
        problems.append(
            "text must be the script's words, each once and with no markup, or else the script itself"
        )
    return problems


def _script_of(row: Mapping[str, Any]) -> ParsedScript | None:
    instruction = row.get("instruction")
    return parse_script(instruction) if isinstance(instruction, str) and is_script(instruction) else None


def _field_problems(field: str, value: object) -> list[str]:
    if not isinstance(value, str):
        return [f"{field} must be text, not {value!r}"]
    if not value.strip():
        return [f"{field} is empty, which shifts the trainer's loss mask; leave the key out"]
    problems = []
    if value != value.strip():
        problems.append(f"{field} starts or ends with white space, which shifts the trainer's loss mask")
    if "<" in value and (found := _FORBIDDEN.search(value)):
        problems.append(f"{field} holds the forbidden string {found[0]!r}, which corrupts the prompt")
    if not value.isascii() and _SURROGATE.search(value):
        problems.append(f"{field} holds half of a Unicode character")
    if field == "text":
        try:
            parse(value)
        except GrammarError as error:
            problems.append(f"text breaks the grammar: {error}")
    elif "{" in value and (found := _SLOT.search(value)):
        problems.append(f"{field} holds the forbidden slot name {found[0]}, which the trainer substitutes")
    if field == "language" and (problem := _language_problem(value.strip())):
        problems.append(problem)
    return problems


@lru_cache(maxsize=256)
def _language_problem(language: str) -> str | None:
    try:
        name = language_name(language)
    except MosscapError:
        return f"language {language!r} is not a language's English name"
    return None if name == language else f"language must be the name {name!r}, not {language!r}"


def check_file(path: Path) -> CheckReport:
    """Every problem of every line, its audio included. Relative paths start at the file's folder."""
    audio, rows, problems, languages = _Audio(path), 0, [], Counter[str]()
    for number, row in _rows_in(path):
        rows += 1
        causes = [row] if isinstance(row, str) else [*row_problems(row), *audio.problems(row)]
        problems += [Problem(number, cause) for cause in causes]
        if isinstance(row, dict) and isinstance(name := row.get("language"), str):
            languages[name] += 1
    if not rows:
        problems.append(Problem(1, "the file has no rows, which aborts the trainer's preparation"))
    named = {name: count for name, count in languages.items() if not _language_problem(name)}
    return CheckReport(rows, problems, unsupported_note(named))


def _rows_in(path: Path) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each line's number, and its row or why it is none."""
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                try:
                    row = json.loads(line.decode("utf-8"))
                except ValueError as error:
                    yield number, f"not a line of UTF-8 JSON: {error}"
                else:
                    yield number, row if isinstance(row, dict) else "not a JSON object"
    except OSError as error:
        raise MosscapError(f"{path} cannot be read: {error.strerror}.") from None


class _Audio:
    """The audio that one file's rows name."""

    def __init__(self, path: Path) -> None:
        from mosscap_resources.audio.clips import clip_seconds

        self._path, self._folder = path, path.parent.absolute()
        # Variants of a clip follow each other, and share its audio.
        self._seconds = lru_cache(maxsize=1024)(clip_seconds)

    def problems(self, row: dict[str, Any]) -> Iterator[str]:
        codes, length_s = row.get("audio_codes"), None
        frames = len(codes) if isinstance(codes, list) else None
        for field in REFERENCE_FIELDS if frames is not None else ("audio", *REFERENCE_FIELDS):
            for file in self._files(row, field):
                try:
                    seconds = self._seconds(file)
                except (MosscapError, ValueError) as error:
                    yield f"{field}: {error}"
                    continue
                if field == "audio":
                    length_s, frames = seconds, math.floor(seconds * FRAMES_PER_SECOND + 1e-6)
                elif cause := self._unfit_reference(file, seconds, row):
                    yield f"{field} {cause}"
        if frames is not None:
            yield from _duration_problems(row, frames)
            yield from _script_length_problems(row, frames, length_s)

    def _files(self, row: dict[str, Any], field: str) -> list[Path]:
        value = row.get(field)
        names = value if isinstance(value, list) and field in REFERENCE_FIELDS[1:] else [value]
        return [
            Path(normpath(self._folder / name)) for name in names if isinstance(name, str) and name.strip()
        ]

    def _unfit_reference(self, file: Path, seconds: float, row: dict[str, Any]) -> str | None:
        if file in self._files(row, "audio"):
            return "is the row's own audio, which teaches the model to copy"
        if seconds < 1 / FRAMES_PER_SECOND:
            return "is shorter than one frame"
        split, speaker = self._rows_by_audio.get(file, (self._path, None))
        if split != self._path:
            return f"is a clip of {split.name}, the other split"
        if None not in (speaker, row.get("speaker")) and speaker != row["speaker"]:
            return f"is spoken by {speaker!r}, and the row by {row['speaker']!r}"
        return None

    @cached_property
    def _rows_by_audio(self) -> dict[Path, tuple[Path, object]]:
        """The file of rows that each clip is in, this or the other split's beside it, and its speaker."""
        others = (other for own, other in _OTHER_SPLIT.items() if self._path.name.startswith(own))
        paths = [path for other in others if (path := self._path.with_name(f"{other}.jsonl")).is_file()]
        return {
            file: (path, row.get("speaker"))
            for path in (self._path, *paths)
            for _, row in _rows_in(path)
            if isinstance(row, dict)
            for file in self._files(row, "audio")
        }


def _script_length_problems(row: dict[str, Any], frames: int, length_s: float | None) -> Iterator[str]:
    """Where only codes are given, the length is known to a frame."""
    shortest_s = length_s or frames / FRAMES_PER_SECOND
    longest_s = length_s or (frames + 1) / FRAMES_PER_SECOND
    with suppress(GrammarError):
        script = _script_of(row)
        if script and not shortest_s - SCRIPT_ROUNDING_S <= script.length_s <= longest_s + SCRIPT_ROUNDING_S:
            yield f"the script adds up to {script.length_s:.2f} s, but the audio lasts {shortest_s:.2f} s"


def _duration_problems(row: dict[str, Any], frames: int) -> Iterator[str]:
    if not frames:
        yield "the audio is shorter than one frame"
    if type(row.get("tokens")) is int and row["tokens"] != frames:
        yield f"tokens is {row['tokens']}, but the audio has {frames} frames"
    text = row.get("text")
    if not isinstance(text, str) or "${" not in text:
        return
    try:
        script = parse(text)
    except GrammarError:
        return
    if script.tokens not in (None, frames):
        yield f"text states ${{token:{script.tokens}}}, but the audio has {frames} frames"
    if (total := sum(unit.tokens or 0 for unit in script.units)) > frames:
        yield f"the sentences' durations add up to {total} tokens, but the audio has {frames} frames"
