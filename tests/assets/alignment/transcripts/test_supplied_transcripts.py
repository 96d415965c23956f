from dataclasses import replace

import numpy as np
import pytest

from mosscap_assets.alignment.model_outputs import ModelOutputs
from mosscap_resources.inference.client import completed
from mosscap_resources.records import Cue, Turn, Word

SPOKEN = ("It was very late.", 0.5, "Nobody came to the house that night.", 0.5, "We left the light on.")
FIRST, SECOND, THIRD = SPOKEN[::2]


def summary(rows):
    return [(row.text, row.rejected) for row in rows]


@pytest.mark.parametrize(
    ("heard", "text"),
    [
        ("Dr Lee paid 350 in the US last week.", "Dr. Lee paid 3.50 in the U.S. last week."),
        ("The 42-line Bible of about 1455.", 'the "forty-two line Bible" of about fourteen fifty-five,'),
        ("We are just gonna go.", "We are just gunna go."),
        ("It cost forty three thousand dollars in all.", "It cost $43,000 in all."),
        (
            "Feeds thy lights flame with self substantial fuel.",
            "Feed’st thy light’s flame with self-substantial fuel,",
        ),
    ],
)
def test_a_supplied_text_is_kept_as_written(studio, heard, text):
    (row,) = studio.align(studio.record(heard, text=text))
    assert (row.text, row.rejected, row.transcript_wer) == (text, None, 0)


def test_the_transcripts_punctuation_makes_the_sentences(studio):
    rows = studio.align(
        studio.record("it was late", 0.3, "nobody came", text="It was\r\nlate! Nobody  came.")
    )
    assert [row.text for row in rows] == ["It was late!", "Nobody came."]
    assert rows[0].pause_after_s == pytest.approx(0.3, abs=0.04)


def test_an_unpunctuated_transcript_borrows_the_asrs_sentences(studio):
    rows = studio.align(studio.record("It was late.", 0.3, "Nobody came.", text="it was late nobody came"))
    assert [row.text for row in rows] == ["It was late.", "Nobody came."]


@pytest.mark.parametrize(("said", "wer", "reason"), [("big", 0, None), ("old", 0.25, "transcript_mismatch")])
def test_a_misheard_word_is_no_error_and_a_wrong_one_rejects(studio, said, wer, reason):
    studio.mishear = lambda words, _: [replace(w, text="old") if w.text == said else w for w in words]
    (row,) = studio.align(studio.record(f"We saw {said} ships.", text="We saw big ships."))
    assert (row.text, row.transcript_wer, row.rejected) == ("We saw big ships.", wer, reason)


def test_chinese_is_compared_by_character(studio):
    text = "桥下净空 15 米，很高。"
    (row,) = studio.align(studio.record("桥下 静空 十五 米 很高。", language="zh", text=text))
    assert (row.text, row.rejected) == (text, None)
    assert row.transcript_wer == pytest.approx(1 / 8)


def test_another_clips_transcript_is_rejected(studio):
    result = studio.align(
        studio.record(*SPOKEN, text="Printing differs from most of the arts. It is modern.")
    )
    assert result.reason == "transcript_mismatch"


def test_a_sentence_missing_from_the_transcript_is_set_aside(studio):
    rows = studio.align(studio.record(*SPOKEN, text=f"{FIRST} {THIRD}"))
    assert summary(rows) == [(FIRST, None), (SECOND, "not_in_transcript"), (THIRD, None)]


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ("Nobody came that night.", "not_in_transcript"),
        ("Nobody came to house that night.", "not_in_transcript"),
        ("Nobody wanted anything whatsoever that night.", "transcript_mismatch"),
    ],
)
def test_a_sentence_with_words_on_one_side_only_is_rejected(studio, second, reason):
    rows = studio.align(studio.record(*SPOKEN, text=f"{FIRST} {second} {THIRD}"))
    assert [row.rejected for row in rows] == [None, reason, None]


