"""Chooses what each clip's instruction says.

Its delivery comes from the median of its sentences. Its voice comes from the speaker's profile alone, so that
all of a speaker's clips agree.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.clips.quality import LIKELY_MUSIC
from mosscap_assets.captioning.lexicon import Lexicon, concepts, slot_for
from mosscap_assets.captioning.lexicon.concepts import (
    CONCEPTS,
    DIMENSION,
    EFFORT_COLUMNS,
    EFFORTS,
    EMOTION_COLUMNS,
    INDEX,
    MEASURE_COLUMNS,
    TRAIT_COLUMNS,
    WHISPER,
    Mask,
    Rule,
)
from mosscap_assets.captioning.lexicon.intensity import BARE, VERY, intensity_level
from mosscap_assets.captioning.lexicon.schema import DRIFTING
from mosscap_assets.captioning.phrases.features import (
    CaptionFeatures,
    Groups,
    both_ends,
    instruction_cut,
    off_scale,
    persistent,
    vetoed,
)
from mosscap_assets.captioning.phrases.inline import InlineChoices, persistence
from mosscap_assets.captioning.phrases.selection import FIRST, NONE, Picks, Selection, at, slot_lists
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.deviations import PACE, PITCH, VERY_UNUSUAL
from mosscap_resources.records import Floats

BANDS = {
    "RCQL+": 4.0, "RCQL-": 1.5, "BKGN+": 3.3, "BKGN-": 1.8, "EXPL+": 1.5,
}  # fmt: skip
"""Scales read by their value, not by z: at or beyond these, towards that end."""
RECORDING_CLASHES = (
    ("RCQL-", "BKGN+", Rule.OPPOSED),
    ("BKGN-", "RCQL+", Rule.OPPOSED),
    ("RCQL+", "BKGN+", Rule.MERGED),
)
CONTRADICTED_SHARE = 0.3
"""What is not true of this share of a clip's sentences is not true of it "throughout" or "overall"."""
DRIFT_MIN_SENTENCES = 3
DRIFT_CORRELATION = 0.9
DRIFT_Z = 1.5
NARROW_HZ = 5600
"""Under it are telephones, and audio that was once sampled at 8 or 11 kHz."""
FLAW_SLOTS = (slot_for("flaws.music"), slot_for("flaws.narrowband"))
TIMBRE_PHRASES, CLIP_PHRASES = 2, 3
HIGH_REGISTER, LOW_REGISTER = 3.5, 0.5
"""REGS by its value, for scores that come without measures."""


@dataclass(frozen=True)
class InstructionChoices:
    selection: Selection
    parts: dict[str, list[Any]]
    """Under each of StoredClip's keys, an entry per clip: a slot or a list of slots, if it has any."""
    drift_z: Floats
    """The fitted change in z from the first sentence to the last."""


