"""What an instruction says of the voice. It reads only the speaker's profile, so all their clips agree."""

from dataclasses import dataclass

import numpy as np

from mosscap_assets.captioning.lexicon import Lexicon, concepts
from mosscap_assets.captioning.lexicon.concepts import (
    CONCEPTS,
    DIMENSION,
    INDEX,
    MEASURE_COLUMNS,
    TRAIT_COLUMNS,
    WHISPER,
    Rule,
)
from mosscap_assets.captioning.lexicon.intensity import BARE, VERY
from mosscap_assets.captioning.phrases.evidence import CaptionFeatures, both_ends, instruction_cut, vetoed
from mosscap_assets.captioning.phrases.instruction import levels_in_prose
from mosscap_assets.captioning.phrases.selection import Selection, slot_lists
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.deviations import PACE, PITCH, VERY_UNUSUAL

TIMBRE_PHRASES = 2
HIGH_REGISTER, LOW_REGISTER = 3.5, 0.5
"""REGS by its value, for scores that come without measures."""


@dataclass(frozen=True)
class VoiceChoices:
    """Slots, with an entry per clip."""

    traits: list[list[str]]
    """The pitch, then timbre, resonance and range where they stand out."""
    paces: list[str | None]


def describe_voices(evidence: CaptionFeatures, lexicon: Lexicon, settings: CaptionSettings) -> VoiceChoices:
    first = evidence.clips.first
    deviations, whispers = evidence.deviations.of_speaker[first], evidence.speaker_whispers[first]
    strength = np.zeros((len(first), len(CONCEPTS)), dtype=np.float32)
    strength[:, TRAIT_COLUMNS] = evidence.speaker_traits[first]
    strength[:, MEASURE_COLUMNS] = both_ends(np.nan_to_num(deviations))
    salient = (strength > instruction_cut(settings)) & concepts.IDENTITY & ~concepts.ABSENCES
    salient |= (strength >= 1) & concepts.mask("range")
    register = evidence.speakers.scores[first, DIMENSION["REGS"]]
    salient[:, INDEX["REGS+"]], salient[:, INDEX["REGS-"]] = (
        register >= HIGH_REGISTER,
        register <= LOW_REGISTER,
    )
    selection = Selection(strength, salient)
    selection.rule_out_unworded(lexicon)
    selection.rule_out(
        Rule.MEASURED, (evidence.speakers.count[first] > 0).any(axis=1, keepdims=True) & concepts.ESTIMATED
    )
    selection.rule_out(Rule.CONTRADICTED, vetoed(strength))
    selection.rule_out_clashes(np.flatnonzero(whispers), INDEX[WHISPER])
    for concept in ("pitch+", "pitch-"):
        selection.rule_out_clashes(np.flatnonzero(strength[:, INDEX[concept]] >= 1), INDEX[concept])
    parts = (concepts.RESONANCE, concepts.REGISTER, concepts.RANGE | concepts.mask("range"))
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
    return VoiceChoices(traits, paces)


def _band(measure: str, deviation: float, lexicon: Lexicon) -> str | None:
    concept = f"voice.{measure}{'+' if deviation >= 1 else '-' if deviation <= -1 else ''}"
    if np.isnan(deviation) or not lexicon.has(concept):
        return None
    return f"{concept}:{VERY if measure == 'pitch' and abs(deviation) >= VERY_UNUSUAL else BARE}"