def test_passages_never_spoken_leave_their_neighbours_whole(studio):
    passage = "The editor thinks that it came late to the light. Others disagree."
    rows = studio.align(
        studio.record(*SPOKEN, text=f"Chapter One. {FIRST} {passage} {SECOND} {THIRD} The very end.")
    )
    assert summary(rows) == [
        ("Chapter One.", "not_spoken"),
        (FIRST, None),
        (passage, "not_spoken"),
        (SECOND, None),
        (THIRD, None),
        ("The very end.", "not_spoken"),
    ]
    assert all(row.clean_cut_after for row in rows)
    assert rows[1].pause_after_s == pytest.approx(0.5, abs=0.04)
    assert len({(row.start_s, row.end_s) for row in rows}) == len(rows)


def test_a_supplied_word_without_times_stays_and_makes_no_pause(studio):
    words = [
        Word("It", 0, 0.3),
        Word("cost", 0.3, 0.6),
        Word("$43,000.", None, None),
        Word("Really.", 2.3, 2.6),
    ]
    rows = studio.align(
        studio.record("It cost forty three thousand dollars.", 0.4, "Really.", words=tuple(words))
    )
    assert summary(rows) == [("It cost $43,000.", None), ("Really.", None)]
    assert (rows[0].end_s, rows[0].pause_after_s) == pytest.approx((1.92, 0.4), abs=0.04)


def test_speech_that_supplied_words_leave_out_is_transcribed(studio):
    words = [Word(text, 0.32 * index, 0.32 * index + 0.3) for index, text in enumerate(FIRST.split())]
    words += [Word(text, 4.5 + 0.32 * index, 4.8 + 0.32 * index) for index, text in enumerate(THIRD.split())]
    rows = studio.align(studio.record(*SPOKEN, words=tuple(words)))
    assert summary(rows) == [(FIRST, None), (SECOND, None), (THIRD, None)]
    assert rows[0].pause_after_s == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("text", "bursts"),
    [
        ("[laughs] It was late. Nobody came.", ["laughs", None]),
        ("It was (Sighs) late. Nobody came.", ["sighs", None]),
        ("It was late [soft chuckle]. Nobody came.", ["chuckle", None]),
        ("It was late. *gasps* Nobody came.", [None, "gasps"]),
        ("It was late. Nobody came. <laugh>", [None, "laugh"]),
    ],
)
def test_a_tag_moves_from_the_text_to_the_burst(studio, text, bursts):
    rows = studio.align(studio.record("It was late.", 0.5, "Nobody came.", text=text))
    assert [row.text for row in rows] == ["It was late.", "Nobody came."]
    assert [row.burst for row in rows] == bursts


def test_a_tagged_sound_is_inside_its_sentence(studio):
    laugh = 0.2 * np.random.default_rng(0).standard_normal(8000)
    text = "It was late. [laughs] Nobody came."
    first, second = studio.align(studio.record("It was late.", 0.3, laugh, 1.0, "Nobody came.", text=text))
    assert (first.burst, second.burst) == ("laughs", None)
    assert (first.end_s, first.pause_after_s) == pytest.approx((1.76, 1.0), abs=0.04)


def test_a_transcript_does_not_excuse_speech_that_was_not_heard(studio):
    studio.mishear = lambda words, _: [word for word in words if word.text not in ("um", "er", "ah")]
    rows = studio.align(
        studio.record(FIRST, 0.5, "um er ah", 0.5, THIRD, text=f"{FIRST} [inaudible] {THIRD}")
    )
    assert [row.rejected for row in rows] == [None, "untranscribed", None]


def test_short_words_that_the_asr_missed_stay_in_their_phrase(studio):
    studio.mishear = lambda words, _: [word for word in words if word.text not in ("so", "up")]
    studio.log_likelihoods = lambda _, texts, language: [[0.0] * len(own) for own in texts]
    recording = studio.record("it was late", 0.8, "we gave up then", text="it was late so we gave up then")
    [row] = studio.align(recording)
    assert (row.text[row.pauses[0].offset :], row.rejected) == (" so we gave up then", None)


def voices(rows):
    return [(row.text, row.speaker) for row in rows if not row.rejected]


def subtitled(studio, said, *cues, **supplied):
    cues = tuple(Cue(*cue) for cue in cues)
    return studio.align(studio.record(*said, text="\n".join(cue.text for cue in cues), cues=cues, **supplied))


