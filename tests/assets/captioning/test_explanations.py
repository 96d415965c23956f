import polars as pl
import pytest

from tests.assets.captioning.scored_sentences import captioned, explained, line, random_corpus, recording


@pytest.mark.parametrize(
    ("gate", "settings"),
    [
        ("median", {}),
        ("dimension", {"bursts": "instruction", "burst_source": "blend", "scene": "At sea"}),
        ("soft", {"template": "narration", "min_z": 0}),
        ("hard", {"template": "persona", "persona": "A pirate.", "burst_source": "blend"}),
    ],
)
def test_every_phrase_is_explained_in_the_words_that_were_written(gate, settings):
    sentences = random_corpus(40, per_recording=40, wildness=1.3).with_columns(
        speaker=(pl.int_range(pl.len()) // 7).cast(pl.String)
    )
    reasons = explained(sentences, gate, **settings)
    for row in captioned(sentences, gate, **settings).iter_rows(named=True):
        own = reasons[row["sentence_id"]]
        written = row["phrases"] + ([row["burst_note"]] if row["burst_note"] else [])
        assert [reason.phrase for reason in own if reason.place == "inline"] == written
        unexplained = row["instruction"].casefold()
        phrases = {reason.phrase.casefold() for reason in own if reason.place == "instruction"}
        for phrase in sorted(phrases, key=len, reverse=True):
            assert phrase in unexplained
            unexplained = unexplained.replace(phrase, "", 1)
        glue = {"and", "overall", "throughout", "sounds", "vocal"}
        assert {word.strip(".,:") for word in unexplained.split()} <= {*glue, ""}
        for reason in own:
            assert reason.rule
            if reason.z is not None:
                assert reason.z == pytest.approx((reason.value - reason.median) / reason.spread, abs=1e-5)


def test_a_salient_score_that_was_not_written_says_why():
    z = {"ATCK": 3, "EMPH": 2.9, "S_ASMR": 2.8, "TEMP": 2.5, "CLRT": 2.4, "FOCS": 2, "WARM": 2, "RCQL": 2}
    reasons = explained(recording(line(z | {"Shame": 3}, genuineness=0.4)))["take-0"]
    left_out = {reason.score: reason for reason in reasons if reason.place == "not written"}
    assert {score: reason.rule for score, reason in left_out.items()} == {
        "Shame": "the gate dropped it",
        "EMPH": "it says the same as high ATCK",
        "S_ASMR": "it contradicts high ATCK",
        "FOCS": "stronger scores filled the caption",
        "WARM": "it is part of the voice, which the instruction describes",
        "RCQL": "it describes the recording or its content, not the delivery",
    }
    assert left_out["Shame"].gate == "dropped: genuineness is below two thirds of the baseline's median"
    assert left_out["Shame"].z == pytest.approx(3)


def test_rejected_and_corrected_sentences():
    reasons = explained(recording(line(rejected="overlap"), line({"TEMP": 3}, caption_override=["slow"])))
    assert [reason.rule for reason in reasons["take-0"]] == ["the sentence was rejected: overlap"]
    assert (reasons["take-1"][0].phrase, reasons["take-1"][0].rule) == ("slow", "chosen in a correction")
    assert reasons["take-1"][-1].rule == "the caption was replaced by a correction"
