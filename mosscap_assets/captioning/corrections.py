"""corrections.toml: what the user decided about single sentences and speakers after listening."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import polars as pl
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from mosscap_assets.captioning.carry_over import Heard, Share, find_passage
from mosscap_assets.captioning.markup import MAX_PHRASES, has_words
from mosscap_assets.captioning.person import supplied_age
from mosscap_assets.captioning.typed_transcript import Typed, read_typed, take_in_tagged_sounds
from mosscap_resources.errors import MosscapError
from mosscap_resources.files import parse_toml, read_text
from mosscap_resources.keys import digest
from mosscap_resources.section import Section

CORRECTIONS_FILE = "corrections.toml"
# These judged the old words, so they say nothing about a corrected transcript.
TRANSCRIPT_MEASURES = ("confidence", "recheck_wer", "transcript_wer", "syllables_per_s")
DROPPED = "dropped_in_review"
# Release 0.1 left this behind when the last correction was undone, and TOML allows no table after it.
_EMPTY_LIST = re.compile(r"^correction = \[\]$", re.MULTILINE)

Words = Annotated[str, BeforeValidator(lambda value: " ".join(str(value).split())), Field(pattern=r"\w")]


class Correction(Section):
    sentence_id: str
    was: str
    drop: bool = False
    keep: bool = False
    text: str | None = None
    caption: list[str] | None = Field(None, max_length=MAX_PHRASES)

    @property
    def recording_id(self) -> str:
        return self.sentence_id.partition("-")[0]

    @cached_property
    def typed(self) -> Typed | None:
        return None if self.text is None else read_typed(self.text, self.was)

    @field_validator("caption")
    @classmethod
    def _holds_no_markup(cls, caption: list[str] | None) -> list[str] | None:
        for phrase in caption or ():
            if not has_words(phrase) or set(phrase) & set('()[]{}<>|$"\n'):
                raise ValueError(f"{phrase!r} is empty or holds markup")
        return caption

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.drop and self.keep:
            raise ValueError("A sentence is either dropped or kept.")
        _ = self.typed
        return self


class SpeakerCorrection(Section):
    """Of whoever speaks that sentence, in its recording. With no id, of the speaker that a manifest names."""

    sentence_id: str = ""
    was: Words
    name: Words | None = None
    gender: Words | None = None
    age: Words | None = None

    @property
    def recording_id(self) -> str:
        return self.sentence_id.partition("-")[0]

    @property
    def person(self) -> str | None:
        """The name under which they are one speaker in all recordings."""
        return self.name or (None if self.sentence_id else self.was)

    @field_validator("age")
    @classmethod
    def _is_an_age(cls, age: str | None) -> str | None:
        if age and not supplied_age(age):
            raise ValueError(f"{age!r} is no age. Give years, a decade, or a word such as young or adult.")
        return age


Entry = Correction | SpeakerCorrection
TABLES: dict[str, type[Entry]] = {"correction": Correction, "speaker": SpeakerCorrection}


class Corrections(Section):
    sentences: list[Correction] = Field([], alias="correction")
    speakers: list[SpeakerCorrection] = Field([], alias="speaker")

    def of(self, recording_id: str) -> Self:
        """Those of one recording's sentences."""
        own = [c for c in self.sentences if c.recording_id == recording_id]
        return self.model_copy(update={"sentences": own, "speakers": []})


def corrections_text(path: Path) -> str:
    return _EMPTY_LIST.sub("", read_text(path)) if path.exists() else ""


