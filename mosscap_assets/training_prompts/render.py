"""One training row from a stored clip. Light enough for a training loop: no Dagster, torch or database."""

import hashlib
import json
import struct
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from mosscap_assets.captioning.lexicon import Lexicon, concept_of, slot_for
from mosscap_assets.captioning.lexicon.concepts import EFFORTS
from mosscap_assets.captioning.lexicon.wording import StoredClip, StoredSentence, Wording, caption_of
from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_assets.training_prompts.notation.inline import Unit, write
from mosscap_assets.training_prompts.notation.script import script_lines, sentence_lines, write_script
from mosscap_resources.config.section import Section
from mosscap_resources.errors import MosscapError

InstructionKind = Literal["rich", "short", "speaker", "moved"]
Notation = Literal["inline", "script", "sft3"]
ROUNDING = 1e-9
_EFFORT_SLOTS = frozenset(map(slot_for, EFFORTS))
_DRAWS = struct.Struct("<5I")


class AugmentSettings(Section):
    """How much markup each row keeps. A model that saw only full markup would come to need it."""

    enabled: bool = Field(
        True,
        description="false writes one fully annotated row for each clip, worded as in the view `captions`.",
    )
    seed: int = Field(0, description="Another seed gives other random choices and synonyms.")
    variants: int = Field(
        1, ge=1, le=100, description="The number of rows for each clip. Each is drawn independently."
    )
    bare_share: float = Field(
        0.35, ge=0, le=1, description="The share of rows with no captions, bursts or pauses."
    )
    pause_share: float = Field(
        0.5, ge=0, le=1, description="The share of rows that keep their pauses; at most 1 - bare_share."
    )
    duration_share: float = Field(0.5, ge=0, le=1, description="The share of rows that state their duration.")
    short_instruction_share: float = Field(
        0.15,
        ge=0,
        le=1,
        description="The share of rows whose instruction is a short tag. A persona is never shortened.",
    )
    speaker_instruction_share: float = Field(
        0.2, ge=0, le=1, description="The share of rows whose instruction only says who speaks."
    )
    moved_emotions_share: float = Field(
        0.15,
        ge=0,
        le=1,
        description="The share of rows whose emotions move from the text to the instruction. The rows "
        "left by these three shares get the full instruction.",
    )
    quotes: bool = Field(
        False,
        description="Put each sentence in double quotes. This is known to raise the model's word error rate.",
    )
    duration: Literal["field", "inline", "sentence"] = Field(
        "field",
        description="Where a duration is stated. `field` uses the row's tokens field. `inline` and "
        "`sentence` write ${token:N} in the text, once for the clip or before each sentence; "
        "the trainer learns that as literal text.",
    )

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.bare_share + self.pause_share > 1 + ROUNDING:
            raise ValueError(
                f"a bare row has no pauses, so with bare_share = {self.bare_share:g}, pause_share can "
                f"be at most {1 - self.bare_share:g}, not {self.pause_share:g}"
            )
        total = self.short_instruction_share + self.speaker_instruction_share + self.moved_emotions_share
        if total > 1 + ROUNDING:
            raise ValueError(
                "short_instruction_share, speaker_instruction_share and moved_emotions_share can add "
                f"up to at most 1, not {total:g}"
            )
        return self


class Draw(NamedTuple):
    """What one row keeps."""

    bare: bool
    pauses: bool
    duration: bool
    instruction: InstructionKind
    synonym_salt: str


def uniform_draws(salt: str) -> list[float]:
    """Five numbers from 0 up to 1, the same in every process."""
    return [number / 2**32 for number in _DRAWS.unpack_from(hashlib.sha256(salt.encode()).digest())]


def draw(clip_id: str, variant: int, settings: AugmentSettings) -> Draw:
    """A function of the seed, the clip's id and the variant number, and of nothing else."""
    if not settings.enabled:
        return Draw(False, True, True, "rich", clip_id)
    salt = f"{settings.seed}:{clip_id}:{variant}"
    markup, duration, instruction, *_ = uniform_draws(salt)
    kind: InstructionKind = "rich"
    if (instruction := instruction - settings.short_instruction_share) < 0:
        kind = "short"
    elif (instruction := instruction - settings.speaker_instruction_share) < 0:
        kind = "speaker"
    elif instruction < settings.moved_emotions_share:
        kind = "moved"
    # Bare rows and rows with pauses take opposite ends of one draw, so both shares are of all rows.
    bare = markup < settings.bare_share
    pauses = not bare and markup >= 1 - settings.pause_share
    return Draw(bare, pauses, duration < settings.duration_share, kind, salt)


def render_variant(
    clip: str | StoredClip,
    variant: int,
    settings: AugmentSettings,
    lexicon: Lexicon,
    notation: Notation = "inline",
) -> dict[str, Any]:
    """The row's id, instruction, text, language, concepts and any tokens. With `audio` it is the trainer's.

    `clip` is the `clip` of a line of export/clips.jsonl, parsed or as JSON. Pass the epoch as `variant`.
    """
    stored = json.loads(clip) if isinstance(clip, str) else clip
    return render(stored, variant, settings, lexicon, notation)[0]


