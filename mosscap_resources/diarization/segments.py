"""Cuts the windows' frames into segments: speech between pauses and changes of speaker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.diarization.segmentation import (
    AUDIO_FRAME,
    HOP_FRAMES,
    SHARED_FRAMES,
    SPEAKERS_OF_CLASS,
    AudioFrames,
    SegmentedWindow,
)
from mosscap_resources.dsp.levels import runs
from mosscap_resources.dsp.spectra import centred_windows
from mosscap_resources.records import Floats

PAUSE_FRAMES = 5
SHORTEST_FRAMES = 6
LONGEST_FRAMES = 600
SMOOTHING_FRAMES = 15
LEVEL_FRAMES = 61
QUIET_DB = 30
"""How far under the loudest frame nearby a frame counts as a pause."""
OVERLAP_FRAMES = 8
OVERLAP_EDGE, OVERLAP_PEAK = 0.15, 0.35
"""The network is seldom sure of a quiet "mm-hm" under a long turn, and seldom imagines one."""

FRAMES = np.dtype(
    [
        ("audio", AUDIO_FRAME),
        ("speech", "?"),
        ("change", "?"),
        ("overlap", "f4"),
        # At most two windows cover a frame: an even one and an odd one.
        ("window", "i4", 2),
        ("speakers", "f4", (2, 3)),
    ]
)
FrameTable = NDArray[np.void]
FrameRange = tuple[int, int]
"""The first frame, and the one after the last."""
LocalSpeakers = dict[int, Floats]
"""For each window that covers a segment, the frames given to each of that window's three speakers."""


@dataclass(frozen=True, slots=True)
class Segment:
    """Positions are frame numbers; ends are exclusive."""

    start: int
    end: int
    audio: AudioFrames
    """Of its frames outside the overlaps."""
    local_speakers: LocalSpeakers
    overlaps: list[FrameRange]


def find_segments(windows: Iterable[SegmentedWindow]) -> Iterator[Segment]:
    held = np.empty(0, FRAMES)
    first = 0
    for index, window in enumerate(windows):
        held = _add_window(held, index * HOP_FRAMES - first, window, index)
        settled = len(held) if window.is_last else len(held) - SHARED_FRAMES
        done = settled
        for start, end in _spoken_ranges(held[:settled]):
            may_go_on = not window.is_last and end > settled - PAUSE_FRAMES
            if may_go_on and end - start < LONGEST_FRAMES:
                done = start
            elif end - start >= SHORTEST_FRAMES:
                yield _segment(held[start:end], first + start)
        held, first = held[done:], first + done


def _add_window(held: FrameTable, offset: int, window: SegmentedWindow, index: int) -> FrameTable:
    """In the shared stretch, each window decides the half nearer its own middle."""
    frames = np.zeros(offset + len(window.classes), FRAMES)
    frames[: len(held)] = held
    covered = frames[offset:]
    covered["window"][:, index % 2] = index
    covered["speakers"][:, index % 2] = window.classes[:, 1:4]

    db = window.audio["db"]
    speech = (window.classes[:, 0] < 0.5) & (db > centred_windows(db, LEVEL_FRAMES).max(axis=-1) - QUIET_DB)
    own = slice(SHARED_FRAMES // 2 if index else 0, None)
    covered["audio"][own] = window.audio[own]
    covered["speech"][own] = speech[own]
    covered["change"][own] = _changes(window.classes, speech)[own]
    covered["overlap"][own] = window.classes[own, 4:].sum(axis=1)
    return frames


def _changes(classes: Floats, speech: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The frames where another speaker takes the lead."""
    changes = np.zeros(len(speech), bool)
    spoken = np.flatnonzero(speech)
    if len(spoken):
        activity = (classes[spoken, :, None] * SPEAKERS_OF_CLASS).sum(axis=1)
        lead = centred_windows(activity, SMOOTHING_FRAMES).mean(axis=-1).argmax(axis=1)
        changes[spoken[1:]] = lead[1:] != lead[:-1]
    return changes


def _spoken_ranges(frames: FrameTable) -> list[FrameRange]:
    spoken = np.flatnonzero(frames["speech"])
    breaks = np.flatnonzero((np.diff(spoken) > PAUSE_FRAMES) | frames["change"][spoken[1:]]) + 1
    return [(int(part[0]), int(part[-1]) + 1) for part in np.split(spoken, breaks) if len(part)]


def _segment(frames: FrameTable, first: int) -> Segment:
    overlaps = [
        (start, end)
        for start, end in runs(frames["overlap"] > OVERLAP_EDGE).tolist()
        if end - start >= OVERLAP_FRAMES and frames["overlap"][start:end].max() > OVERLAP_PEAK
    ]
    alone = np.ones(len(frames), bool)
    for start, end in overlaps:
        alone[start:end] = False
    windows, speakers = frames["window"][alone], frames["speakers"][alone]
    return Segment(
        first,
        first + len(frames),
        frames["audio"][alone],
        {int(index): speakers[windows == index].sum(axis=0) for index in np.unique(windows)},
        [(first + start, first + end) for start, end in overlaps],
    )
