"""corrections.toml: what the user decided about single sentences after listening."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import tomlkit
from pydantic import Field, ValidationError

from mosscap_resources.errors import MosscapError
from mosscap_resources.files import read_text, read_toml, write_text
from mosscap_resources.section import Section

CORRECTIONS_FILE = "corrections.toml"
HEADER = """\
# Corrections, one [[correction]] a sentence. `mosscap review` writes them, and you may edit them.
# Each applies only while a sentence has this id and was transcribed as `was`.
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


def corrections_frame(corrections: Sequence[Correction]) -> pl.DataFrame:
    """Keyed by `sentence_id` and `text`, as the sentences that they correct are."""
    return pl.DataFrame(
        [(c.sentence_id, c.was, c.drop, c.text, c.caption) for c in corrections],
        schema={
            "sentence_id": pl.String,
            "text": pl.String,
            "dropped": pl.Boolean,
            "corrected_text": pl.String,
            "caption_override": pl.List(pl.String),
        },
        orient="row",
    )


def apply_corrections(sentences: pl.DataFrame, corrections: Sequence[Correction]) -> pl.DataFrame:
    reworded = pl.col("corrected_text").is_not_null()
    return (
        sentences.join(
            corrections_frame(corrections), on=["sentence_id", "text"], how="left", maintain_order="left"
        )
        .with_columns(
            *(pl.when(~reworded).then(pl.col(name)).alias(name) for name in TRANSCRIPT_MEASURES),
            text=pl.coalesce("corrected_text", "text"),
            rejected=pl.coalesce("rejected", pl.when("dropped").then(pl.lit("dropped_in_review"))),
        )
        .drop("dropped", "corrected_text")
    )
