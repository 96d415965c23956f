"""Every decision for a batch of recordings. The captions and their explanations are both read from it."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import Baseline, score_matrix
from mosscap_assets.captioning.clips.layout import Clip, ClipLayout
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.captioning.lexicon.concepts import CONCEPTS, Mask, mask, overruled_by
from mosscap_assets.captioning.lexicon.wording import LITERAL, StoredClip, StoredSentence
from mosscap_assets.captioning.markup import (
    FRAMES_PER_SECOND,
    MAX_PHRASES,
    has_words,
    sanitize_instruction,
    sanitize_text,
    split_phrases,
)
from mosscap_assets.captioning.phrases.features import CLEAR_Z, CaptionFeatures, Groups, extract_features
from mosscap_assets.captioning.phrases.inline import InlineChoices, SentenceFacts, choose_inline
from mosscap_assets.captioning.phrases.instruction import (
    InstructionChoices,
    choose_instructions,
    describe_voices,
    find_flaws,
)
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers import person
from mosscap_resources.errors import MosscapError
from mosscap_resources.text.languages import language_name


@dataclass(frozen=True)
class CaptionDecisions:
    """Rows count the kept sentences only; `stored` has an entry per clip."""

    kept: pl.DataFrame
    features: CaptionFeatures
    inline: InlineChoices
    instructions: InstructionChoices
    stored: list[StoredClip]


def decide_captions(
    sentences: pl.DataFrame,
    layout: ClipLayout,
    gated: pl.DataFrame,
    baseline: Baseline,
    lexicon: Lexicon,
    settings: CaptionSettings,
) -> CaptionDecisions:
    """`layout` must have at least one clip."""
    kept = sentences.with_columns(text=pl.Series(layout.texts)).filter(
        pl.Series(layout.rejected, dtype=pl.String).is_null()
    )
    clip_of_row = np.repeat(np.arange(len(layout.clips)), [len(clip.rows) for clip in layout.clips])
    features = extract_features(kept, clip_of_row, gated, baseline)
    openings = kept.select("language", "speaker", "scene", "persona")[features.clips.first]
    personas = [
        sanitize_instruction(persona or settings.personas.get(name) or settings.persona)
        for name, persona in openings.select("speaker", "persona").iter_rows()
    ]
    has_persona = np.array([bool(persona) for persona in personas])
    overridden = kept["caption_override"].is_not_null().to_numpy()
    has_override = features.clips.mean(overridden[:, None])[:, 0] > 0
    facts = SentenceFacts(
        overridden=overridden,
        beside_override=has_override[clip_of_row],
        seconds=(kept["end_s"] - kept["start_s"]).to_numpy().round(3),
        has_persona=has_persona[clip_of_row],
        bursts=[
            lexicon.burst_for_label(tag) or lexicon.burst_for_label(found)
            for tag, found in kept.select("burst", "located_burst").iter_rows()
        ],
        high_blend=baseline.z_scores(score_matrix(kept, ["blend"]), ["blend"])[:, 0] > CLEAR_Z,
        range=score_matrix(kept, ["range"])[:, 0],
    )
    inline = choose_inline(features, facts, lexicon, settings)
    instructions = choose_instructions(
        features, inline, has_persona, has_override, find_flaws(kept, features.clips), lexicon, settings
    )
    opposed = features.clips.mean(_opposed_to_overrides(kept, lexicon)) > 0
    voices, paces = describe_voices(features, opposed, lexicon, settings)
    lines = _stored_sentences(kept, layout.clips, features.clips, inline, settings)
    names = {code: language_name(code) if code else "" for code in openings["language"].unique()}
    scenes = {scene: _as_direction(scene or settings.scene) for scene in openings["scene"].unique()}
    narrator = settings.template == "narration"
    describe = cache(partial(person.describe, lexicon.words.speaker, narrator=narrator))
    stored, row, as_written = [], 0, kept["as_written"].to_list()
    for index, (language, scene) in enumerate(openings.select("language", "scene").iter_rows()):
        clip = layout.clips[index]
        rows = slice(row, row := row + len(clip.rows))
        # The order of the keys here and in `_stored_sentences` is their order in clips.jsonl.
        required = {
            "id": clip.clip_id,
            "language": names[language],
            "tokens": clip.tokens,
            "style": settings.style,
            "sentences": lines[rows],
        }
        own = features.speakers.persons[rows.start]
        subject = {"female": "She", "male": "He"}.get(own.gender)
        speaker = {"who": describe(own), "subject": subject, "voice": voices[index], "pace": paces[index]}
        bursts = inline.bursts[rows] if settings.bursts == "instruction" else []
        optional = {
            **({"persona": personas[index]} if personas[index] else speaker),
            **{name: slots[index] for name, slots in instructions.parts.items()},
            "bursts": list(dict.fromkeys(filter(None, bursts))),
            "scene": scenes[scene],
            "corrected": any(as_written[rows]),
        }
        stored.append(cast(StoredClip, required | {key: value for key, value in optional.items() if value}))
    return CaptionDecisions(kept, features, inline, instructions, stored)


def _opposed_to_overrides(kept: pl.DataFrame, lexicon: Lexicon) -> Mask:
    """Per sentence and concept: its caption as written says otherwise. Any such caption decides the pace."""
    opposed = np.zeros((kept.height, len(CONCEPTS)), bool)
    for row, phrases in kept.select("caption_override").with_row_index().drop_nulls().iter_rows():
        said = (lexicon.meaning(phrase.casefold()) for phrase in phrases)
        opposed[row] = overruled_by(*filter(None, said)) | mask("pace")
    return opposed


def _as_direction(scene: str) -> str:
    scene = sanitize_instruction(scene)
    return f"{scene}." if scene[-1:].isalnum() else scene


def _stored_sentences(
    kept: pl.DataFrame, clips: list[Clip], groups: Groups, inline: InlineChoices, settings: CaptionSettings
) -> list[StoredSentence]:
    last = groups.first + groups.sizes - 1
    clip_start_s = np.array([clip.start_s for clip in clips])[groups.of_row]
    starts = np.rint((kept["start_s"].to_numpy() - clip_start_s) * FRAMES_PER_SECOND).astype(int)
    starts[groups.first] = 0
    ends = np.roll(starts, -1)
    ends[last] = [clip.tokens for clip in clips]
    pauses = kept["pause_after_s"].cast(pl.Float64).fill_null(0).to_numpy()
    pauses = np.where(pauses >= settings.min_pause_s - 1e-6, pauses.round(1), 0)
    pauses[last] = 0
    texts, overrides = kept["text"].to_list(), kept["caption_override"].to_list()
    columns = {
        "text": texts,
        "tokens": np.maximum(ends - starts, 1).tolist(),
        "delivery": [
            _literal(override, text) if override else slots
            for slots, override, text in zip(inline.delivery, overrides, texts, strict=True)
        ],
        "emotions": inline.emotions,
        "note": inline.notes,
        "burst": inline.bursts if settings.bursts == "inline" else [None] * kept.height,
        "pause": pauses.tolist(),
    }
    lines: list[Any] = [{} for _ in texts]
    for key, values in columns.items():
        for line, value in zip(lines, values, strict=True):
            if value:
                line[key] = value
    return lines


def _literal(phrases: list[str], text: str) -> list[str]:
    """A correction outlives the lexicon it was chosen from, so it is only checked against the grammar."""
    phrases = [sanitize_text(phrase) for phrase in phrases]
    parts = split_phrases(", ".join(phrases))
    if not 0 < len(parts) <= MAX_PHRASES or not all(map(has_words, parts)):
        raise MosscapError(
            f"The corrected caption of {text!r} must be 1 to {MAX_PHRASES} phrases: {phrases}."
        )
    return [LITERAL + phrase for phrase in phrases]
