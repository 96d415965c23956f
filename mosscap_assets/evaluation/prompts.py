"""An evaluation's prompts as JSON lines: a training row's fields, and what each prompt tests."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_assets.training_prompts.notation.script import script_lines
from mosscap_resources.errors import MosscapError, first_problem
from mosscap_resources.system.files import read_text
from mosscap_resources.text.languages import normalize_language
from mosscap_resources.text.syllables import syllables

PROMPTS_FILE = "prompts.jsonl"
FILE_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}$"
"""Ids and the names of evaluations become names of files."""
PAUSE, LENGTH, GENDER = "pause", "length", "gender"
SYLLABLES_PER_S = 4.2
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\$\{token:\d+\}")


class Comparison(BaseModel):
    """A prompt and its `control` differ in one direction."""

    kind: Literal["pair", "rung", "neighbours"]
    concept: str
    control: str
    chance: tuple[str, str]
    """Two takes of one prompt."""
    level: int | None = None
    sentence: int | None = None
    """The one that has the direction, if not all do."""


class Prompt(BaseModel):
    """Other fields are ignored, so that a training row can serve as one."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(pattern=FILE_NAME)
    instruction: str | None = None
    text: str = Field(pattern=r"\w")
    language: str
    tokens: int | None = Field(None, gt=0)
    ref_audio: str | None = None
    concepts: list[str] = []
    asked_s: float | None = None
    """The length of the pause or of the take, if the prompt states one."""
    test: Comparison | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, row: object) -> object:
        return {name.strip().lower(): value for name, value in row.items()} if isinstance(row, dict) else row

    @property
    def language_code(self) -> str:
        return normalize_language(self.language)

    @property
    def words(self) -> str:
        return " ".join(_BRACKETS.sub(" ", self.text).split())

    @property
    def markup(self) -> list[str]:
        """Each bracket, in either notation."""
        return _BRACKETS.findall(script_lines(self.instruction or "") or self.text)

    @property
    def longest_s(self) -> float:
        """A take that goes on for longer has run away. A bracket may ask for a pause or a sound."""
        spoken_s = syllables(self.words, self.language_code) / SYLLABLES_PER_S
        return round(3 * max(spoken_s, (self.tokens or 0) / FRAMES_PER_SECOND) + 8 + 3 * len(self.markup))


def as_lines(prompts: Sequence[Prompt]) -> str:
    return "".join(prompt.model_dump_json(exclude_none=True) + "\n" for prompt in prompts)


def read_prompts(path: Path) -> list[Prompt]:
    prompts = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                prompts.append(prompt := Prompt.model_validate_json(line))
                _ = prompt.language_code
        except ValidationError as error:
            raise MosscapError(f"{path}, line {number}: {first_problem(error)}") from error
        except MosscapError as error:
            raise MosscapError(f"{path}, line {number}: {error}") from error
    if not prompts:
        raise MosscapError(f"{path} holds no prompt. Write some with `mosscap evaluate prompts`.")
    if twice := [name for name, count in Counter(each.id.lower() for each in prompts).items() if count > 1]:
        raise MosscapError(f"{path}: the id {twice[0]} is given twice.")
    known = {prompt.id for prompt in prompts}
    for prompt in prompts:
        if prompt.test and (lacking := {prompt.test.control, *prompt.test.chance} - known):
            raise MosscapError(
                f"{path}: {prompt.id} is compared with {min(lacking)}, which is not in the file."
            )
    return prompts
