import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_resources.asr.words import Subword, join_subwords, spread_words
from mosscap_resources.records import Span, Word


@pytest.mark.parametrize(
    ("pieces", "spaced", "expected"),
    [
        (" It|'|s| fi|ne|.", True, ["It's", "fine."]),
        (" in| |1|4|5|5|,| ok", True, ["in", "1455,", "ok"]),
        (" Quoi| ?| Oui| !", True, ["Quoi ?", "Oui !"]),
        (" Hola|.| ¿|Qué|?", True, ["Hola.", "¿Qué?"]),
        (' said| "|no|"', True, ["said", '"no"']),
        (" a| -| b", True, ["a -", "b"]),
        (" 5| %| more", True, ["5 %", "more"]),
        (" the| friend|(|s|)", True, ["the", "friend(s)"]),
        ("今日|は|、|「|晴|れ|」|。", False, ["今日", "は、", "「晴", "れ」。"]),
        ("用|i|Phone|拍|20|24|年", False, ["用", "iPhone", "拍", "2024", "年"]),
        ("ด|ี|มาก", False, ["ดี", "มาก"]),
        (".", True, []),
    ],
)
def test_pieces_become_words(pieces, spaced, expected):
    timed = [Subword(text, index, index + 1, 1.0) for index, text in enumerate(pieces.split("|"))]
    assert [word.text for word in join_subwords(timed, 99, spaced=spaced)] == expected


def test_times_and_confidence_come_from_the_spoken_pieces_and_stay_in_order():
    pieces = [
        Subword(" Go", 0.0, 0.2, 1.0),
        Subword("od", 0.2, 0.4, 0.25),
        Subword(".", 1.5, 1.6, 0.1),
        Subword(" I", 2.0, 2.2, 0.9),
        Subword(" see", 2.1, 2.6, 0.8),
    ]
    assert join_subwords(pieces, 2.5) == [
        Word("Good.", 0.0, 0.4, 0.5),
        Word("I", 2.0, 2.1, 0.9),
        Word("see", 2.1, 2.5, 0.8),
    ]


def test_a_pause_falls_at_the_full_stop_although_a_word_gap_is_nearer():
    words = spread_words("We left at noon. It was very late", 0, 6, [Span(0.5, 2.9), Span(4.0, 5.6)])
    assert (words[0].start_s, words[3].end_s, words[4].start_s, words[-1].end_s) == (0.5, 2.9, 4.0, 5.6)


def test_the_edge_of_a_neighbours_speech_gets_no_word():
    words = spread_words("Not at all", 1.9, 4, [Span(0, 2.0), Span(3.0, 4.0)])
    assert words[0].start_s == 3.0


def test_unspaced_text_is_timed_by_character():
    words = spread_words("你好，GPU 很快。", 0, 2, [])
    assert [word.text for word in words] == ["你", "好，", "GPU", "很", "快。"]


@given(
    st.lists(st.from_regex(r"[a-z]{1,9}[,.]?", fullmatch=True), max_size=12),
    st.lists(st.integers(0, 100), unique=True, max_size=14),
)
def test_every_word_is_kept_in_order_inside_the_segment(texts, ticks):
    edges = sorted(tick / 10 for tick in ticks)
    words = spread_words(" ".join(texts), 2, 8, list(map(Span, edges[::2], edges[1::2])))
    assert [word.text for word in words] == texts
    times = [2, *(time for word in words for time in (word.start_s, word.end_s)), 8]
    assert times == sorted(times)
