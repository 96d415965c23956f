"""The rows of `training_prompts`."""

import polars as pl
from pydantic_core import from_json

from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant

PROMPTS_SCHEMA = pl.Schema(
    {
        "recording_id": pl.String,
        "id": pl.String,
        "clip_id": pl.String,
        "variant": pl.Int32,
        "instruction": pl.String,
        "text": pl.String,
        "tokens": pl.Int32,
        "language": pl.String,
    }
)


def prompt_rows(clips: pl.DataFrame, settings: AugmentSettings, lexicon: Lexicon) -> pl.DataFrame:
    """Each clip's variants, in order. With augmentation off they would all be alike, so there is one."""
    variants = range(settings.variants if settings.enabled else 1)
    rows = []
    for recording_id, clip_id, stored in clips.select("recording_id", "clip_id", "clip").iter_rows():
        clip = from_json(stored)
        for variant in variants:
            row = render_variant(clip, variant, settings, lexicon)
            prompt = row["instruction"], row["text"], row.get("tokens"), row.get("language")
            rows.append((recording_id, row["id"], clip_id, variant, *prompt))
    return pl.DataFrame(rows, schema=PROMPTS_SCHEMA, orient="row")