def read_corrections(path: Path) -> Corrections:
    try:
        corrections = Corrections.model_validate(parse_toml(corrections_text(path), path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        keys = "".join(f". A [[{name}]] has: {', '.join(kind.model_fields)}" for name, kind in TABLES.items())
        hint = "" if problem["type"] == "value_error" else keys
        raise MosscapError(f"{path}: {where}: {first_cause(error)}{hint}") from error
    for entries in (corrections.sentences, corrections.speakers):
        for (sentence_id, was), count in Counter((c.sentence_id, c.was) for c in entries).items():
            if count > 1:
                raise MosscapError(f"{path}: {sentence_id or was} is corrected {count} times. Keep one.")
    said = {(c.person, fact, getattr(c, fact)) for c in corrections.speakers for fact in ("gender", "age")}
    for (person, fact), count in Counter(each[:2] for each in said if all(each)).items():
        if count > 1:
            raise MosscapError(f"{path}: the entries for {person} disagree on the {fact}. Keep one.")
    return corrections


def first_cause(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ")


class Outcome(NamedTuple):
    """What the corrections make of one sentence."""

    sentence_id: str
    drop: bool
    keep: bool
    corrected_text: str | None
    all_checked: bool
    """Whether the corrected transcripts cover every word."""
    caption_override: list[str] | None
    typed_burst: str | None
    burst_closes: bool


OUTCOME_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(Outcome._fields, pl.Boolean()),
        **dict.fromkeys(("sentence_id", "corrected_text", "typed_burst"), pl.String()),
        "caption_override": pl.List(pl.String),
    }
)


class Resolution(NamedTuple):
    outcomes: list[Outcome]
    lost: Sequence[Entry]
    """Those that could not be applied, or only in part."""
    by_sentence: dict[str, list[Correction]]
    """By the id of the sentence that now holds their words, in order of precedence."""

    def first_sentences(self) -> dict[tuple[str, str], str]:
        """By a correction's `sentence_id` and `was`: the first sentence that now holds its words."""
        latest_first = sorted(self.by_sentence.items(), reverse=True)
        return {(c.sentence_id, c.was): now for now, own in latest_first for c in own}


class _Claim(NamedTuple):
    correction: Correction
    share: Share
    burst: str | None


def resolve(sentences: pl.DataFrame, corrections: Sequence[Correction]) -> Resolution:
    corrected = sentences.filter(pl.col("recording_id").is_in([c.recording_id for c in corrections]))
    now = defaultdict(list)
    for recording_id, *row in (
        corrected.sort("start_s", "end_s").select("recording_id", *Heard._fields).rows()
    ):
        now[recording_id].append(Heard(*row))
    exact = {(row.sentence_id, row.text): row for rows in now.values() for row in rows}

    claims: dict[Heard, list[_Claim]] = defaultdict(list)
    lost = []
    # A sentence's own correction goes first, then the longest of those made when it was cut otherwise.
    for c in sorted(corrections, key=lambda c: ((c.sentence_id, c.was) not in exact, -len(c.was), digest(c))):
        words, burst, closes = c.typed or (None, None, False)
        if own := exact.get((c.sentence_id, c.was)):
            shares = [Share(own, 0, len(own.text), words)]
        elif not (shares := find_passage(c.sentence_id, c.was, words, now[c.recording_id])):
            lost.append(c)
        for share in shares:
            claims[share.sentence].append(_Claim(c, share, burst if share is shares[-closes] else None))
    outcomes = [_outcome(row, claimed, lost) for row, claimed in claims.items()]
    by_sentence = {row.sentence_id: [c for c, *_ in claimed] for row, claimed in claims.items()}
    unapplied = set(map(id, lost))
    return Resolution(outcomes, [c for c in corrections if id(c) in unapplied], by_sentence)


def _outcome(row: Heard, claims: list[_Claim], lost: list[Correction]) -> Outcome:
    """Adds to `lost` the corrections that an earlier one overrules."""
    caption = next((c.caption for c, *_ in claims if c.caption is not None), None)
    lost += [c for c, *_ in claims if c.caption not in (None, caption)]
    edits: list[Share] = []
    for c, share, _ in claims:
        if share.reworded is None:
            continue
        if any(share.start < other.stop and other.start < share.stop for other in edits):
            lost.append(c)
        else:
            edits.append(share)
    text = unchecked = row.text
    for _, start, stop, reworded in sorted(edits, reverse=True):
        text, unchecked = f"{text[:start]}{reworded}{text[stop:]}", unchecked[:start] + unchecked[stop:]
    drop = any(c.drop for c, *_ in claims)
    # What the user vouched for is the cut that they heard, and no more.
    keep = not drop and any(c.keep and share[1:3] == (0, len(row.text)) for c, share, _ in claims)
    lost += [c for c, *_ in claims if c.keep and not keep]
    tags = ((burst, c.typed.burst_closes) for c, _, burst in claims if burst and c.typed)
    reworded, all_checked = text if edits else None, not unchecked.strip()
    return Outcome(row.sentence_id, drop, keep, reworded, all_checked, caption, *next(tags, (None, False)))


def apply_corrections(sentences: pl.DataFrame, corrections: Sequence[Correction]) -> pl.DataFrame:
    """`heard` keeps the words that the offsets in `pauses` count in. `overrule_rejections` completes this."""
    present = set(sentences["recording_id"].unique())
    own = [c for c in corrections if c.recording_id in present]
    outcomes = pl.DataFrame(resolve(sentences, own).outcomes, OUTCOME_SCHEMA, orient="row")
    unchecked = ~pl.col("all_checked").fill_null(False)
    corrected = sentences.join(outcomes, on="sentence_id", how="left", maintain_order="left").with_columns(
        *(pl.when(unchecked).then(pl.col(name)).alias(name) for name in TRANSCRIPT_MEASURES),
        pl.col("drop", "keep").fill_null(False),
        heard="text",
        text=pl.coalesce("corrected_text", "text"),
        burst=pl.coalesce("typed_burst", "burst"),
        rejected=pl.when("drop").then(pl.lit(DROPPED)).when("keep").then(None).otherwise("rejected"),
        as_written=pl.any_horizontal(pl.col("caption_override", "typed_burst").is_not_null()),
    )
    tagged = dict(outcomes.drop_nulls("typed_burst").select("sentence_id", "burst_closes").iter_rows())
    return take_in_tagged_sounds(corrected, tagged).drop(
        "drop", "corrected_text", "all_checked", "typed_burst", "burst_closes"
    )


def overrule_rejections(sentences: pl.DataFrame) -> pl.DataFrame:
    """After every check has had its say."""
    return sentences.with_columns(rejected=pl.when(~pl.col("keep")).then("rejected"))
