"""Reads a row's `text` back, to compare it with what it was written from."""

from mosscap_assets.training_prompts.notation.inline import Unit, parse, write
from tests.assets.captioning.scored_sentences import LEXICON

BURST_NOTES = sorted(note for burst in LEXICON.words.bursts.values() for note in burst.notes)


def parse_with_bursts(text):
    """As `parse`, but a lone bracket that holds one of the lexicon's burst notes is a burst."""
    parsed = parse(text)
    for index, unit in enumerate(parsed.units):
        if unit.burst is None and unit.caption in BURST_NOTES:
            parsed.units[index] = unit._replace(caption=None, burst=unit.caption)
    return parsed


def strip_markup(text):
    return write(Unit(unit.words) for unit in parse(text).units)
