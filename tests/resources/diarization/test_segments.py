"""Windows and segments, with made-up network output."""

import numpy as np
import pytest

from mosscap_resources.diarization import segmentation
from mosscap_resources.diarization.segmentation import (
    AUDIO_FRAME,
    SHARED_FRAMES,
    WINDOW_FRAMES,
    SegmentedWindow,
    cut_windows,
    measure_frames,
)
from mosscap_resources.diarization.segments import LONGEST_FRAMES, find_segments

NOBODY, A, B, BOTH = 0, 1, 2, 4


def windows_of(*script, db=None):
    """Every other window swaps the two voices' numbers, as the network is free to."""
    labels = np.concatenate([np.full(frames, label) for label, frames in script])
    audio = np.zeros(len(labels), AUDIO_FRAME)
    audio["db"] = 0 if db is None else db
    for index, first in enumerate(range(0, len(labels), WINDOW_FRAMES - SHARED_FRAMES)):
        part = slice(first, first + WINDOW_FRAMES)
        classes = np.eye(7, dtype=np.float32)[labels[part]]
        is_last = part.stop >= len(labels)
        yield SegmentedWindow(
            classes[:, [0, 2, 1, 3, 4, 6, 5]] if index % 2 else classes, audio[part], is_last
        )
        if is_last:
            return


def spans(windows):
    return [(segment.start, segment.end) for segment in find_segments(windows)]


@pytest.mark.parametrize("at", range(440, 621, 15))
def test_a_change_without_a_pause_is_found_wherever_the_windows_meet(at):
    script = (NOBODY, at - 200), (A, 200), (B, 200), (NOBODY, 300)
    assert spans(windows_of(*script)) == [(at - 200, at), (at, at + 200)]


@pytest.mark.parametrize("at", range(520, 541))
def test_a_catch_of_breath_where_windows_meet_ends_no_segment(at):
    script = (NOBODY, at - 100), (A, 100), (NOBODY, 4), (A, 100), (NOBODY, 300)
    assert spans(windows_of(*script)) == [(at - 100, at + 104)]


def test_a_pause_that_the_network_bridged_still_ends_a_segment():
    db = np.zeros(200)
    db[100:108] = -40
    assert spans(windows_of((A, 200), db=db)) == [(0, 100), (108, 200)]


def test_endless_speech_is_not_held_in_memory():
    found = spans(windows_of((A, 10_000)))
    assert sum(end - start for start, end in found) == 10_000
    assert max(end - start for start, end in found) < LONGEST_FRAMES + WINDOW_FRAMES


def test_overlap_is_reported_and_kept_out_of_the_embedding():
    [segment] = find_segments(windows_of((A, 100), (BOTH, 30), (A, 100)))
    assert segment.overlaps == [(100, 130)]
    assert len(segment.audio) == 200


def test_a_flicker_is_not_overlap():
    [segment] = find_segments(windows_of((A, 100), (BOTH, 3), (A, 100)))
    assert segment.overlaps == []


@pytest.mark.parametrize("blocks", [1, 7, 300])
@pytest.mark.parametrize("seconds", [2, 12, 12.1, 45])
def test_windows_cover_the_stream_unpadded_however_it_arrives(seconds, blocks):
    wave = np.arange(int(seconds * 16_000), dtype=np.float32)
    *full, (last, is_last) = cut_windows(np.array_split(wave, blocks))
    for index, (window, early_end) in enumerate(full):
        assert not early_end
        assert np.array_equal(window, wave[index * segmentation.HOP_SAMPLES :][: segmentation.WINDOW_SAMPLES])
    assert is_last
    assert np.array_equal(last, wave[len(full) * segmentation.HOP_SAMPLES :])


def test_frames_hold_their_level_and_every_sample_once():
    wave = np.random.default_rng(0).normal(size=8000).astype(np.float32)
    loud, quiet = measure_frames(wave / 10), measure_frames(wave / 1000)
    assert np.array_equal(loud["samples"].ravel(), wave[360:][: loud["samples"].size] / 10)
    assert np.allclose(loud["db"] - quiet["db"], 40, atol=1e-3)
