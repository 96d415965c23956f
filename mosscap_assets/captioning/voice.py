"""What an instruction says of the voice. It reads only the speaker's profile, so all their clips agree."""

from dataclasses import dataclass

import numpy as np

from mosscap_assets.captioning import concepts
from mosscap_assets.captioning.concepts import (
    CONCEPTS,
    DIMENSION,
    INDEX,
    MEASURE_COLUMNS,
    TRAIT_COLUMNS,
    WHISPER,
    Rule,
)
from mosscap_assets.captioning.evidence import Evidence, both_ends, instruction_cut, vetoed
from mosscap_assets.captioning.instruction import levels_in_prose
from mosscap_assets.captioning.intensity import BARE, VERY
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.captioning.measures import PACE, PITCH, VERY_UNUSUAL
from mosscap_assets.captioning.selection import Selection, slot_lists
from mosscap_assets.captioning.settings import CaptionSettings

TIMBRE_PHRASES = 2
HIGH_REGISTER, LOW_REGISTER = 3.5, 0.5
"""REGS by its value, for scores that come without measures."""


@dataclass(frozen=True)
class Voices:
    """Slots, with an entry per clip."""

    traits: list[list[str]]
    """The pitch, then timbre, resonance and range where they stand out."""
    paces: list[str | None]


def describe_voices(evidence: Evidence, lexicon: Lexicon, settings: CaptionSettings) -> Voices:
    first = evidence.clips.first
    departures, whispers = evidence.departures.of_speaker[first], evidence.speaker_whispers[first]
    strength = np.zeros((len(first), len(CONCEPTS)), dtype=np.float32)
    strength[:, TRAIT_COLUMNS] = evidence.speaker_traits[first]
    strength[:, MEASURE_COLUMNS] = both_ends(np.nan_to_num(departures))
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
        [_band(name, departure, lexicon) for departure in departures[:, column].tolist()]
        for name, column in (("pitch", PITCH), ("pace", PACE))
    )
    # After the pitch, so that a "very" before a timbre is not read as covering it too.
    traits = [
        [pitch, *slots] if pitch else slots
        for pitch, slots in zip(pitches, slot_lists(picks, levels), strict=True)
    ]
    return Voices(traits, paces)


def _band(measure: str, departure: float, lexicon: Lexicon) -> str | None:
    concept = f"voice.{measure}{'+' if departure >= 1 else '-' if departure <= -1 else ''}"
    if np.isnan(departure) or not lexicon.has(concept):
        return None
    return f"{concept}:{VERY if measure == 'pitch' and abs(departure) >= VERY_UNUSUAL else BARE}"
