"""Choosing what each clip's instruction says, about its delivery, from the median of its sentences."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import score_matrix
from mosscap_assets.captioning.clips.quality import LIKELY_MUSIC
from mosscap_assets.captioning.lexicon import Lexicon, concepts
from mosscap_assets.captioning.lexicon.concepts import (
    DIMENSION,
    EMOTION_COLUMNS,
    INDEX,
    TRAIT_COLUMNS,
    WHISPER,
    Mask,
    Rule,
)
from mosscap_assets.captioning.lexicon.intensity import BARE, SOMEWHAT, VERY, intensity_level
from mosscap_assets.captioning.lexicon.schema import DRIFTING
from mosscap_assets.captioning.phrases.evidence import CaptionFeatures, instruction_cut, off_scale, persistent
from mosscap_assets.captioning.phrases.groups import Groups
from mosscap_assets.captioning.phrases.inline import InlineChoices, persistence
from mosscap_assets.captioning.phrases.selection import FIRST, NONE, Picks, Selection, at, slot_lists
from mosscap_assets.captioning.settings import CaptionSettings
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
FLAWS = ("music", "narrowband")
FLAW_MEASURES = ("p_music", "bandwidth_hz")


@dataclass(frozen=True)
class InstructionChoices:
    """An entry per clip. `parts` holds lists of slots under StoredClip's keys."""

    selection: Selection
    parts: dict[str, list[list[str]]]
    feelings: list[list[str]]
    drifts: list[str | None]
    drift_z: Floats
    """The fitted change in z from the first sentence to the last."""


def choose_instructions(
    evidence: CaptionFeatures,
    inline: InlineChoices,
    has_persona: Mask,
    flaws: Mask,
    lexicon: Lexicon,
    settings: CaptionSettings,
) -> InstructionChoices:
    clips, gated = evidence.clips, evidence.gated
    whispered = clips.mean(evidence.whispered[:, None])[:, 0] == 1
    share = clips.mean(inline.credible_emotions)
    feelings_strength = persistence(share, clips.mean(gated.z * inline.credible_emotions))
    # Measures differ from sentence to sentence, so they are always written inline.
    none = np.zeros((len(share), evidence.measures.shape[1]), dtype=bool)
    selection = Selection(
        np.column_stack([evidence.clip_traits, none, whispered * FIRST, feelings_strength]),
        np.column_stack(
            [_salient(evidence, settings), none, whispered, persistent(share, clips.sizes[:, None])]
        ),
    )
    selection.rule_out(Rule.PERSONA, has_persona[:, None])
    selection.rule_out_unworded(lexicon)
    selection.rule_out(Rule.OFF_SCALE, off_scale(evidence.clip_values), TRAIT_COLUMNS)
    measured = clips.mean(evidence.deviations.known).any(axis=1, keepdims=True)
    selection.rule_out(Rule.MEASURED, measured & concepts.ESTIMATED)
    selection.rule_out(
        Rule.CONTRADICTED, (clips.mean(evidence.contradicted) > CONTRADICTED_SHARE) & ~concepts.EMOTION
    )
    selection.rule_out(Rule.INLINE, _said_inline(evidence, inline))
    manner = concepts.DELIVERY & ~concepts.MOOD
    selection.rule_out(Rule.MOVES, manner[TRAIT_COLUMNS] & ~inline.steady[clips.first], TRAIT_COLUMNS)
    drifts, drift_z = _drifts(evidence, has_persona, lexicon)
    selection.rule_out(Rule.MERGED, (drift_z != 0)[:, None] & concepts.SHIFTS)
    selection.rule_out(
        Rule.CONTRADICTED, flaws.any(axis=1, keepdims=True) & concepts.mask(["RCQL+", "BKGN+"])
    )
    for stated, other, rule in RECORDING_CLASHES:
        selection.rule_out(rule, selection.open(concepts.mask(stated)) & concepts.mask(other))
    selection.rule_out_clashes(np.flatnonzero(whispered), INDEX[WHISPER])

    feeling = selection.pick(concepts.EMOTION, min(settings.max_emotions, 1))
    picks = {
        "mood": selection.pick(concepts.MOOD, 2),
        # How sentences end is not something that holds "throughout".
        "manner": selection.pick(manner & ~concepts.SHIFTS, max(settings.top_k, 1)),
        "recording": np.hstack([selection.pick(concepts.mask(code), 1) for code in ("RCQL", "BKGN", "EXPL")]),
    }
    parts = {name: slot_lists(chosen, levels_in_prose(selection, chosen)) for name, chosen in picks.items()}
    parts["flaws"] = [flaw_slots(each) for each in flaws.tolist()]
    # The overall mood takes the everyday word, unless the gate held every sentence below it.
    strongest = at(clips.reduce(gated.level, lambda stack: stack.max(axis=1)), feeling, EMOTION_COLUMNS.start)
    feelings = slot_lists(feeling, np.where(strongest == SOMEWHAT, SOMEWHAT, BARE))
    return InstructionChoices(selection, parts, feelings, drifts, drift_z)


def _said_inline(evidence: CaptionFeatures, inline: InlineChoices) -> Mask:
    """An emotion is named in one field, and a clip of one sentence says nothing twice."""
    written = evidence.clips.mean(inline.selection.rules == np.int8(Rule.WRITTEN))
    covered = (written > 0) | (written @ concepts.SAME > 0)
    alone = (evidence.clips.sizes == 1)[:, None]
    return covered & (concepts.EMOTION | (alone & (concepts.MOOD | concepts.mask(WHISPER))))


def _salient(evidence: CaptionFeatures, settings: CaptionSettings) -> Mask:
    salient = evidence.clip_traits > instruction_cut(settings)
    salient[:, (concepts.IDENTITY | concepts.RECORDING)[TRAIT_COLUMNS]] = False
    for concept, edge in BANDS.items():
        value = evidence.clip_values[:, DIMENSION[concept[:-1]]]
        salient[:, INDEX[concept]] = value >= edge if concept.endswith("+") else value <= edge
    return salient


def levels_in_prose(selection: Selection, picks: Picks) -> NDArray[np.integer]:
    """An instruction is prose, so only a part's leading trait takes an adverb, and only a strong one."""
    levels = intensity_level(at(selection.strength, picks))
    leading = np.cumsum(picks != NONE, axis=1) == 1
    return np.where(leading & (levels >= VERY) & ~concepts.mask([WHISPER, *BANDS])[picks], levels, BARE)


def _drifts(
    evidence: CaptionFeatures, has_persona: Mask, lexicon: Lexicon
) -> tuple[list[str | None], Floats]:
    changes = evidence.clips.reduce(
        evidence.traits[:, [DIMENSION[code] for code in DRIFTING]], _steady_change
    )
    names = [f"drift.{code}{sign}" for sign in "+-" for code in DRIFTING]
    worded = np.array([lexicon.has(name) for name in names])
    towards = np.hstack([changes, -changes]) * (worded & ~has_persona[:, None])
    best, drifting = towards.argmax(axis=1), towards.max(axis=1) >= DRIFT_Z
    slots = np.array([f"{name}:0" for name in names] + [None], dtype=object)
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
    """[clips, FLAWS]. One sentence is enough."""
    p_music, bandwidth_hz = score_matrix(kept, FLAW_MEASURES).T
    return clips.mean(np.column_stack([p_music > LIKELY_MUSIC, bandwidth_hz < NARROW_HZ])) > 0


def flaw_slots(flaws: list[bool]) -> list[str]:
    return [f"flaws.{name}:0" for name, found in zip(FLAWS, flaws, strict=True) if found]
