"""Corrections that were saved when the recording was cut into other sentences."""

import polars as pl
import pytest

from mosscap_assets.captioning.corrections import (
    TRANSCRIPT_MEASURES,
    Correction,
    apply_corrections,
    resolve,
)

WHOLE = [(0.0, 5.0, "Take your time, and let the glue dry."), (6.0, 8.0, "Take your time.")]
PARTS = [(0.0, 1.5, "Take your time,"), (2.5, 5.0, "and let the glue dry.")]


def id_of(start_s, end_s):
    return f"take-{start_s * 1000:08.0f}-{end_s * 1000:08.0f}"


def made(row, **change):
    return Correction(sentence_id=id_of(*row[:2]), was=row[2], **change)


def corrected(rows, *corrections):
    table = pl.DataFrame(
        [("take", id_of(*row[:2]), *row) for row in rows],
        ["recording_id", "sentence_id", "start_s", "end_s", "text"],
        orient="row",
    ).with_columns(
        **dict.fromkeys(("rejected", "burst"), pl.lit(None, pl.String)),
        **dict.fromkeys(TRANSCRIPT_MEASURES, 0.5),
    )
    return apply_corrections(table, corrections), resolve(table, corrections).lost


def test_a_dropped_passage_takes_the_sentence_that_now_holds_it_and_no_other():
    rows, lost = corrected(WHOLE, made(PARTS[0], drop=True))
    assert (rows["rejected"].to_list(), lost) == (["dropped_in_review", None], [])


def test_a_dropped_sentence_takes_all_its_parts():
    rows, lost = corrected(PARTS, made(WHOLE[0], drop=True))
    assert (rows["rejected"].null_count(), lost) == (0, [])


def test_new_words_replace_only_their_passage_and_vouch_only_for_it():
    second = made((2.5, 5.0, "And let the glue dry"), text="and let the clay dry!")
    rows, _ = corrected(WHOLE, second)
    assert (rows["text"][0], rows["confidence"][0]) == ("Take your time, and let the clay dry!", 0.5)
    rows, _ = corrected(WHOLE, made(PARTS[0], text="Do take the time,"), second)
    assert (rows["text"][0], rows["confidence"][0]) == ("Do take the time, and let the clay dry!", None)


def test_new_words_are_shared_out_over_the_parts_or_listed():
    rows, _ = corrected(PARTS, made(WHOLE[0], text="Take time, and let the clay dry."))
    assert rows["text"].to_list() == ["Take time,", "and let the clay dry."]
    unclear = made(WHOLE[0], text="Take your time, dear, and let the glue dry.")
    rows, lost = corrected(PARTS, unclear)
    assert (rows["text"].to_list(), lost) == ([row[2] for row in PARTS], [unclear])


@pytest.mark.parametrize("row", [(2.5, 5.0, "and let the glue fry."), (6.0, 8.0, "and let the glue dry.")])
def test_words_that_are_not_in_their_span_are_listed(row):
    rows, lost = corrected(WHOLE, correction := made(row, drop=True))
    assert (rows["rejected"].null_count(), lost) == (2, [correction])


def test_repeated_words_are_placed_by_their_span_or_listed():
    now = [(0.0, 6.0, "No, no, no.")]
    assert corrected(now, made((5.0, 6.0, "no."), text="now."))[0]["text"][0] == "No, no, now."
    assert corrected(now, made((0.0, 1.0, "No,"), text="Oh,"))[0]["text"][0] == "Oh, no, no."
    assert corrected(now, middle := made((2.5, 3.5, "no,"), text="oh,"))[1] == [middle]


def test_of_two_captions_the_longer_passages_holds_and_a_later_correction_undoes_no_drop():
    short, long = made(PARTS[0], caption=["slow"], drop=True), made(PARTS[1], caption=["fast"])
    rows, lost = corrected(WHOLE, short, long)
    assert (rows["caption_override"].to_list()[0], lost) == (["fast"], [short])
    rows, lost = corrected(WHOLE, short, long, made(WHOLE[0], caption=[]))
    assert (rows["caption_override"].to_list()[0], rows["rejected"][0]) == ([], "dropped_in_review")
    assert lost == [short, long]
