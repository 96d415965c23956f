import numpy as np
import pytest

from mosscap_resources.records import Word

SPOKEN = ("It was very late.", 0.5, "Nobody came to the house that night.", 0.5, "We left the light on.")
FIRST, SECOND, THIRD = SPOKEN[::2]


def summary(rows):
    return [(row.text, row.rejected) for row in rows]


@pytest.mark.parametrize(
    ("heard", "text"),
    [
        ("Dr Lee paid 350 in the US last week.", "Dr. Lee paid 3.50 in the U.S. last week."),
        ("The 42-line Bible of about 1455.", 'the "forty-two line Bible" of about fourteen fifty-five,'),
        ("We are just you know kidding.", "we are just yknow kidding"),
        ("It cost forty three thousand dollars in all.", "It cost $43,000 in all."),
        (
            "Feeds thy lights flame with self substantial fuel.",
            "Feed’st thy light’s flame with self-substantial fuel,",
        ),
        ("Read it and then go home.", "Read it (see above) and [sic] then ${token:5} go <|audio|> home."),
        ("Read it and then go home.", "[sic] Read it and then go home. (see above)"),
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
    assert [row.text for row in rows] == ["it was late", "nobody came"]


def test_a_misheard_word_counts_as_an_error(studio):
    (row,) = studio.align(studio.record("We saw six ships.", text="We saw ten ships."))
    assert (row.text, row.transcript_wer) == ("We saw ten ships.", 0.25)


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
        ("Nobody came to the big old empty house that night.", "transcript_mismatch"),
        ("Nobody wanted anything whatsoever that night.", "transcript_mismatch"),
    ],
)
def test_a_sentence_with_words_on_one_side_only_is_rejected(studio, second, reason):
    rows = studio.align(studio.record(*SPOKEN, text=f"{FIRST} {second} {THIRD}"))
    assert [row.rejected for row in rows] == [None, reason, None]


def test_passages_never_spoken_leave_their_neighbours_whole(studio):
    passage = "Footnote: the editor thinks that it came late to the light. Others disagree."
    rows = studio.align(studio.record(*SPOKEN, text=f"Chapter One. {FIRST} {passage} {SECOND} {THIRD} Finis"))
    assert summary(rows) == [
        ("Chapter One.", "not_spoken"),
        (FIRST, None),
        (passage, "not_spoken"),
        (SECOND, None),
        (THIRD, None),
        ("Finis", "not_spoken"),
    ]
    assert all(row.clean_cut_after for row in rows)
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
    recording = studio.record("it was late", 0.8, "we gave in up", text="it was late so we gave in up")
    [row] = studio.align(recording)
    assert (row.text[row.pauses[0].offset :], row.rejected) == (" so we gave in up", None)
