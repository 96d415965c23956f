import numpy as np

from mosscap_assets.captioning.speakers.person import estimate_ages

NAN = np.nan


def test_each_speakers_band():
    # p_child, age_years, AGEV, sentences
    speakers = [
        ((0.9, 20, NAN, 1), "child"),
        ((0.6, 20, NAN, 1), "unsure"),
        ((0.6, 20, NAN, 3), "child"),
        ((0.3, 50, NAN, 9), "unsure"),
        ((0.1, 24, NAN, 1), "young"),
        ((0.0, 38, NAN, 9), None),
        ((0.0, 50, NAN, 1), None),
        ((0.0, 50, NAN, 3), "mature"),
        ((0.0, 70, NAN, 9), None),
        ((0.0, NAN, 0.5, 1), None),
        ((NAN, 24, NAN, 1), "young"),
        ((NAN, NAN, 0.5, 1), "child"),
        ((NAN, NAN, 3.3, 1), None),
        ((NAN, NAN, 5.5, 1), "old"),
        ((NAN, NAN, NAN, 0), None),
    ]
    columns = np.array([values for values, _ in speakers], np.float32).T
    assert estimate_ages(*columns) == [band for _, band in speakers]


def test_no_speakers():
    assert estimate_ages(*np.zeros((4, 0))) == []