def choose_instructions(
    features: CaptionFeatures,
    inline: InlineChoices,
    has_persona: Mask,
    has_override: Mask,
    flaws: Mask,
    lexicon: Lexicon,
    settings: CaptionSettings,
) -> InstructionChoices:
    clips, gated = features.clips, features.gated
    efforts = clips.mean(features.efforts) == 1
    share = clips.mean(inline.credible_emotions)
    feelings_strength = persistence(share, clips.mean(gated.z * inline.credible_emotions))
    # Measures differ from sentence to sentence, so they are always written inline.
    none = np.zeros((len(share), features.measures.shape[1]), dtype=bool)
    selection = Selection(
        np.column_stack([features.clip_traits, none, efforts * FIRST, feelings_strength]),
        np.column_stack(
            [_salient(features, settings), none, efforts, persistent(share, clips.sizes[:, None])]
        ),
    )
    selection.rule_out(Rule.PERSONA, has_persona[:, None])
    selection.rule_out(Rule.OVERRIDDEN, has_override[:, None] & ~concepts.RECORDING)
    selection.rule_out_unworded(lexicon)
    selection.rule_out(Rule.OFF_SCALE, off_scale(features.clip_values), TRAIT_COLUMNS)
    measured = clips.mean(features.deviations.known).any(axis=1, keepdims=True)
    selection.rule_out(Rule.MEASURED, measured & concepts.ESTIMATED)
    often_contradicted = clips.mean(features.contradicted) > CONTRADICTED_SHARE
    selection.rule_out(Rule.CONTRADICTED, often_contradicted & ~concepts.EMOTION)
    selection.rule_out(Rule.INLINE, _said_inline(features, inline))
    manner = concepts.DELIVERY & ~concepts.MOOD
    selection.rule_out(Rule.MOVES, manner[TRAIT_COLUMNS] & ~inline.steady[clips.first], TRAIT_COLUMNS)
    drifts, drift_z = _drifts(features, has_persona | has_override, lexicon)
    selection.rule_out(Rule.MERGED, (drift_z != 0)[:, None] & concepts.SHIFTS)
    selection.rule_out(Rule.CONTRADICTED, flaws.any(axis=1, keepdims=True) & concepts.mask("RCQL+ BKGN+"))
    for stated, other, rule in RECORDING_CLASHES:
        selection.rule_out(rule, selection.open(concepts.mask(stated)) & concepts.mask(other))
    for effort, made in zip(EFFORTS, efforts.T, strict=True):
        selection.rule_out_clashes(np.flatnonzero(made & lexicon.has(effort)), INDEX[effort])

    feeling = selection.pick(concepts.EMOTION, min(settings.max_emotions, 1))
    mood = selection.pick(concepts.MOOD, 2)
    room = CLIP_PHRASES - (np.hstack([feeling, mood]) != NONE).sum(axis=1)
    picks = {
        "mood": mood,
        # How sentences end is not something that holds "throughout".
        "manner": selection.pick(manner & ~concepts.SHIFTS, np.clip(room, 1, max(settings.top_k, 1))),
        "recording": np.hstack([selection.pick(concepts.mask(code), 1) for code in ("RCQL", "BKGN", "EXPL")]),
    }
    usual_level = clips.median(np.where(inline.credible_emotions, gated.level, np.nan))
    feelings = slot_lists(feeling, at(np.nan_to_num(usual_level).astype(int), feeling, EMOTION_COLUMNS.start))
    parts: dict[str, list[Any]] = {
        **{name: slot_lists(chosen, levels_in_prose(selection, chosen)) for name, chosen in picks.items()},
        "flaws": [list(compress(FLAW_SLOTS, found)) for found in flaws.tolist()],
        "feeling": [slots[0] if slots else None for slots in feelings],
        "drift": drifts,
    }
    return InstructionChoices(selection, parts, drift_z)


def _said_inline(features: CaptionFeatures, inline: InlineChoices) -> Mask:
    """What a caption says, or says in other words, the instruction does not repeat."""
    written = features.clips.mean(inline.selection.rules == np.int8(Rule.WRITTEN))
    # What holds steady was left out of the captions, so only an emotion may stand in for another.
    alike = written @ concepts.SAME > 0
    alike[:, TRAIT_COLUMNS] &= ~inline.steady[features.clips.first]
    alike[:, EFFORT_COLUMNS] = False
    alike[:, EMOTION_COLUMNS] = (
        written[:, EMOTION_COLUMNS] @ concepts.SAME[EMOTION_COLUMNS, EMOTION_COLUMNS] > 0
    )
    return (written > 0) | alike


def _salient(features: CaptionFeatures, settings: CaptionSettings) -> Mask:
    salient = features.clip_traits > instruction_cut(settings)
    salient[:, (concepts.IDENTITY | concepts.RECORDING)[TRAIT_COLUMNS]] = False
    for concept, edge in BANDS.items():
        value = features.clip_values[:, DIMENSION[concept[:-1]]]
        salient[:, INDEX[concept]] = value >= edge if concept.endswith("+") else value <= edge
    return salient


def levels_in_prose(selection: Selection, picks: Picks) -> NDArray[np.integer]:
    """An instruction is prose, so only a part's leading trait takes an adverb, and only a strong one."""
    levels = intensity_level(at(selection.strength, picks))
    leading = np.cumsum(picks != NONE, axis=1) == 1
    return np.where(
        leading & (levels >= VERY) & ~(concepts.mask([*EFFORTS, *BANDS]) | concepts.GENRES)[picks],
        levels,
        BARE,
    )


def _drifts(features: CaptionFeatures, is_fixed: Mask, lexicon: Lexicon) -> tuple[list[str | None], Floats]:
    z = features.traits[:, [DIMENSION[code] for code in DRIFTING]]
    changes = features.clips.reduce(z, _steady_change)
    ends = [code + sign for sign in "+-" for code in DRIFTING]
    names = [f"drift.{end}" for end in ends]
    worded = np.array([lexicon.has(name) for name in names])
    overruled = features.clips.mean(features.overruled[:, [INDEX[end] for end in ends]]) > 0
    towards = np.hstack([changes, -changes]) * (worded & ~is_fixed[:, None] & ~overruled)
    best, drifting = towards.argmax(axis=1), towards.max(axis=1) >= DRIFT_Z
    slots = np.array([slot_for(name) for name in names] + [None], dtype=object)
    change = changes[np.arange(len(best)), best % len(DRIFTING)] * drifting
    return slots[np.where(drifting, best, NONE)].tolist(), change


