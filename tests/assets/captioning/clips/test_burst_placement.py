import json
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.captioning.clips.bursts import place_bursts
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.scorers.base import SoundEvent
from mosscap_resources.scorers.burst_boundaries import merge_sounds
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording


def said(start_s, end_s, *sounds, words=None, **fields):
    """A sentence, and the sounds that were heard in and before it."""
    times = {"start_s": start_s, "end_s": end_s, "cut_start_s": start_s - 0.1, "cut_end_s": end_s + 0.1}
    listed = [{"kind": kind, "start_s": float(start), "end_s": float(end)} for kind, start, end in sounds]
    words_start_s, words_end_s = words or (start_s, end_s)
    heard = {"sounds": listed, "words_start_s": words_start_s, "words_end_s": words_end_s} if sounds else {}
    return line(**{**times, "pause_after_s": None, **heard, **fields})


def wordless(start_s, end_s, **fields):
    return said(start_s, end_s, text="", rejected="untranscribed", **fields)


def outcome(*rows, **settings):
    """Each clip's edges and its text in short, and each row's rejection."""
    sentences = recording(*rows)
    placed = place_bursts(sentences, LEXICON, CaptionSettings(**settings))
    captions = captioned(placed, **settings)
    clips = []
    for start_s, end_s, clip in captions.select("clip_start_s", "clip_end_s", "clip").drop_nulls().rows():
        parts = [
            part
            for each in json.loads(clip)["sentences"]
            for part in (each.get("burst", "")[6:-2], each["text"][-2], each.get("pause"))
        ]
        clips.append((start_s, end_s, " ".join(str(part) for part in parts if part)))
    return clips, captions.sort("sentence_id")["rejected"].to_list()


def texts(*rows, **settings):
    return [text for _, _, text in outcome(*rows, **settings)[0]]


def outside(clips, start_s, end_s):
    return all(clip_end_s <= start_s or clip_start_s >= end_s for clip_start_s, clip_end_s, _ in clips)


FIRST = said(1, 3)
LAUGH = ("laughter", 3.6, 4.6)


@pytest.mark.parametrize(
    "rows",
    [
        [FIRST, said(5, 7, LAUGH)],
        [said(1, 3, pause_after_s=0.6), said(3.6, 7, LAUGH, words=(5, 7))],
        [said(1, 4.6, LAUGH, words=(1, 3), pause_after_s=0.4), said(5, 7)],
        [said(1, 4, ("laughter", 3.6, 4.1), words=(1, 3)), said(5, 7, ("unclear", 4, 4.4))],
        [FIRST, said(3.6, 7, LAUGH, words=(5, 7), burst="laughs")],
        [said(1, 4.6, LAUGH, words=(1, 3), burst="laughs"), said(5, 7)],
    ],
    ids=["in the gap", "in the next row", "in the last row", "in both", "tagged", "tagged on the last row"],
)
def test_a_burst_is_written_once_before_the_sentence_that_follows_it(rows):
    assert texts(*rows) == ["0 0.6 laugh 1"]


def test_a_row_that_is_only_a_burst_does_not_break_the_clip():
    clips, rejected = outcome(FIRST, wordless(3.7, 4.5), said(5, 7, LAUGH))
    assert ([text for *_, text in clips], rejected) == (["0 0.6 laugh 2"], [None, "untranscribed", None])
    clips, rejected = outcome(FIRST, said(3.6, 4.6, LAUGH, words=(4.6, 4.6), text="Yeah."), said(5, 7))
    assert ([text for *_, text in clips], rejected) == (["0 0.6 laugh 2"], [None, "burst", None])


def test_untranscribed_speech_beside_a_burst_still_breaks_the_clip():
    rows = FIRST, wordless(3.2, 4.6), said(5, 7, ("other", 3.2, 3.5), LAUGH)
    assert outside(outcome(*rows)[0], 3.2, 3.5)


def test_a_clip_opens_with_the_burst_of_its_first_sentence():
    [(start_s, _, text)], _ = outcome(said(5, 7, LAUGH))
    assert text == "laugh 0" and 3.4 < start_s < 3.6


def test_of_two_sounds_only_the_nearer_is_in_a_clip():
    for kind in ("cough", "other"):
        clips, _ = outcome(FIRST, said(5, 7, (kind, 3.2, 3.5), LAUGH))
        assert [text for *_, text in clips] == ["0", "laugh 1"] and outside(clips, 3.2, 3.5)


@pytest.mark.parametrize(
    ("second", "settings"),
    [
        (said(5, 7, LAUGH, speaker="voice-2"), {}),
        (said(6.5, 8, LAUGH), {}),
        (said(5.2, 7, LAUGH, ("other", 4.7, 5)), {}),
        (said(5, 7, ("unclear", 3.6, 4.6)), {}),
        (said(5, 7, ("hoot", 3.6, 4.6)), {}),
        (said(3.6, 7, LAUGH, words=(5, 7)), {"bursts": "off"}),
        (said(3.6, 7, LAUGH, words=(5, 7), burst="laughs"), {"bursts": "off"}),
        (said(5, 8, LAUGH), {"max_clip_s": 4}),
    ],
    ids=["two speakers", "far", "a door after it", "unclear", "no note", "off", "off and tagged", "too long"],
)
def test_a_burst_that_cannot_be_written_is_in_no_clip(second, settings):
    clips, _ = outcome(said(1, 3, pause_after_s=2), second, **settings)
    assert [text for *_, text in clips] == ["0", "1"] and outside(clips, 3.6, 4.6)


