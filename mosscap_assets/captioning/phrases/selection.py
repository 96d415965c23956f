"""Choosing concepts for many captions at once, and keeping the reason for every concept passed over."""

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.lexicon import Lexicon, slot_for
from mosscap_assets.captioning.lexicon.concepts import CLASH, CONCEPTS, Mask, Rule
from mosscap_resources.records import Floats

NONE = -1
FIRST = np.float32(1000)
"""Added to a strength, it puts a concept before all scores. A vocal effort has twice as much."""
GENUINE_FORM, RELATIVE_FORM = 4, 8
"""Added to a level, these give the form with a genuineness note, and that with a comparative."""
_FORMS = ("0", *(f"{level}{form}" for form in ("", "g", "r") for level in range(1, 5)))
_SLOTS = np.array([[slot_for(concept, form) for form in _FORMS] for concept in CONCEPTS], dtype=object)

Picks = NDArray[np.intp]
"""Concepts' indices, a row per caption, strongest first; NONE where a place is empty."""


class Selection:
    """`rules` has a row per caption and a column per concept."""

    def __init__(self, strength: Floats, salient: Mask) -> None:
        self.strength = strength
        self.rules = salient.astype(np.int8) * np.int8(Rule.OPEN)

    def rule_out(self, rule: Rule, where: Mask, columns: slice = slice(None)) -> None:
        rules = self.rules[:, columns]
        rules[(rules == np.int8(Rule.OPEN)) & where] = rule

    def rule_out_unworded(self, lexicon: Lexicon) -> None:
        self.rule_out(Rule.NO_PHRASE, np.array([not lexicon.has(concept) for concept in CONCEPTS]))

    def rule_out_clashes(self, rows: NDArray[np.intp], concept: int) -> None:
        rules, clash = self.rules[rows], CLASH[concept]
        self.rules[rows] = np.where((rules == np.int8(Rule.OPEN)) & (clash > 0), clash, rules)

    def open(self, among: Mask) -> Mask:
        return self.rules[:, among] == np.int8(Rule.OPEN)

    def pick(self, among: Mask, most: NDArray[np.integer] | int) -> Picks:
        """While there is room, take the strongest open concept and rule out what clashes with it."""
        room = np.broadcast_to(most, len(self.rules))
        picks = np.full((len(self.rules), int(room.max(initial=0))), NONE, dtype=np.intp)
        # Few cells are open, so they are worked on as a list.
        rows, columns = np.divmod(np.flatnonzero(self.rules == np.int8(Rule.OPEN)), len(among))
        for place, picked in enumerate(picks.T):
            offered = np.flatnonzero(among[columns] & (room[rows] > place))
            best = offered[_first_greatest(self.strength[rows[offered], columns[offered]], rows[offered])]
            picked[rows[best]] = columns[best]
            rules = np.where(picked[rows] == NONE, 0, CLASH[picked[rows], columns])
            rules[best] = Rule.WRITTEN
            settled = rules > 0
            self.rules[rows[settled], columns[settled]] = rules[settled]
            rows, columns = rows[~settled], columns[~settled]
        self.rule_out(Rule.NO_ROOM, among)
        return picks


def _first_greatest(values: Floats, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each of the sorted `rows`, where its greatest value first stands."""
    greatest = np.full(rows.max(initial=0) + 1, -np.inf, values.dtype)
    np.maximum.at(greatest, rows, values)
    tied = np.flatnonzero(values == greatest[rows])
    return tied[np.diff(rows[tied], prepend=NONE) > 0]


def at(matrix: NDArray[np.generic], picks: Picks, first_column: int = 0) -> NDArray:
    """Each pick's cell; arbitrary for an empty place."""
    return np.take_along_axis(matrix, np.maximum(picks - first_column, 0), axis=1)


def slot_lists(picks: Picks, forms: NDArray[np.integer] | int) -> list[list[str]]:
    filled = picks != NONE
    slots = _SLOTS[picks, forms][filled].tolist()
    ends = np.cumsum(filled.sum(axis=1)).tolist()
    return [slots[start:end] for start, end in zip([0, *ends], ends, strict=False)]