def _steady_change(stack: Floats) -> Floats:
    """A straight line's rise over the clip, or 0 where a line does not describe it."""
    count = stack.shape[1]
    if count < DRIFT_MIN_SENTENCES:
        return np.zeros_like(stack[:, 0])
    position = np.linspace(-0.5, 0.5, count, dtype=np.float32)[:, None]
    covariance = (stack * position).mean(axis=1)
    straight = np.abs(covariance) >= DRIFT_CORRELATION * position.std() * stack.std(axis=1)
    return covariance / position.var() * straight


def find_flaws(kept: pl.DataFrame, clips: Groups) -> Mask:
    """Returns a row per clip and a column for each of FLAW_SLOTS. One flawed sentence marks its clip."""
    p_music, bandwidth_hz = score_matrix(kept, ["p_music", "bandwidth_hz"]).T
    return clips.mean(np.column_stack([p_music > LIKELY_MUSIC, bandwidth_hz < NARROW_HZ])) > 0


def describe_voices(
    features: CaptionFeatures, opposed: Mask, lexicon: Lexicon, settings: CaptionSettings
) -> tuple[list[list[str]], list[str | None]]:
    """Returns each clip's slots for the voice (pitch, then what else stands out), and each clip's pace.

    `opposed` has the concepts that each clip's captions as written speak against.
    """
    first = features.clips.first
    deviations, whispers = features.deviations.of_speaker[first], features.speaker_whispers[first]
    deviations[np.logical_or(*np.hsplit(opposed[:, MEASURE_COLUMNS], 2))] = np.nan
    strength = np.zeros((len(first), len(CONCEPTS)), dtype=np.float32)
    strength[:, TRAIT_COLUMNS] = features.speaker_traits[first]
    strength[:, MEASURE_COLUMNS] = both_ends(np.nan_to_num(deviations))
    salient = (strength > instruction_cut(settings)) & concepts.IDENTITY & ~concepts.ABSENCES
    salient |= (strength >= 1) & concepts.mask("range")
    register = features.speakers.scores[first, DIMENSION["REGS"]]
    salient[:, INDEX["REGS+"]] = register >= HIGH_REGISTER
    salient[:, INDEX["REGS-"]] = register <= LOW_REGISTER
    selection = Selection(strength, salient)
    selection.rule_out_unworded(lexicon)
    measured = (features.speakers.count[first] > 0).any(axis=1, keepdims=True)
    selection.rule_out(Rule.MEASURED, measured & concepts.ESTIMATED)
    selection.rule_out(Rule.CONTRADICTED, vetoed(strength) | opposed)
    selection.rule_out(Rule.MOVES, features.speakers.roused[first, None] & concepts.RAISED_VOICE)
    selection.rule_out(Rule.MOVES, features.speakers.barely_heard[first, None] & concepts.IDENTITY)
    selection.rule_out_clashes(np.flatnonzero(whispers), INDEX[WHISPER])
    for concept in ("pitch+", "pitch-"):
        selection.rule_out_clashes(np.flatnonzero(strength[:, INDEX[concept]] >= 1), INDEX[concept])
    parts = (concepts.RESONANCE | concepts.RANGE | concepts.mask("range"), concepts.REGISTER)
    picks = np.hstack(
        [selection.pick(concepts.TIMBRE, TIMBRE_PHRASES), *(selection.pick(part, 1) for part in parts)]
    )
    levels = np.where(concepts.mask("REGS range")[picks], BARE, levels_in_prose(selection, picks))
    pitches, paces = (
        [_band(name, deviation, lexicon) for deviation in deviations[:, column].tolist()]
        for name, column in (("pitch", PITCH), ("pace", PACE))
    )
    # After the pitch, so that a "very" before a timbre is not read as covering it too.
    traits = [
        [pitch, *slots] if pitch else slots
        for pitch, slots in zip(pitches, slot_lists(picks, levels), strict=True)
    ]
    return traits, paces


def _band(measure: str, deviation: float, lexicon: Lexicon) -> str | None:
    concept = f"voice.{measure}{'+' if deviation >= 1 else '-' if deviation <= -1 else ''}"
    if np.isnan(deviation) or not lexicon.has(concept):
        return None
    return slot_for(concept, VERY if measure == "pitch" and abs(deviation) >= VERY_UNUSUAL else BARE)
