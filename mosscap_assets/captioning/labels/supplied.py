"""Puts a recording's supplied emotion and caption on its sentences."""

import re

import polars as pl
from rapidfuzz.distance import Indel

from mosscap_assets.captioning.labels.reader import LabelReader
from mosscap_assets.captioning.lexicon import Lexicon, concept_of
from mosscap_assets.captioning.markup import MAX_PHRASES, has_words, sanitize_text, split_phrases
from mosscap_assets.captioning.sentence_table import SENTENCE_SCHEMA, Origin

SAME_WORDS = 0.6
"""The similarity from which a caption is a transcript. Unrelated texts reach about 0.4."""
_VALUES = ["supplied_emotion", "supplied_intensity"]
_CAPTIONED = ("recording_id", "caption_override", "labels", "persona")


def with_supplied_labels(sentences: pl.DataFrame, reader: LabelReader, lexicon: Lexicon) -> pl.DataFrame:
    labelled = sentences.with_columns(labels=read_labels(sentences.select(_VALUES), reader))
    recordings = (
        labelled.drop_nulls("supplied_caption")
        .group_by("recording_id")
        .agg(pl.col("supplied_caption", "labels", "persona").first(), pl.col("text").str.join(" "))
    )
    rows = [
        (recording_id, *_as_written(caption, labels or [], persona, lexicon))
        for recording_id, caption, labels, persona, spoken in recordings.iter_rows()
        if has_words(caption) and not is_transcript(caption, spoken, lexicon)
    ]
    captions = pl.DataFrame(rows, {name: SENTENCE_SCHEMA[name] for name in _CAPTIONED}, orient="row")
    has_caption = pl.col("caption_override").is_not_null()
    return labelled.update(captions, on="recording_id").with_columns(
        as_written=pl.col("caption_override").list.len().fill_null(0) > 0,
        origin=pl.when(has_caption | pl.col("labels").is_not_null())
        .then(pl.lit(Origin.SUPPLIED))
        .otherwise("origin"),
    )


def read_labels(values: pl.DataFrame, reader: LabelReader) -> pl.Series:
    """The slots for each row of emotions, or of emotions and intensities."""
    distinct = values.unique().drop_nulls(values.columns[0])
    slots = pl.Series([reader.slots(*row) for row in distinct.iter_rows()], dtype=SENTENCE_SCHEMA["labels"])
    read = distinct.with_columns(slots=slots)
    return values.join(read, values.columns, "left", nulls_equal=True, maintain_order="left")["slots"]


def is_transcript(caption: str, spoken: str, lexicon: Lexicon) -> bool:
    if all(lexicon.meaning(phrase.casefold()) for phrase in split_phrases(caption)):
        return False
    letters = (re.sub(r"[\W_]+", "", text.casefold()) for text in (caption, spoken))
    return Indel.normalized_similarity(*letters) >= SAME_WORDS


def _as_written(
    caption: str, labels: list[str], persona: str | None, lexicon: Lexicon
) -> tuple[list[str], list[str], str | None]:
    """The inline phrases, labels and persona. What is too long to stand inline becomes the instruction."""
    words = sanitize_text(caption)
    parts = split_phrases(words)
    said = {lexicon.meaning(part.casefold()) for part in parts}
    further = [slot for slot in labels if concept_of(slot) not in said]
    if len(parts) + len(further) > MAX_PHRASES or not all(map(has_words, parts)):
        return [], labels, f"{persona or ''} {caption}".strip()
    return (words.removesuffix(".") if further else words).split(", "), further, persona
