"""Draws the clip that a cloning row hears first. Light enough for a training loop."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from mosscap_assets.training_prompts.render import Notation, uniform_draws

LENGTHS_S = {"script": (5.0, 15.0)}
"""What the model that reads a notation takes as a reference."""
LONG_ENOUGH_S = 3.0
"""A shorter clip tells little of a voice, and is only taken when several draws find no other."""


class ReferenceClip(NamedTuple):
    """The fields are in sorting order, which puts each group's clips side by side."""

    split: str
    voice: str
    """Surely one person, in one language."""
    take: str
    """Shared by recordings that hold the same audio."""
    recording_id: str
    clip_id: str
    audio: str
    duration_s: float


_VOICE, _TAKE, _RECORDING = 2, 3, 4
"""How many of a clip's fields name each group."""


class References:
    def __init__(
        self, clips: Iterable[ReferenceClip], share: float, seed: int, notation: Notation = "inline"
    ) -> None:
        self._clips, self._share, self._seed = sorted(clips), share, seed
        self._places = {clip.clip_id: place for place, clip in enumerate(self._clips)}
        shortest_s, longest_s = LENGTHS_S.get(notation, (0, math.inf))
        self._fitting = [
            at for at, clip in enumerate(self._clips) if shortest_s <= clip.duration_s <= longest_s
        ]
        self._voices, self._takes, self._recordings = map(self._groups, (_VOICE, _TAKE, _RECORDING))

    def _groups(self, fields: int) -> list[range]:
        """For each clip, the places of all that share its first fields."""
        groups: list[range] = []
        for _, members in groupby(self._clips, itemgetter(slice(fields))):
            size = len(list(members))
            groups += [range(len(groups), len(groups) + size)] * size
        return groups

    def draw(self, clip_id: str, variant: int) -> str | None:
        """The `ref_audio` of one row. Another take comes first, so that the room is not what is copied."""
        wanted, *picks = uniform_draws(f"reference:{self._seed}:{clip_id}:{variant}")
        if wanted >= self._share:
            return None
        place = self._places[clip_id]
        itself = range(place, place + 1)
        for places in ((self._voices[place], self._takes[place]), (self._recordings[place], itself)):
            group, own = (
                range(*(bisect_left(self._fitting, at) for at in (r.start, r.stop))) for r in places
            )
            if others := len(group) - len(own):
                numbers = (group.start + int(pick * others) for pick in picks)
                drawn = (
                    self._clips[self._fitting[at if at < own.start else at + len(own)]] for at in numbers
                )
                return max(drawn, key=lambda each: min(each.duration_s, LONG_ENOUGH_S)).audio
        return None
