"""The columns of everything in the store. Changing one needs a new format version and a migration."""

import typing

import polars as pl

from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.captioning.baseline import BASELINE_SCHEMA
from mosscap_assets.captioning.build import CAPTIONS_SCHEMA
from mosscap_assets.captioning.gate import GATED_SCHEMA
from mosscap_assets.training_prompts.build import PROMPTS_SCHEMA
from mosscap_resources.scorers.catalog import SCORES

EVERY_LANGUAGE = "every-language"
"""The partition of a table that spans languages."""


def _text(*names: str) -> dict[str, typing.Any]:
    return dict.fromkeys(names, pl.String)


SENTENCE_FIELDS = {
    name: (typing.get_args(hint) or (hint,))[0] for name, hint in typing.get_type_hints(Sentence).items()
}
AUDIO_INFO: dict[str, typing.Any] = {
    "duration_s": pl.Float64,
    "sample_rate": pl.Int64,
    "mix": pl.List(pl.Float64),
    "truncated": pl.Boolean,
}
ENTRIES = pl.Schema(
    {
        **_text("source", "recording_id", "content_id", "path"),
        **dict.fromkeys(("member_offset", "member_size", "file_size", "file_mtime_ns"), pl.Int64),
        **dict.fromkeys(("span_start_s", "span_end_s"), pl.Float64),
        **_text("language", "text", "words", "turns", "speaker"),
        **_text("gender", "age", "domain", "scene", "persona", "rejected", "detail"),
    }
)
CLIP_SPAN: dict[str, typing.Any] = {"clip_start_s": pl.Float64, "clip_end_s": pl.Float64, "frames": pl.Int64}

PARTS = {
    "inspections": pl.Schema({**_text("recording_id", "rejected", "detail"), **AUDIO_INFO}),
    "languages": pl.Schema(_text("recording_id", "language", "rejected", "detail")),
    "alignments": pl.Schema({**_text("recording_id", "sentence_id"), **SENTENCE_FIELDS, **_text("detail")}),
    "sentence_scores": pl.Schema(
        {
            **_text("recording_id", "sentence_id", "scorer"),
            **dict.fromkeys(SCORES, pl.Float32),
            "p_male": pl.Float32,
            **_text("located_burst"),
        }
    ),
    "gated_emotions": pl.Schema(GATED_SCHEMA),
    "captions": pl.Schema({**CAPTIONS_SCHEMA, **_text("speaker", "baseline")}),
    "training_prompts": pl.Schema(
        {**PROMPTS_SCHEMA, **CLIP_SPAN, **_text("language_code", "speaker", "audio", "clip", "problem")}
    ),
}
TABLES = {
    "raw_audio": pl.Schema({**ENTRIES, **AUDIO_INFO}),
    "baseline_stats": pl.Schema({**_text("baseline", "scorer"), **BASELINE_SCHEMA}),
}