@pytest.mark.parametrize("late_s", [-0.5, 0, 0.5, 40])
def test_cues_that_break_in_mid_sentence_give_whole_sentences_and_their_voices(studio, late_s):
    cues = [
        (0, 0.6, "It was", "Anna"),
        (0.6, 1.3, "very late.", "Anna"),
        (1.8, 3.0, "Nobody came to the", "Ben"),
        (3.0, 5.2, "house that night.\n- CARL: We left", "Ben"),
        (5.2, 6.2, "the light on. [door slams]", None),
    ]
    rows = subtitled(studio, SPOKEN, *((start + late_s, end + late_s, *rest) for start, end, *rest in cues))
    assert voices(rows) == [(FIRST, "Anna"), (SECOND, "Ben"), (THIRD, "CARL")]
    assert rows[0].pause_after_s == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("taken", [0, 1, 2])
def test_a_cues_time_tells_repeats_apart_and_speech_without_cues_is_transcribed(studio, taken):
    studio.turns += [Turn(0, 2, "voice-1"), Turn(5, 7, "voice-2"), Turn(10, 12, "voice-3")]
    rows = subtitled(
        studio, (FIRST, 4, FIRST, 4, FIRST), (5.3 * taken, 5.3 * taken + 1.3, "It was VERY late.")
    )
    assert summary(rows) == [("It was VERY late." if index == taken else FIRST, None) for index in range(3)]


def test_words_that_a_cue_leaves_out_are_not_exported(studio):
    rows = subtitled(studio, SPOKEN, (0, 1.3, FIRST), (1.8, 4, "Nobody came that night."), (4.5, 6.2, THIRD))
    assert [row.rejected for row in rows] == [None, "not_in_transcript", None]


def test_words_of_a_cue_that_lie_outside_a_span_go(studio):
    rows = subtitled(studio, ["was very late."], (-0.4, 1.5, "It was very late. So we left."))
    assert voices(rows) == [("was very late.", "voice-1")]


def test_a_label_holds_until_the_next_one(studio):
    rows = studio.align(studio.record(*SPOKEN, text=f"Anna: {FIRST}\n{SECOND} Ben: {THIRD}"))
    assert voices(rows) == [(FIRST, "Anna"), (SECOND, "Anna"), (THIRD, "Ben")]


def test_after_a_turn_with_no_name_the_voice_is_detected(studio):
    studio.monkeypatch.setattr(ModelOutputs, "voices", lambda *_: completed(["a chunk"]))
    studio.turns += [Turn(0, 1.3, "voice-1"), Turn(1.8, 4, "voice-2"), Turn(4.5, 6.2, "voice-1")]
    rows = studio.align(studio.record(*SPOKEN, text=f">> ANNA: {FIRST} >> {SECOND} >> {THIRD}"))
    assert voices(rows) == [(FIRST, "ANNA"), (SECOND, "voice-2"), (THIRD, "ANNA")]


def test_a_missed_word_before_a_colon_is_nobodys_name(studio):
    rows = studio.align(studio.record(*SPOKEN, text=f"{FIRST} So: {SECOND} {THIRD}"))
    assert {row.speaker for row in rows} == {"voice-1"}


@pytest.mark.parametrize(
    "wrong", ["Printing is modern.", "It was in 1892.", "It was 1455.", "It wos in 1455."]
)
@pytest.mark.parametrize("order", [1, -1])
def test_of_rival_texts_the_one_that_matches_the_speech_wins(studio, wrong, order):
    text, other = ["It was in 1455!", wrong][::order]
    rows = studio.align(studio.record("It was in fourteen fifty five.", text=text, other_texts=(other,)))
    assert summary(rows) == [("It was in 1455!", None)]


def test_of_equally_good_texts_the_first_wins_and_takes_the_others_names(studio):
    rows = studio.align(studio.record(FIRST, text="It was very late!", other_texts=(f"ANNA: {FIRST}",)))
    assert voices(rows) == [("It was very late!", "ANNA")]


@pytest.mark.parametrize("starts", [(0, 0.18, 0.17, 0.75), (-0.01, 0.3, 0.6, 0.9)])
def test_word_times_out_of_order_do_no_harm(studio, starts):
    words = tuple(
        Word(text, start, start + 0.2, speaker="anna")
        for text, start in zip(FIRST.split(), starts, strict=True)
    )
    [row] = studio.align(studio.record(FIRST, text=FIRST, words=words))
    assert (row.text, row.rejected, row.speaker, row.pauses) == (FIRST, None, "anna", ())