def test_a_burst_in_a_listeners_voice_is_in_no_clip():
    rows = FIRST, wordless(3.6, 4.6, speaker="guest"), said(5, 7, LAUGH), said(9, 11, speaker="guest")
    assert texts(*rows) == ["0", "2", "3"]


def test_a_burst_that_runs_into_a_new_speakers_words_is_theirs():
    assert texts(FIRST, said(3.6, 7, LAUGH, words=(4.6, 7), speaker="voice-2")) == ["0", "laugh 1"]


def test_a_burst_after_the_last_sentence_is_cut_off():
    [(_, end_s, text)], _ = outcome(said(1, 4.6, LAUGH, words=(1, 3)))
    assert text == "0" and 3 < end_s < 3.6


def test_a_burst_that_touches_the_words_before_it_binds_two_sentences():
    touching = said(1, 4.6, LAUGH, words=(1, 3.6))
    assert texts(touching, said(5, 7)) == ["0 laugh 1"]
    assert outcome(touching, said(5, 7, rejected="noise"))[1] == ["burst", "noise"]


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        (said(1, 7, ("cough", 3.6, 4.6)), {}),
        (said(1, 4.6, LAUGH, words=(1, 3.6)), {}),
        (said(3.6, 7, LAUGH, words=(4.6, 7)), {"bursts": "off"}),
        (said(3.6, 7, ("cough", 3.6, 4.6), words=(5, 7), text="Uh, it was late."), {}),
        (said(1, 7, ("cough", 2, 2.5), LAUGH, burst="coughs"), {}),
    ],
    ids=["inside", "touches the end", "off", "perhaps a word", "one tag for two"],
)
def test_a_sentence_that_cannot_be_freed_of_a_burst_is_rejected(row, settings):
    assert outcome(row, **settings) == ([], ["burst"])


@pytest.mark.parametrize(("kind", "note"), [("laughter", "laugh"), ("sob", "sob"), ("gasp", "gasp")])
def test_a_sentence_that_is_laughed_or_sobbed_through_has_that_note(kind, note):
    assert texts(said(1, 7, (kind, 3.6, 4.6))) == [f"{note} 0"]


@pytest.mark.parametrize(
    ("row", "note"),
    [
        (said(3.6, 7, ("sigh", 3.6, 4.6), words=(5, 7), text="Oh, line 1."), "sigh"),
        (said(3.6, 7, ("scream", 6, 7), words=(3.6, 6)), "scream"),
        (said(3.6, 7, ("scream", 3.6, 7), words=(7, 7), text="Not line 1!"), "scream"),
    ],
    ids=["its first word", "its last word", "all of it"],
)
def test_words_that_may_lie_in_an_outburst_keep_it_in_their_clip(row, note):
    clips, rejected = outcome(FIRST, row)
    start_s, end_s, text = clips[-1]
    assert rejected == [None, None] and text.endswith(f"{note} 1") and start_s < 3.6 and end_s > 7


def test_a_scream_that_was_spelt_out_is_the_next_sentences_note():
    assert texts(
        FIRST, said(3.6, 4.6, ("scream", 3.6, 4.6), words=(4.6, 4.6), text="Aaargh!"), said(5, 7)
    ) == ["0 0.6 scream 2"]


def test_a_burst_that_the_text_tells_of_stays():
    assert texts(said(1, 7, LAUGH, burst="laughs")) == ["laugh 0"]
    [(start_s, _, text)], _ = outcome(said(3.6, 7, LAUGH, words=(5, 7), text="Ha ha, line 0."))
    assert text == "0" and start_s < 3.6


EVENTS = st.tuples(
    st.sampled_from(["words", "words", "laughter", "cough", "unclear", "other"]),
    st.sampled_from([0, 0.03, 0.1, 0.5, 1.7]),
    st.booleans(),
    st.sampled_from(["voice-1", "voice-1", "voice-2"]),
)


@given(st.lists(EVENTS, max_size=9), st.sampled_from(["inline", "off"]))
def test_a_clip_holds_exactly_the_bursts_that_it_writes(events, bursts):
    """Each event comes after its silence, and may be taken into the row of the one before."""
    groups, now_s = [], 0.0
    for kind, silence_s, joins, speaker in [*events, ("words", 0.5, False, "voice-1")]:
        event = (kind, round(now_s + silence_s, 2), now_s := round(now_s + silence_s + 1, 2), speaker)
        groups.append([*groups.pop(), event] if joins and groups else [event])
    rows, waiting, heard = [], [], []
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        start_s, end_s = group[0][1], group[-1][2]
        words = [event for event in group if event[0] == "words"]
        waiting += [
            event[:3] for event in group if event[0] != "words" and not (words and event[0] == "other")
        ]
        if words:
            edges = words[0][1], words[-1][2]
            gap_s = following[0][1] - end_s if following else 1
            cut = {"cut_start_s": start_s, "cut_end_s": end_s, "clean_cut_after": gap_s > 0}
            rows.append(said(start_s, end_s, *waiting, words=edges, speaker=words[0][3], **cut))
            heard, waiting = heard + waiting, []
    for start_s, end_s, text in outcome(*rows, bursts=bursts)[0]:
        held = [
            (kind, begin, end)
            for kind, begin, end in merge_sounds(SoundEvent(*sound) for sound in heard)
            if kind != "other" and begin < end_s - 0.01 and end > start_s + 0.01
        ]
        assert all(start_s <= begin and end <= end_s for _, begin, end in held)
        # A sentence's one note covers all the laughter among its words.
        written = (word for word in text.split() if word.isalpha())
        assert [kind for kind, _ in groupby(kind[:5] for kind, *_ in held)] == [
            kind for kind, _ in groupby(written)
        ]
