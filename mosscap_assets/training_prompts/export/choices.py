"""What only the whole corpus can settle: which clips are exported, on which side, and in how many rows."""

import duckdb
import polars as pl

from mosscap_assets.training_prompts.export.condition import passing_clips
from mosscap_assets.training_prompts.export.origins import match_people
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_assets.training_prompts.export.split import held_out
from mosscap_assets.training_prompts.references import ReferenceClip, References
from mosscap_assets.training_prompts.render import Notation
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.tables import StoreTable

CHOICES = StoreTable(
    "export_choices",
    pl.Schema(
        {
            **text_columns("clip_id", "recording_id", "language_code", "speaker", "label", "name", "source"),
            **dict.fromkeys(("start_s", "end_s", "duration_s", "short_db"), pl.Float64),
            **text_columns("left_out", "split", "held_as", "audio", "voice", "take"),
            **dict.fromkeys(("usual_rows", "variants"), pl.Int32),
            "ref_audio": pl.List(pl.String),
        }
    ),
    in_parts=False,
)
"""A row a clip. `left_out` names the setting that did so, and `ref_audio` has an entry for each variant."""
CHOSEN = f"current_files('{CHOICES.name}')"
COMMON_SHARE = 0.1
"""Rare emotions are drawn up towards the commonest one, or this share of the clips if that is more."""

_KEPT = pl.col("left_out").is_null()
_EMBEDDINGS = """
SELECT recording_id, speaker AS label, voiceprint FROM stored_alignments WHERE voiceprint IS NOT NULL
"""


def choose(
    connection: duckdb.DuckDBPyConnection, clips: pl.DataFrame, settings: ExportSettings
) -> pl.DataFrame:
    """`described_clips` with `left_out`, `split`, `held_as` and `variants`."""
    clips = clips.with_columns(left_out=pl.lit(None, pl.String))
    if settings.where:
        passing = clips_matching(connection, clips, settings.where).implode()
        clips = _leave_out(clips, ~pl.col("clip_id").is_in(passing), "export.where")
    if settings.max_speaker_hours or (settings.validation_share and settings.split != "within_speakers"):
        clips = match_people(clips, connection.sql(_EMBEDDINGS).pl())
    if settings.max_speaker_hours:
        clips = capped(clips, settings.max_speaker_hours)
    held = pl.DataFrame(schema=text_columns("clip_id", "held_as"))
    if settings.validation_share and clips.height:
        held = held_out(clips.filter(_KEPT), settings.validation_share, settings.split)
    side = pl.when(pl.col("held_as").is_null()).then(pl.lit("train")).otherwise(pl.lit("validation"))
    clips = clips.join(held, on="clip_id", how="left", maintain_order="left")
    return with_variants(clips.with_columns(split=pl.when(_KEPT).then(side)))


def clips_matching(connection: duckdb.DuckDBPyConnection, clips: pl.DataFrame, condition: str) -> pl.Series:
    shown = clips.select(
        *("clip_id", "recording_id", "speaker", "label", "source", "start_s", "end_s", "duration_s"),
        tokens="frames",
        emotions=pl.col("emotions").fill_null([]),
    )
    passing = passing_clips(connection, shown, condition)
    if clips.height and passing.is_empty():
        raise MosscapError(f"export.where = {condition!r}: no clip meets it. The export is left as it was.")
    return passing


def _leave_out(clips: pl.DataFrame, which: pl.Expr, setting: str) -> pl.DataFrame:
    return clips.with_columns(left_out=pl.when(_KEPT & which).then(pl.lit(setting)).otherwise("left_out"))


def capped(clips: pl.DataFrame, hours: float) -> pl.DataFrame:
    """Corrected clips stay first. An id is a hash, so the rest are an even sample of the recordings."""
    limit_s, length_s = hours * 3600 + 1e-6, pl.col("duration_s")
    who = pl.when("detected").then("person").otherwise("speaker")
    so_far_s = (length_s * (_KEPT & (length_s <= limit_s))).cum_sum().over(who)
    ranked = clips.sort(~pl.col("corrected"), "clip_id")
    clips = _leave_out(ranked, (so_far_s > limit_s) | (length_s > limit_s), "export.max_speaker_hours")
    if clips.height and clips.filter(_KEPT).is_empty():
        raise MosscapError(f"export.max_speaker_hours = {hours:g} is shorter than any clip.")
    return clips.sort("clip_id")


def with_variants(clips: pl.DataFrame) -> pl.DataFrame:
    training = clips.filter(split="train")
    felt = training.select("clip_id", "emotions").explode("emotions").drop_nulls()
    felt = felt.with_columns(count=pl.len().over("emotions"))
    enough = pl.col("count").max().clip(COMMON_SHARE * training.height)
    factors = felt.with_columns(factor=(enough / pl.col("count")).round().cast(pl.Int64))
    rows = pl.min_horizontal(pl.col("usual_rows") * pl.col("factor").fill_null(1), "drawn_rows")
    return clips.join(
        factors.group_by("clip_id").agg(pl.max("factor")), on="clip_id", how="left", maintain_order="left"
    ).with_columns(variants=pl.when(_KEPT).then(rows).otherwise(0))


def with_references(
    clips: pl.DataFrame, share: float, seed: int, notation: Notation = "inline"
) -> pl.DataFrame:
    if not share:
        return clips
    # In the order that References keeps, or a million look-ups would each miss the processor's cache.
    fields = ReferenceClip._fields
    kept = clips.select(*fields, "variants").drop_nulls("split").sort(fields[:5])
    references = References(map(ReferenceClip._make, kept.select(fields).iter_rows()), share, seed, notation)
    drawn = [
        (clip_id, references.draw(clip_id, variant))
        for clip_id, variants in kept["clip_id", "variants"].iter_rows()
        for variant in range(variants)
    ]
    rows = pl.DataFrame(drawn, schema=text_columns("clip_id", "ref_audio"), orient="row")
    return clips.join(rows.group_by("clip_id").agg("ref_audio"), "clip_id", "left", maintain_order="left")
