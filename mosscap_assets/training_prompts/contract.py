"""What the MOSS-TTS trainer needs of a row. It checks almost nothing itself, and learns what it is given."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_assets.training_prompts.grammar import GrammarError, parse
from mosscap_resources.errors import MosscapError
from mosscap_resources.languages import language_name

PROMPT_FIELDS = ("text", "instruction", "language", "quality", "sound_event", "ambient_sound")
REFERENCE_FIELDS = ("ref_audio", "reference", "reference_audio")
_FORBIDDEN = re.compile(r"<\|.*?\|>|</?user_inst>", re.DOTALL)
_SLOT = re.compile(r"\{(?:reference|instruction|tokens|quality|sound_event|ambient_sound|language|text)\}")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    cause: str


@dataclass(frozen=True)
class Report:
    rows: int
    problems: list[Problem]


def row_problems(row: Mapping[str, Any]) -> list[str]:
    """Everything wrong with a row that shows without opening its audio. Null counts as absent."""
    problems = []
    if row.get("audio_codes") is None and not (isinstance(row.get("audio"), str) and row["audio"].strip()):
        problems.append("audio is missing, or is not a path")
    if row.get("text") is None:
        problems.append('text is missing: the trainer would learn the word "None"')
    for field in PROMPT_FIELDS:
        if (value := row.get(field)) is not None:
            problems += _field_problems(field, value)
    tokens = row.get("tokens")
    if tokens is not None and (type(tokens) is not int or tokens < 1):
        problems.append(f"tokens must be a positive integer, not {tokens!r}")
    return problems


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


def check_file(path: Path) -> Report:
    """Every problem of every line, its audio included. Relative paths start at the file's folder."""
    from mosscap_resources.audio.clips import clip_seconds

    # Variants of a clip follow each other, and share its audio.
    seconds = lru_cache(maxsize=1024)(clip_seconds)
    rows, problems = 0, []
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    rows += 1
                    problems += [
                        Problem(number, cause) for cause in _line_problems(line, path.parent, seconds)
                    ]
    except OSError as error:
        raise MosscapError(f"{path} cannot be read: {error.strerror}.") from None
    if not rows:
        problems.append(Problem(1, "the file has no rows, which aborts the trainer's preparation"))
    return Report(rows, problems)


def _line_problems(line: bytes, folder: Path, seconds: Callable[[Path], float]) -> Iterator[str]:
    try:
        row = json.loads(line.decode("utf-8"))
    except ValueError as error:
        yield f"not a line of UTF-8 JSON: {error}"
        return
    if not isinstance(row, dict):
        yield "not a JSON object"
        return
    yield from row_problems(row)
    frames = len(row["audio_codes"]) if isinstance(row.get("audio_codes"), list) else None
    for field in REFERENCE_FIELDS if frames is not None else ("audio", *REFERENCE_FIELDS):
        if isinstance(name := row.get(field), str) and name.strip():
            try:
                length_s = seconds(folder / name)
            except (MosscapError, ValueError) as error:
                yield f"{field}: {error}"
            else:
                frames = math.floor(length_s * FRAMES_PER_SECOND + 1e-6) if field == "audio" else frames
    if frames is not None:
        yield from _duration_problems(row, frames)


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
