"""With every emotion scored, many are salient at once."""

import json

import numpy as np
import polars as pl
import pytest

from mosscap_assets.captioning.baselines.baseline import BaselineSettings, read_baseline
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.captioning.lexicon.schema import Directions
from mosscap_assets.captioning.score_files import read_scores
from mosscap_assets.captioning.sentence_table import sentence_table
from mosscap_assets.captioning.speakers.profile import with_speakers
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording, said, stored

CONTRADICTIONS = [
    ("Awe", "Distress"), ("Infatuation", "Helplessness"), ("Sexual Lust", "Sourness"), ("Relief", "Shame"),
    ("Fear", "Malevolence/Malice"), ("Longing", "Astonishment/Surprise"), ("Emotional Numbness", "Confusion"),
    ("Triumph", "VULN-"), ("AROU+", "VULN-"), ("Awe", "VALN-"), ("Relief", "TENS+"), ("Amusement", "S_RANT+"),
    ("Intoxication/Altered States", "CLRT+"), ("Teasing", "S_AUTH+"), ("HARM+", "BRGT-"), ("ESTH+", "ROUG+"),
]  # fmt: skip
REPEATS = [
    ("Fear", "Distress"), ("Elation", "Triumph"), ("S_NEWS+", "S_NARR+"), ("VALN-", "VALS-"),
    ("TEMP+", "VFLX+"),
]  # fmt: skip


def concepts_of(clip):
    """Of both fields."""
    parts = [clip.get(part, []) for part in ("voice", "manner", "mood")] + [[clip.get("feeling", "")]]
    parts += [sentence.get(part, []) for sentence in clip["sentences"] for part in ("delivery", "emotions")]
    return {slot.rpartition(":")[0] for slots in parts for slot in slots if slot}


@pytest.fixture(scope="module")
def published(shared_data):
    return read_baseline(shared_data / "scores/published_baseline.json", [], BaselineSettings())


@pytest.fixture(scope="module")
def rows(shared_data):
    [(_, rows)] = read_scores(shared_data / "scores/clip_scores.jsonl")
    return with_speakers(sentence_table(rows.with_columns(speaker="sentence_id")))


@pytest.mark.parametrize("gate", ["delivery", "off"])
def test_laions_rows_say_nothing_twice_and_contradict_nothing(rows, published, gate):
    clips = list(map(json.loads, captioned(rows, gate, published)["clip"]))
    assert len(clips) == 103 and not any("feeling" in clip for clip in clips)
    written = list(map(concepts_of, clips))
    assert sum(len(each) > 1 for each in written) > len(clips) / 2
    assert [pair for pair in CONTRADICTIONS + REPEATS if any(set(pair) <= each for each in written)] == []


@pytest.mark.parametrize(("median", "spread"), [(2.82, 0.2), (1.88, 0.79)], ids=["as pinned", "as corrected"])
def test_mixed_resonance_seldom_wins_a_place(rows, published, median, spread):
    """As LAION captions: the top five, whatever they are, and with a phrase for the low end."""
    words = LEXICON.words.model_copy(deep=True)
    words.dimensions["R_MIXD"] = Directions(low=["flat in resonance"], high=["evenly resonant"])
    values = np.random.default_rng(0).normal(median, spread, rows.height).astype(np.float32)
    rows = rows.with_columns(R_MIXD=pl.Series(values))

    def places(lexicon):
        captions = captioned(rows, baseline=published, lexicon=lexicon, split=False, top_k=5)
        return sum(
            lexicon.phrases[phrase][:-1] == "R_MIXD" for each in captions["phrases"] for phrase in each
        )

    assert places(LEXICON) == 0 and places(Lexicon(words)) < rows.height / 3


def test_a_third_emotion_is_not_moved_to_the_instruction():
    captions = captioned(recording(line({"Sadness": 5, "Longing": 4, "Doubt": 3}, genuineness=2)))
    assert said(captions) == [["Sadness", "Longing"]] and "feeling" not in stored(captions)


def test_the_clips_emotion_keeps_its_opposites_out_of_the_captions():
    lines = [line({"Fear": 4}), line({"Fear": 4, "Relief": 2, "STNC": 2.2}), line({"Fear": 4})]
    captions = captioned(recording(*lines, genuineness=2))
    assert stored(captions)["feeling"] == "Fear:3" and said(captions) == [[], [], []]


def test_an_emotion_that_a_stronger_one_opposes_is_not_the_clips():
    lines = [line({"Relief": 2, "Fear": 4}), line({"Relief": 2, "Shame": 4}), line({"Relief": 2})]
    captions = captioned(recording(*lines, genuineness=2))
    assert "feeling" not in stored(captions) and said(captions) == [["Fear"], ["Shame"], ["Relief"]]
