"""The tables of `mosscap evaluate`, with a file for each evaluation. No run makes them."""

import polars as pl

from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.tables import StoreTable

OBEDIENCE = StoreTable(
    "obedience",
    pl.Schema(
        {
            **text_columns("evaluation", "concept", "judge", "verdict"),
            "pairs": pl.Int64,
            **dict.fromkeys(("obeyed", "obeyed_low", "obeyed_high", "chance"), pl.Float64),
            **dict.fromkeys(("effect", "effect_low", "effect_high", "noticeable"), pl.Float64),
            "unit": pl.String,
            **dict.fromkeys(("very_over_slightly", "among_others", "leaked", "error_s"), pl.Float64),
            "training_rows": pl.Int64,
            "advice": pl.String,
        }
    ),
    in_parts=False,
)
TAKES = StoreTable(
    "evaluation_takes",
    pl.Schema(
        {
            **text_columns("evaluation", "id", "instruction", "text", "language", "audio"),
            **text_columns("outcome", "detail", "heard", "test", "concept", "control"),
            **dict.fromkeys(("level", "words"), pl.Int64),
            **dict.fromkeys(("word_errors", "duration_s", "asked_s", "change"), pl.Float64),
            **dict.fromkeys(("has_markup", "read_aloud", "obeyed"), pl.Boolean),
        }
    ),
    in_parts=False,
)
