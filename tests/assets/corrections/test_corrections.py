"""What corrections do, also when they were saved while the recording was cut into other sentences."""

import polars as pl
import pytest

from mosscap_assets.captioning.sentence_table import sentence_table
from mosscap_assets.corrections.entries import Correction, SpeakerCorrection
from mosscap_assets.corrections.sentences import (
    TRANSCRIPT_MEASURES,
    apply_corrections,
    overrule_rejections,
    resolve,
)
from mosscap_assets.corrections.speakers import SPEAKER_KEY, corrected_speakers
from mosscap_assets.corrections.transcripts import read_typed
from mosscap_resources.rejections import RejectionReason
from tests.assets.captioning.scored_sentences import READER, captioned, line, recording, stored

WHOLE = [(0.0, 5.0, "Take your time, and let the glue dry."), (6.0, 8.0, "Take your time.")]
PARTS = [(0.0, 1.5, "Take your time,"), (2.5, 5.0, "and let the glue dry.")]


def id_of(start_s, end_s):
    return f"take-{start_s * 1000:08.0f}-{end_s * 1000:08.0f}"


def made(row, **change):
    return Correction(sentence_id=id_of(*row[:2]), was=row[2], **change)


def corrected(rows, *corrections):
    table = (
        pl.DataFrame(
            [("take", id_of(*row[:2]), *row) for row in rows],
            ["recording_id", "sentence_id", "start_s", "end_s", "text"],
            orient="row",
        )
        .with_columns(**dict.fromkeys(TRANSCRIPT_MEASURES, 0.5))
        .pipe(sentence_table)
    )
    return overrule_rejections(apply_corrections(table, corrections, READER)), resolve(
        table, corrections
    ).lost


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
    rows, lost = corrected(WHOLE, correction := made(row, caption=["calm"]))
    assert (rows["caption_override"].null_count(), lost) == (2, [correction])


@pytest.mark.parametrize(
    ("span", "dropped"),
    [((2.5, 5.0), [True, False]), ((4.5, 6.5), [True, True]), ((4.95, 8.0), [False, True])],
)
def test_a_drop_whose_words_are_gone_takes_its_span(span, dropped):
    now = [(0.0, 5.0, "Take your time."), (6.0, 8.0, "Good morning.")]
    rows, lost = corrected(now, made((*span, "Other words."), drop=True))
    assert (rows["rejected"].is_not_null().to_list(), lost) == (dropped, [])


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


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("[laughs] Take your time.", ("Take your time.", "laughs", False)),
        ("Take your time. *Sighs*", ("Take your time.", "sighs", True)),
        ("Take (your) time < 5.", ("Take (your) time < 5.", None, False)),
    ],
)
def test_a_typed_transcript_keeps_its_words_and_gives_up_its_tag(text, typed):
    assert read_typed(text, "Take your time.") == typed


@pytest.mark.parametrize(
    "markup",
    [
        "(whispering)",
        "[pause 0.5s]",
        "[0.5s]",
        "[angry]",
        "<break/>",
        "${token:9}",
        "*softly*",
        "（小声）",
        "(softly",
        "[laughs] [sighs]",
    ],
)
def test_other_markup_is_refused(markup):
    with pytest.raises(ValueError, match=r"spoken words|one burst"):
        read_typed(f"Take {markup} your time.", "Take your time.")


@pytest.mark.parametrize(("text", "cut"), [("[sighs] Yes.", (4.35, 8.15)), ("Yes. [sighs]", (4.85, 9.15))])
def test_a_tagged_sentence_takes_in_the_sound_beside_it(text, cut):
    sounds = [[], *([{"kind": "other", "start_s": start, "end_s": start + 0.4}] for start in (4.5, 8.5))]
    rows = recording(*(line(pause_after_s=1.5, sounds=own) for own in sounds))
    row = apply_corrections(
        rows, [Correction(sentence_id="take-1", was="This is line 1.", text=text)], READER
    )[1]
    assert row.select("cut_start_s", "cut_end_s").row(0) == pytest.approx(cut)
    assert row.select("text", "burst", "as_written").row(0) == ("Yes.", "sighs", True)


@pytest.mark.parametrize(
    ("second", "ends", "rejected"),
    [
        ({"rejected": "noise"}, True, ["no_clean_cut", "noise", "no_clean_cut", "no_clean_cut"]),
        (
            {"rejected": RejectionReason.DROPPED_IN_REVIEW},
            True,
            [None, RejectionReason.DROPPED_IN_REVIEW, None, None],
        ),
        (
            {"rejected": RejectionReason.DROPPED_IN_REVIEW},
            False,
            [None, RejectionReason.DROPPED_IN_REVIEW, "no_clean_cut", None],
        ),
    ],
)
def test_a_drop_in_talk_without_gaps_takes_only_the_rest_of_its_sentence(second, ends, rejected):
    run_on = {"clean_cut_after": False, "pause_after_s": 0}
    talk = recording(line(**run_on), line(**run_on, **second, ends_sentence=ends), line(**run_on), line())
    assert captioned(talk)["rejected"].to_list() == rejected


def test_a_kept_sentence_is_cut_where_it_was_heard():
    run_on = {"clean_cut_after": False, "pause_after_s": 0, "ends_sentence": False, "seconds": 0.5}
    talk = recording(line(**run_on, rejected="noise"), line(**run_on, keep=True), line(rejected="noise"))
    assert captioned(talk)["rejected"].to_list() == ["noise", None, "noise"]


@pytest.mark.parametrize("verdict", [{"keep": True}, {"rejected": RejectionReason.DROPPED_IN_REVIEW}])
def test_a_verdict_on_a_rejected_sentence_lets_out_none_of_its_neighbours(verdict):
    run_on = {"clean_cut_after": False, "pause_after_s": 0}
    talk = recording(line(**run_on), line(**run_on, **verdict, rejected_before_review="noise"), line())
    assert captioned(talk)["rejected"].to_list() == ["no_clean_cut", verdict.get("rejected"), "no_clean_cut"]


def test_a_caption_as_written_leaves_the_instruction_nothing_to_contradict():
    lively = {"AROU": 4, "TENS": 4}
    assert stored(captioned(recording(*[line(lively)] * 4))).keys() & {"mood", "manner", "feeling", "drift"}
    captions = captioned(recording(line(lively, caption_override=["calm"]), *[line(lively)] * 3))
    assert not stored(captions).keys() & {"mood", "manner", "feeling", "drift"}
    assert all(captions["phrases"][1:].list.len() > 0)


def test_a_speaker_is_found_by_their_sound_or_their_name_and_facts_follow_the_name():
    sentences = pl.DataFrame(
        [("take", "voice-2", 0.0, 2.0), ("take", "voice-1", 3.0, 5.0)],
        [*SPEAKER_KEY, "start_s", "end_s"],
        orient="row",
    )
    recordings = pl.DataFrame(
        {"recording_id": ["take", "a", "b", "c"], "speaker": [None, "Ann", "Anne", "Bo"]}
    )
    entries = [
        SpeakerCorrection(sentence_id=id_of(0.1, 2.0), was="voice-1", name="Ann"),
        SpeakerCorrection(was="Anne", name="Ann", age="40"),
        SpeakerCorrection(sentence_id=id_of(7, 9), was="voice-1", gender="male"),
    ]
    assert sorted(corrected_speakers(sentences, recordings, entries).rows()) == [
        ("a", "Ann", None, None, "40", None),
        ("b", "Anne", "Ann", None, "40", 1),
        ("take", "voice-2", "Ann", None, "40", 0),
    ]
