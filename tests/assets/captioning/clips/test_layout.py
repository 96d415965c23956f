import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.captioning.captioner import CAPTIONS_SCHEMA
from tests.assets.captioning.scored_sentences import captioned, line, recording, stored


def sizes(captions):
    return captions["clip_id"].drop_nulls().rle().struct.field("len").to_list()


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({}, [4]),
        ({"pause_after_s": 2.5}, [4]),
        ({"pause_after_s": 8.0}, [2, 2]),
        ({"pause_after_s": None}, [2, 2]),
        ({"speaker": "guest"}, [1, 1, 2]),
        ({"rejected": "overlap"}, [1, 2]),
        ({"text": "..."}, [1, 2]),
    ],
)
def test_what_ends_a_clip(second, expected):
    assert sizes(captioned(recording(line(), line(**second), line(), line()))) == expected


def test_a_long_run_is_split_evenly_and_leaves_no_scrap():
    assert sorted(sizes(captioned(recording(*[line()] * 9)))) == [4, 5]


def test_sentences_that_run_together_are_never_parted():
    lines = [line(seconds=4.0, clean_cut_after=index not in (2, 3, 4)) for index in range(8)]
    assert sizes(captioned(recording(*lines))) in ([2, 6], [6, 2])


@pytest.mark.parametrize(
    ("lines", "reasons"),
    [
        ([line(clean_cut_after=False), line(rejected="overlap"), line()], ["no_clean_cut", "overlap", None]),
        (
            [line(rejected="overlap", clean_cut_after=False), line(), line()],
            ["overlap", "no_clean_cut", None],
        ),
        ([line(clean_cut_after=False), line(speaker="guest")], ["no_clean_cut"] * 2),
        ([line(seconds=20, clean_cut_after=False), line(seconds=20)], ["no_clean_cut"] * 2),
        ([line(seconds=31), line()], ["too_long", None]),
        ([line(text="[] ?"), line(text=None)], ["no_words"] * 2),
    ],
)
def test_what_cannot_be_in_a_clip_is_rejected_with_its_reason(lines, reasons):
    captions = captioned(recording(*lines))
    assert captions["rejected"].to_list() == reasons
    assert captions["clip_id"].is_null().to_list() == [reason is not None for reason in reasons]


def test_no_sentences_give_no_rows():
    assert captioned(recording()).schema == CAPTIONS_SCHEMA


def test_only_measured_pauses_inside_the_clip_are_written():
    captions = captioned(recording(*(line(pause_after_s=pause) for pause in (0.84, 0.12, 0.2, 1.4))))
    assert [sentence.get("pause") for sentence in stored(captions)["sentences"]] == [0.8, None, 0.2, None]


def test_a_clips_id_survives_rewording_but_not_another_span():
    clip_id = captioned(recording(line(), line()))["clip_id"][0]
    assert captioned(recording(line({"TEMP": 3}), line(text="Other.")), top_k=1)["clip_id"][0] == clip_id
    assert captioned(recording(line(), line(seconds=4)))["clip_id"][0] != clip_id


@given(
    st.lists(st.tuples(st.floats(0.3, 14), st.floats(0.3, 4), st.booleans()), min_size=1, max_size=12),
    st.sampled_from([0.0, 0.02, 0.15]),
    st.sampled_from([15, 20.05, 30]),
)
def test_clips_are_whole_frames_that_keep_all_their_speech(shapes, margin, longest):
    lines = [line(seconds=length, pause_after_s=pause, clean_cut_after=cut) for length, pause, cut in shapes]
    sentences = recording(*lines).with_columns(
        cut_start_s=pl.col("start_s") - margin, cut_end_s=pl.col("end_s") + margin
    )
    captions = captioned(sentences, max_clip_s=longest)
    rows = sentences.hstack(captions.select("clip_id", "clip_start_s", "clip_end_s", "tokens"))
    for index, clip in enumerate(rows.drop_nulls("clip_id").partition_by("clip_id")):
        first, last = clip.row(0, named=True), clip.row(-1, named=True)
        start, end, seconds = first["clip_start_s"], first["clip_end_s"], first["tokens"] / 12.5
        assert first["cut_start_s"] - 1e-6 <= start <= first["start_s"] + 0.001
        assert last["end_s"] - 0.001 <= end <= last["cut_end_s"] + 1e-6
        assert last["clean_cut_after"]
        assert seconds <= longest
        assert -1e-6 < seconds - (end - start) < (1e-6 if margin > 0.1 else 0.08)
        assert sum(sentence["tokens"] for sentence in stored(captions, index)["sentences"]) == first["tokens"]


@pytest.mark.parametrize(
    ("texts", "rejected"),
    [
        (["Uh,", "um..."], "only_fillers"),
        (["Ähm"], "only_fillers"),
        (["Um,", "yes."], None),
        (["Umm al-Quwain."], None),
    ],
)
def test_a_clip_of_nothing_but_fillers_is_rejected(texts, rejected):
    captions = captioned(recording(*(line(text=text) for text in texts)))
    assert captions["rejected"].to_list() == [rejected] * len(texts)


def test_a_long_run_is_cut_where_a_sentence_ends():
    ends = [index in (1, 8) for index in range(9)]
    assert sizes(captioned(recording(*[line()] * 9).with_columns(ends_sentence=pl.Series(ends)))) == [2, 7]


def test_a_doubt_about_the_voice_ends_a_clip():
    doubts = pl.Series([False, True, None])
    assert sizes(captioned(recording(*[line()] * 3).with_columns(voice_in_doubt_after=doubts))) == [2, 1]


def test_a_scrap_is_rejected_unless_it_is_all_that_the_file_says():
    talk = recording(line(), line(seconds=0.4, speaker="guest"), line())
    assert captioned(talk)["rejected"].to_list() == [None, "too_short", None]
    assert sizes(captioned(talk, min_clip_s=0.5)) == [1, 1, 1]
    assert sizes(captioned(recording(line(seconds=0.4), line(text="", rejected="untranscribed")))) == [1]


@pytest.mark.parametrize(
    ("seconds", "middle", "expected"),
    [
        (2.0, {"rejected": "overlap"}, [None, "part_of_sentence", "overlap", "part_of_sentence", None]),
        (4.0, {"rejected": "overlap"}, [None, None, "overlap", None, None]),
        (2.0, {}, [None] * 5),
    ],
)
def test_a_clip_does_not_begin_or_end_with_a_scrap_of_a_sentence(seconds, middle, expected):
    talk = recording(line(), line(seconds=seconds), line(**middle), line(seconds=seconds), line(seconds=2.0))
    # The file itself stops in mid-sentence, which no cut can mend.
    talk = talk.with_columns(ends_sentence=pl.Series([True, False, False, True, False]))
    assert captioned(talk)["rejected"].to_list() == expected
    assert captioned(talk, min_fragment_s=0)["rejected"].null_count() == 5 - len(middle)
