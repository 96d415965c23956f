"""corrections.toml: what the user decided about single sentences after listening."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl
import tomlkit
from pydantic import Field, ValidationError

from mosscap_assets.captioning.carry_over import Heard, Share, find_passage
from mosscap_resources.errors import MosscapError
from mosscap_resources.files import read_text, read_toml, write_text
from mosscap_resources.keys import digest
from mosscap_resources.section import Section

CORRECTIONS_FILE = "corrections.toml"
HEADER = """\
# Corrections, one [[correction]] a sentence. `mosscap review` writes them, and you may edit them.
# Each applies while the words of `was` are heard in the span that its id names.
"""
# These judged the old words, so they say nothing about a corrected transcript.
TRANSCRIPT_MEASURES = ("confidence", "recheck_wer", "transcript_wer", "syllables_per_s")


class Correction(Section):
    sentence_id: str
    was: str
    drop: bool = False
    text: str | None = Field(None, pattern=r"\w")
    caption: list[str] | None = Field(None, max_length=5)

    @property
    def recording_id(self) -> str:
        return self.sentence_id.partition("-")[0]

    @property
    def changes_nothing(self) -> bool:
        return not self.drop and self.text is None and self.caption is None


class CorrectionsFile(Section):
    correction: list[Correction] = Field(default_factory=list)


def read_corrections(path: Path) -> list[Correction]:
    if not path.exists():
        return []
    try:
        corrections = CorrectionsFile.model_validate(read_toml(path)).correction
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        keys = ", ".join(Correction.model_fields)
        raise MosscapError(f"{path}: {where}: {problem['msg']}. A [[correction]] has: {keys}") from error
    for (sentence_id, _), count in Counter((c.sentence_id, c.was) for c in corrections).items():
        if count > 1:
            raise MosscapError(f"{path}: sentence {sentence_id} is corrected {count} times. Keep one.")
    for correction in corrections:
        for phrase in correction.caption or ():
            if not phrase.strip() or set(phrase) & set('()[]{}<>|$"\n'):
                raise MosscapError(
                    f"{path}: sentence {correction.sentence_id}: {phrase!r} is empty or holds markup"
                )
    return corrections


def save_correction(path: Path, correction: Correction) -> None:
    """Add, replace or, if it changes nothing, remove one correction. The user's comments stay."""
    document = tomlkit.parse(read_text(path) if path.exists() else HEADER)
    tables = document.setdefault("correction", tomlkit.aot())
    for position, table in enumerate(tables):
        if (table["sentence_id"], table["was"]) == (correction.sentence_id, correction.was):
            del tables[position]
            break
    if not correction.changes_nothing:
        tables.append(correction.model_dump(exclude_defaults=True))
    write_text(path, tomlkit.dumps(document))


class Outcome(NamedTuple):
    """What the corrections make of one sentence."""

    sentence_id: str
    dropped: bool
    corrected_text: str | None
    all_checked: bool
    """Whether the corrected transcripts cover every word."""
    caption_override: list[str] | None


OUTCOME_SCHEMA = pl.Schema(
    zip(Outcome._fields, (pl.String, pl.Boolean, pl.String, pl.Boolean, pl.List(pl.String)), strict=True)
)


class Resolution(NamedTuple):
    outcomes: list[Outcome]
    lost: list[Correction]
    """Those that could not be applied, or only in part."""
    by_sentence: dict[str, list[Correction]]
    """By the id of the sentence that now holds their words, in order of precedence."""

    def first_sentences(self) -> dict[tuple[str, str], str]:
        """By a correction's `sentence_id` and `was`: the first sentence that now holds its words."""
        latest_first = sorted(self.by_sentence.items(), reverse=True)
        return {(c.sentence_id, c.was): now for now, own in latest_first for c in own}


def resolve(sentences: pl.DataFrame, corrections: Sequence[Correction]) -> Resolution:
    corrected = sentences.filter(pl.col("recording_id").is_in([c.recording_id for c in corrections]))
    now = defaultdict(list)
    for recording_id, *row in (
        corrected.sort("start_s", "end_s").select("recording_id", *Heard._fields).rows()
    ):
        now[recording_id].append(Heard(*row))
    exact = {(row.sentence_id, row.text): row for rows in now.values() for row in rows}

    claims: dict[Heard, list[tuple[Correction, Share]]] = defaultdict(list)
    lost = []
    # A sentence's own correction goes first, then the longest of those made when it was cut otherwise.
    for c in sorted(corrections, key=lambda c: ((c.sentence_id, c.was) not in exact, -len(c.was), digest(c))):
        if own := exact.get((c.sentence_id, c.was)):
            shares = [Share(own, 0, len(own.text), c.text)]
        elif not (shares := find_passage(c.sentence_id, c.was, c.text, now[c.recording_id])):
            lost.append(c)
        for share in shares:
            claims[share.sentence].append((c, share))
    outcomes = [_outcome(row, claimed, lost) for row, claimed in claims.items()]
    by_sentence = {row.sentence_id: [c for c, _ in claimed] for row, claimed in claims.items()}
    return Resolution(outcomes, [c for c in corrections if c in lost], by_sentence)


def _outcome(row: Heard, claims: list[tuple[Correction, Share]], lost: list[Correction]) -> Outcome:
    """Adds to `lost` the corrections that an earlier one overrules."""
    caption = next((c.caption for c, _ in claims if c.caption is not None), None)
    lost += [c for c, _ in claims if c.caption not in (None, caption)]
    edits: list[Share] = []
    for c, share in claims:
        if share.reworded is None:
            continue
        if any(share.start < other.stop and other.start < share.stop for other in edits):
            lost.append(c)
        else:
            edits.append(share)
    text = unchecked = row.text
    for _, start, stop, reworded in sorted(edits, reverse=True):
        text, unchecked = f"{text[:start]}{reworded}{text[stop:]}", unchecked[:start] + unchecked[stop:]
    dropped = any(c.drop for c, _ in claims)
    return Outcome(row.sentence_id, dropped, text if edits else None, not unchecked.strip(), caption)


def apply_corrections(sentences: pl.DataFrame, corrections: Sequence[Correction]) -> pl.DataFrame:
    """`heard` keeps the words that the offsets in `pauses` count in."""
    outcomes = pl.DataFrame(resolve(sentences, corrections).outcomes, OUTCOME_SCHEMA, orient="row")
    unchecked = ~pl.col("all_checked").fill_null(False)
    return (
        sentences.join(outcomes, on="sentence_id", how="left", maintain_order="left")
        .with_columns(
            *(pl.when(unchecked).then(pl.col(name)).alias(name) for name in TRANSCRIPT_MEASURES),
            heard="text",
            text=pl.coalesce("corrected_text", "text"),
            rejected=pl.coalesce("rejected", pl.when("dropped").then(pl.lit("dropped_in_review"))),
        )
        .drop("dropped", "corrected_text", "all_checked")
    )
