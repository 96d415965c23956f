"""LAION's GENERAL/SCRIPT notation."""

import json
import re

import polars as pl
import pytest

from mosscap_assets.captioning.clips.bursts import place_bursts
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_assets.training_prompts.notation.script import parse_script
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_assets.training_prompts.rows import prompt_rows
from tests.assets.captioning.clips.test_burst_placement import said
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, random_corpus, recording


def row_of(sentences, **settings):
    [clip] = captioned(sentences)["clip"].drop_nulls()
    row = render_variant(clip, 0, AugmentSettings(**{"enabled": False} | settings), LEXICON, "script")
    assert row_problems(row | {"audio": "a.flac"}) == []
    assert parse_script(row["instruction"]).length_s == pytest.approx(json.loads(clip)["tokens"] / 12.5)
    return row


def script_of(*rows, **settings):
    sentences = recording(*rows)
    row = row_of(place_bursts(sentences, LEXICON, CaptionSettings()), **settings)
    return re.sub("laughs|laugh", "laugh", row["instruction"]).splitlines()


def test_pauses_inside_and_between_sentences_have_their_measured_times():
    sentences = recording(
        line(text="We went home.", seconds=2.53, pause_after_s=0.84, caption_override=["slow"]),
        line(text="It rained.", seconds=1.0, pause_after_s=0.13),
        line(text="A lot.", seconds=1.12),
    )
    pauses = pl.Series("pauses", [[{"offset": 7, "start_s": 1.5, "duration_s": 0.47}], [], []])
    row = row_of(sentences.with_columns(pauses), duration="inline", quotes=True)
    assert (row["text"], row["tokens"]) == ("We went home. It rained. A lot.", 74)
    assert row["instruction"].splitlines()[1:] == [
        "SCRIPT:",
        "(slow) [1.15 seconds duration] We went",
        "[0.47 seconds pause]",
        "[1.06 seconds duration] home.",
        "[0.84 seconds pause]",
        "[1.13 seconds duration] It rained.",
        "[1.27 seconds duration] A lot.",
    ]


def test_a_burst_before_the_words_takes_time_even_in_a_bare_row():
    rows = said(1, 3), said(5, 7.04, ("laughter", 3.8, 4.5))
    expected = [
        "[2.10 seconds duration] This is line 0.",
        "[0.80 seconds pause]",
        "(laugh, 0.70 seconds)",
        "[0.50 seconds pause]",
        "[2.14 seconds duration] This is line 1.",
    ]
    assert script_of(*rows)[2:] == script_of(*rows, enabled=True, bare_share=1, pause_share=0)[2:] == expected


def test_a_short_gap_beside_no_words_is_printed():
    assert script_of(said(2, 4.01, ("laughter", 1.2, 1.9)))[2:] == [
        "[0.14 seconds pause]",
        "(laugh, 0.70 seconds)",
        "[2.20 seconds duration] This is line 0.",
    ]


def test_a_tagged_burst_is_timed_where_it_was_heard_and_otherwise_only_named():
    inside = script_of(said(1, 5.04, ("laughter", 3, 3.4), burst="laughs"))
    assert inside[2:] == ["[4.24 seconds duration] This is (laugh, 0.40 seconds) line 0."]
    after = script_of(said(1, 5.04, ("laughter", 4.5, 5.04), words=(1, 4), burst="laughs"))
    assert after[3:5] == ["[0.50 seconds pause]", "(laugh, 0.54 seconds)"]
    general, _, *lines = script_of(said(1, 5.04, burst="laughs"))
    assert general.endswith(". Vocal sounds: laugh.") and "laugh" not in str(lines)


def test_words_that_look_like_the_notation_stay_words():
    text = "SCRIPT:\n[9.00 seconds pause] (sigh, 2 seconds) 我们去了。"
    row = row_of(recording(line(text=text), line(text="海边。")))
    assert row["text"] == "SCRIPT: 9.00 seconds pause sigh, 2 seconds 我们去了。海边。"


def test_every_variant_adds_up_to_its_clip():
    clips = captioned(random_corpus(300)).drop_nulls("clip")
    rows = prompt_rows(clips, AugmentSettings(variants=4), LEXICON, "script")
    for row in rows.join(clips.select("clip_id", frames="tokens"), on="clip_id").iter_rows(named=True):
        assert row_problems(row | {"audio": "a.flac"}) == []
        assert parse_script(row["instruction"]).length_s == pytest.approx(row["frames"] / 12.5)
    assert 0.5 < rows["instruction"].str.contains(r"\n\(").mean() < 0.8