def render(
    clip: StoredClip,
    variant: int,
    settings: AugmentSettings,
    lexicon: Lexicon,
    notation: Notation,
    *,
    annotated: bool = False,
) -> tuple[dict[str, Any], Wording]:
    """The row, and the phrases that went into it. An `annotated` one keeps every caption in its place."""
    drawn = draw(clip["id"], variant, settings)
    if annotated or (variant == 0 and clip.get("corrected")):
        drawn = drawn._replace(bare=False, instruction="rich")
    elif "persona" in clip:
        drawn = drawn._replace(instruction="rich")
    if variant == 0:
        drawn = _sparing_the_rare(clip, drawn)
    wording = Wording(lexicon, drawn.synonym_salt, clip["style"])
    instruction = _instruction(
        clip, drawn, wording, names_rare=variant == 0, timed_bursts=notation != "inline"
    )
    placement = (settings.duration if notation == "inline" else "field") if drawn.duration else None
    if notation != "inline":
        instruction = _script(clip, instruction, drawn, wording, names_rare=variant == 0)
        text = write(Unit(sentence["text"]) for sentence in clip["sentences"])
        text = script_lines(instruction) if notation == "sft3" else text
    else:
        units = _units(clip, drawn, wording, settings.quotes, timed=placement == "sentence")
        text = write(units, clip["tokens"] if placement == "inline" else None)
    row: dict[str, Any] = {"id": f"{clip['id']}-{variant}", "instruction": instruction, "text": text}
    if placement == "field":
        row["tokens"] = clip["tokens"]
    if clip["language"]:
        row["language"] = clip["language"]
    row["concepts"] = wording.concepts()
    return row, wording


def _rare_slots(clip: StoredClip, *, efforts: bool = True, bursts: bool = True) -> list[str]:
    """The emotions, vocal effort and bursts of the clip's sentences, each at its strongest."""
    slots = [
        slot
        for sentence in clip["sentences"]
        for slot in (
            *sentence.get("emotions", ()),
            *(each for each in sentence.get("delivery", ()) if efforts and each in _EFFORT_SLOTS),
            *filter(None, [sentence.get("burst")] * bursts),
        )
    ]
    strongest = {concept_of(slot): slot for slot in sorted(slots)}
    return list(dict.fromkeys(strongest[concept_of(slot)] for slot in slots))


def _sparing_the_rare(clip: StoredClip, drawn: Draw) -> Draw:
    """Gives a row an instruction that can name what is rare. A persona cannot, so its row is not bare."""
    left_out = drawn.bare and _rare_slots(clip)
    if "persona" in clip:
        return drawn._replace(bare=False) if left_out else drawn
    if "bursts" in clip and drawn.instruction in ("short", "speaker"):
        return drawn._replace(instruction="rich")
    is_steady = "feeling" in clip or not _EFFORT_SLOTS.isdisjoint(clip.get("manner", ()))
    return (
        drawn._replace(instruction="short")
        if drawn.instruction == "speaker" and (left_out or is_steady)
        else drawn
    )


def _caption(clip: StoredClip, position: int, drawn: Draw, wording: Wording) -> str | None:
    if drawn.bare:
        return None
    phrases = wording.phrases(clip["sentences"][position], position, emotions=drawn.instruction != "moved")
    return caption_of(phrases, clip["style"]) or None


def _units(clip: StoredClip, drawn: Draw, wording: Wording, quotes: bool, *, timed: bool) -> Iterator[Unit]:
    for position, sentence in enumerate(clip["sentences"]):
        caption, frames = _caption(clip, position, drawn, wording), sentence["tokens"] if timed else None
        has_burst = "burst" in sentence and not drawn.bare
        burst = wording.phrase(sentence["burst"], position) if has_burst else None
        for words, pause in _between_pauses(sentence) if drawn.pauses else [(sentence["text"], None)]:
            yield Unit(words, caption, burst, frames, pause, quotes)
            caption = burst = frames = None


def _script(clip: StoredClip, general: str, drawn: Draw, wording: Wording, *, names_rare: bool) -> str:
    """Every row accounts for all its time, so even a bare one keeps its pauses and its timed bursts."""
    lines, untimed = [], []
    for position, sentence in enumerate(clip["sentences"]):
        if "span" not in sentence:
            raise MosscapError(f"The clip {clip['id']} was stored without times. Run `mosscap run` again.")
        start_s, end_s = sentence["span"]
        edges = [start_s, *(edge for pause in sentence.get("pause_spans", ()) for edge in pause), end_s]
        words = (words for words, _ in _between_pauses(sentence))
        stretches = zip(words, zip(edges[::2], edges[1::2], strict=True), strict=True)
        burst = None
        if "burst_span" in sentence:
            burst = wording.phrase(sentence["burst"], position), sentence["burst_span"]
        elif "burst" in sentence and (names_rare or not drawn.bare):
            untimed.append(sentence["burst"])
        lines += sentence_lines(stretches, _caption(clip, position, drawn, wording), burst)
    if untimed:  # The notation has no burst without a measured length.
        general += "." * general[-1].isalnum() + " " + wording.vocal_sounds(dict.fromkeys(untimed))
    return write_script(general, lines, clip["tokens"] / FRAMES_PER_SECOND)


def _between_pauses(sentence: StoredSentence) -> Iterator[tuple[str, float | None]]:
    """The sentence's stretches of words, each with the pause after it."""
    start = 0
    for stop, seconds in sentence.get("pauses", ()):
        yield sentence["text"][start:stop].strip(), seconds
        start = stop
    yield sentence["text"][start:].strip(), sentence.get("pause")


def _instruction(
    clip: StoredClip, drawn: Draw, wording: Wording, *, names_rare: bool, timed_bursts: bool
) -> str:
    if drawn.instruction == "speaker":
        return wording.speaker_instruction(clip)
    moved = []
    if drawn.bare and names_rare:
        moved = _rare_slots(clip, bursts=not timed_bursts)
    elif drawn.instruction == "moved":
        moved = _rare_slots(clip, efforts=False, bursts=False)
    if drawn.instruction == "short":
        return wording.short_instruction(clip, moved)
    return wording.rich_instruction(clip, moved, bursts=names_rare or not drawn.bare)
