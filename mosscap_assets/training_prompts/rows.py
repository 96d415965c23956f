"""The rows of `training_prompts`."""

import polars as pl
from pydantic_core import from_json

from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.captioning.lexicon.wording import LITERAL, StoredClip, meaning_of
from mosscap_assets.training_prompts.render import AugmentSettings, Notation, render
from mosscap_resources.store.recordings import text_columns

_LISTS = ("emotions", "caption_phrases", "instruction_phrases", "concepts")
PROMPTS_SCHEMA = pl.Schema(
    {
        **text_columns("recording_id", "id", "clip_id"),
        "variant": pl.Int32,
        **text_columns("instruction", "text"),
        "tokens": pl.Int32,
        "language": pl.String,
        **dict.fromkeys(("spare", "corrected"), pl.Boolean),
        **dict.fromkeys(_LISTS, pl.List(pl.String)),
    }
)
"""A spare row is only exported if one of its clip's `emotions` turns out to be rare in the whole corpus."""


def prompt_rows(
    clips: pl.DataFrame,
    settings: AugmentSettings,
    lexicon: Lexicon,
    notation: Notation = "inline",
    rare_emotion_factor: int = 1,
) -> pl.DataFrame:
    """Each clip's variants, in order. With augmentation off they would all be alike, so there is one."""
    usual = settings.variants if settings.enabled else 1
    rows = []
    for recording_id, clip_id, stored in clips.select("recording_id", "clip_id", "clip").iter_rows():
        clip = from_json(stored)
        emotions, corrected = _emotions(clip, lexicon), clip.get("corrected", False)
        for variant in range(usual * rare_emotion_factor if emotions else usual):
            row, wording = render(clip, variant, settings, lexicon, notation, annotated=variant >= usual)
            prompt = row["instruction"], row["text"], row.get("tokens"), row.get("language")
            said = emotions, wording.inline, wording.in_instruction, row["concepts"]
            lists = ("\n".join(each) or None for each in said)
            rows.append(
                (recording_id, row["id"], clip_id, variant, *prompt, variant >= usual, corrected, *lists)
            )
    # Splitting in polars is many times faster than converting Python lists.
    joined = pl.DataFrame(rows, schema={**PROMPTS_SCHEMA, **dict.fromkeys(_LISTS, pl.String)}, orient="row")
    return joined.with_columns(pl.col(_LISTS).str.split("\n")).with_columns(pl.col("concepts").fill_null([]))


def _emotions(clip: StoredClip, lexicon: Lexicon) -> list[str]:
    """The user's own styles count too."""
    concepts = {meaning_of(clip.get("feeling", ""), lexicon)}
    for sentence in clip["sentences"]:
        typed = (slot for slot in sentence.get("delivery", ()) if slot.startswith(LITERAL))
        concepts.update(meaning_of(slot, lexicon) for slot in (*sentence.get("emotions", ()), *typed))
    return sorted(lexicon.classes.intersection(concepts))
