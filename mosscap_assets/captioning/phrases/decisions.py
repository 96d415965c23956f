"""Every decision for a batch of recordings. The captions and their explanations are both read from it."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import Baseline, score_matrix
from mosscap_assets.captioning.clips.layout import Clip, ClipLayout
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.captioning.lexicon.wording import LITERAL, StoredClip, StoredSentence
from mosscap_assets.captioning.markup import (
    FRAMES_PER_SECOND,
    MAX_PHRASES,
    has_words,
    sanitize_instruction,
    sanitize_text,
    split_phrases,
)
from mosscap_assets.captioning.phrases.features import CLEAR_Z, CaptionFeatures, extract_features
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
    """`layout` has at least one clip."""
    kept = sentences.with_columns(text=pl.Series(layout.texts)).filter(
        pl.Series(layout.rejected, dtype=pl.String).is_null()
    )
    clip_of_row = np.repeat(np.arange(len(layout.clips)), [len(clip.rows) for clip in layout.clips])
    features = extract_features(kept, clip_of_row, gated, baseline)
    openings = kept.select("language", "speaker", "scene", "persona")[features.clips.first]
    personas = _personas(openings, settings)
    has_persona = np.array([bool(persona) for persona in personas])
    given = SentenceFacts(
        overridden=kept["caption_override"].is_not_null().to_numpy(),
        seconds=(kept["end_s"] - kept["start_s"]).to_numpy().round(3),
        has_persona=has_persona[clip_of_row],
        bursts=[
            lexicon.burst_for_label(tag) or lexicon.burst_for_label(found)
            for tag, found in kept.select("burst", "located_burst").iter_rows()
        ],
        high_blend=baseline.z_scores(score_matrix(kept, ["blend"]), ["blend"])[:, 0] > CLEAR_Z,
        range=score_matrix(kept, ["range"])[:, 0],
    )
    inline = choose_inline(features, given, lexicon, settings)
    flaws = find_flaws(kept, features.clips)
    instructions = choose_instructions(features, inline, has_persona, flaws, lexicon, settings)
    voices = describe_voices(features, lexicon, settings)
    lines = _stored_sentences(kept, layout.clips, features, inline, settings)
    names = {code: language_name(code) if code else "" for code in openings["language"].unique()}
    scenes = {scene: _as_direction(scene or settings.scene) for scene in openings["scene"].unique()}
    describe = cache(
        partial(person.describe, lexicon.words.speaker, narrator=settings.template == "narration")
    )
    stored, row, as_written = [], 0, kept["as_written"].to_list()
    for index, (clip, (language, _, scene, _)) in enumerate(
        zip(layout.clips, openings.iter_rows(), strict=True)
    ):
        rows = slice(row, row := row + len(clip.rows))
        parts: dict[str, Any] = {
            "id": clip.clip_id,
            "language": names[language],
            "tokens": clip.tokens,
            "style": settings.style,
            "sentences": lines[rows],
        }
        if personas[index]:
            parts["persona"] = personas[index]
        else:
            parts["who"] = describe(features.speakers.persons[rows.start])
            if voices.traits[index]:
                parts["voice"] = voices.traits[index]
            if voices.paces[index]:
                parts["pace"] = voices.paces[index]
        for name, slots in instructions.parts.items():
            if slots[index]:
                parts[name] = slots[index]
        if instructions.feelings[index]:
            parts["feeling"] = instructions.feelings[index][0]
        if instructions.drifts[index]:
            parts["drift"] = instructions.drifts[index]
        if settings.bursts == "instruction" and any(inline.bursts[rows]):
            parts["bursts"] = list(dict.fromkeys(filter(None, inline.bursts[rows])))
        if scenes[scene]:
            parts["scene"] = scenes[scene]
        if any(as_written[rows]):
            parts["corrected"] = True
        stored.append(cast(StoredClip, parts))
    return CaptionDecisions(kept, features, inline, instructions, stored)


def _personas(openings: pl.DataFrame, settings: CaptionSettings) -> list[str]:
    """Empty for a speaker who has none, and who is then described."""
    return [
        sanitize_instruction(persona or settings.personas.get(name) or settings.persona)
        for name, persona in openings.select("speaker", "persona").iter_rows()
    ]


def _as_direction(scene: str) -> str:
    scene = sanitize_instruction(scene)
    return f"{scene}." if scene[-1:].isalnum() else scene


def _stored_sentences(
    kept: pl.DataFrame,
    clips: list[Clip],
    features: CaptionFeatures,
    inline: InlineChoices,
    settings: CaptionSettings,
) -> list[StoredSentence]:
    groups = features.clips
    last = groups.first + groups.sizes - 1
    clip_start_s = np.array([clip.start_s for clip in clips])[groups.of_row]
    starts = np.rint((kept["start_s"].to_numpy() - clip_start_s) * FRAMES_PER_SECOND).astype(int)
    starts[groups.first] = 0
    ends = np.roll(starts, -1)
    ends[last] = [clip.tokens for clip in clips]
    pauses = kept["pause_after_s"].cast(pl.Float64).fill_null(0).to_numpy()
    pauses = np.where(pauses >= settings.min_pause_s - 1e-6, pauses.round(1), 0)
    pauses[last] = 0
    bursts = inline.bursts if settings.bursts == "inline" else [None] * kept.height
    lines = []
    for text, tokens, pause, delivery, emotions, note, burst, override in zip(
        kept["text"].to_list(),
        np.maximum(ends - starts, 1).tolist(),
        pauses.tolist(),
        inline.delivery,
        inline.emotions,
        inline.notes,
        bursts,
        kept["caption_override"].to_list(),
        strict=True,
    ):
        line: StoredSentence = {"text": text, "tokens": tokens}
        if delivery := _literal(override, text) if override else delivery:
            line["delivery"] = delivery
        if emotions:
            line["emotions"] = emotions
        if note:
            line["note"] = note
        if burst:
            line["burst"] = burst
        if pause:
            line["pause"] = pause
        lines.append(line)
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
