"""Who the user said that speakers are: their names, which merge them, and their gender and age."""

from collections.abc import Sequence

import polars as pl

from mosscap_assets.captioning.sentence_table import SUPPLIED
from mosscap_assets.corrections.entries import SpeakerCorrection
from mosscap_resources.store.recordings import text_columns

SPEAKER_KEY = ("recording_id", "speaker")
SCHEMA = pl.Schema({**text_columns(*SPEAKER_KEY, "name", *SUPPLIED), "entry": pl.UInt32})


def corrected_speakers(
    sentences: pl.DataFrame, recordings: pl.DataFrame, corrections: Sequence[SpeakerCorrection]
) -> pl.DataFrame:
    """A row for each speaker of a recording that a correction bears on, with the `entry` that picks them.

    `recordings` has the `speaker` that a manifest names. A gender or age holds for everyone of that name.
    That of a speaker who was merged into them counts only where they have none.
    """
    anchors = [c.recording_id for c in corrections]
    own = sentences.filter(pl.col("recording_id").is_in(anchors)).partition_by("recording_id", as_dict=True)
    picked = [
        (c.recording_id, label, c.same_as or c.name, c.gender, c.age, entry)
        for entry, c in enumerate(corrections)
        if (label := _label_now(c, own.get((c.recording_id,))))
    ]
    named = [
        (None, c.was, c.same_as or c.name, c.gender, c.age, n)
        for n, c in enumerate(corrections)
        if not c.sentence_id
    ]
    facts = [
        (c.person, c.gender, c.age) for c in sorted(corrections, key=lambda c: not c.same_as) if c.person
    ]
    by_name = (
        pl.DataFrame(facts, text_columns("person", *SUPPLIED), orient="row")
        .group_by("person")
        .agg(pl.all().drop_nulls().last())
    )
    in_manifests = (
        recordings.select(SPEAKER_KEY)
        .join(pl.DataFrame(named, SCHEMA, orient="row").drop("recording_id"), "speaker", "left")
        .filter(pl.col("entry").is_not_null() | pl.col("speaker").is_in(by_name["person"].implode()))
        .with_columns(person=pl.coalesce("name", "speaker"))
    )
    by_sentence = pl.DataFrame(picked, SCHEMA, orient="row").with_columns(person="name")
    speakers = pl.concat([by_sentence, in_manifests])
    return speakers.unique(SPEAKER_KEY, keep="first").update(by_name, on="person").drop("person")


def _label_now(correction: SpeakerCorrection, sentences: pl.DataFrame | None) -> str | None:
    """Detected labels change places when speakers are detected again, so a voice is found by its sound."""
    if sentences is None or not (span := correction.span):
        return None
    shared_s = pl.min_horizontal("end_s", span.end_s) - pl.max_horizontal("start_s", span.start_s)
    overlaps = sentences.group_by("speaker").agg(shared_s=shared_s.clip(0).sum())
    return next(iter(overlaps.filter(pl.col("shared_s") > span.duration_s / 2)["speaker"]), None)


def apply_speaker_corrections(sentences: pl.DataFrame, speakers: pl.DataFrame) -> pl.DataFrame:
    joined = sentences.join(
        speakers.drop("entry"), SPEAKER_KEY, "left", suffix="_said", maintain_order="left"
    )
    return joined.with_columns(
        *(pl.coalesce(f"{fact}_said", fact).alias(fact) for fact in SUPPLIED),
        speaker=pl.coalesce("name", "speaker"),
    ).select(sentences.columns)
