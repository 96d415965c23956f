import re
from collections import Counter

import polars as pl
import pytest

from mosscap_resources.scorers.catalog import DIMENSIONS, SCORE_LABELS
from tests.assets.captioning.scored_sentences import (
    captioned,
    explained,
    line,
    random_corpus,
    recording,
    words_of,
)


@pytest.mark.parametrize(
    ("gate", "settings"),
    [
        ("delivery", {}),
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
    captions = captioned(sentences, gate, **settings)
    assert any(captions["concepts"].to_list())
    for row in captions.iter_rows(named=True):
        own = reasons[row["sentence_id"]]
        written = row["phrases"] + ([row["burst_note"]] if row["burst_note"] else [])
        assert [reason.phrase for reason in own if reason.place == "inline"] == written
        unexplained = row["instruction"].casefold()
        phrases = {reason.phrase.casefold() for reason in own if reason.place == "instruction"}
        for phrase in sorted(phrases, key=len, reverse=True):
            assert phrase in unexplained
            unexplained = unexplained.replace(phrase, "", 1)
        glue = {
            "and",
            "a",
            "an",
            "with",
            "voice",
            "the",
            "speaker",
            "she",
            "he",
            "is",
            "throughout",
            "sounds",
            "vocal",
        }
        assert {word.strip(".,:") for word in unexplained.split()} <= {*glue, ""}
        for reason in own:
            assert reason.rule
            if reason.z is not None:
                assert reason.z == pytest.approx((reason.value - reason.median) / reason.spread, abs=1e-5)


def test_a_salient_score_that_was_not_written_says_why():
    z = {"ATCK": 3, "EMPH": 2.9, "S_ASMR": 2.8, "TEMP": 2.5, "CLRT": 2.4, "FOCS": -2, "WARM": 2, "RCQL": 2}
    reasons = explained(recording(line(z | {"Shame": 3}, genuineness=0.4)), "median")["take-0"]
    [warm] = [reason.phrase for reason in reasons if reason.concept == "WARM+"]
    left_out = {reason.score: reason for reason in reasons if reason.place == "not written"}
    assert {score: reason.rule for score, reason in left_out.items()} == {
        "Shame": "the gate dropped it",
        "EMPH": "it says the same as high attack (ATCK)",
        "S_ASMR": "it contradicts high attack (ATCK)",
        "FOCS": "stronger scores filled the caption",
        "WARM": f'it is part of the voice, so it is left to the instruction: "{warm}"',
        "RCQL": "it describes the recording or its content, not the delivery",
    }
    assert left_out["Shame"].gate == "dropped: genuineness is below two thirds of the baseline's median"
    assert left_out["Shame"].z == pytest.approx(3)


def test_rejected_and_corrected_sentences():
    reasons = explained(
        recording(line(rejected="overlap"), line({"TEMP": 3}, caption_override=["slow"], origin="corrected"))
    )
    assert [reason.rule for reason in reasons["take-0"]] == ["overlap: two voices speak at once"]
    assert (reasons["take-1"][0].phrase, reasons["take-1"][0].rule) == ("slow", "chosen in a correction")
    assert reasons["take-1"][-1].rule == "the caption was supplied, or replaced by a correction"


def test_a_trait_is_only_said_to_be_in_the_instruction_when_it_is():
    sentences = random_corpus(200, per_recording=10, wildness=1.4)
    reasons, claims = explained(sentences), Counter()
    for sentence_id, instruction in captioned(sentences).select("sentence_id", "instruction").iter_rows():
        for reason in reasons[sentence_id]:
            if quoted := re.search('left to the instruction: "(.+)"', reason.rule):
                assert quoted[1].casefold() in instruction.casefold()
                claims["there"] += 1
            elif "does not name it either" in reason.rule:
                concept = reason.score + ("" if reason.gate else "-+"[reason.z > 0])
                words = "|".join(words_of(concept + ":0"))
                assert not re.search(rf"(?i)(?<![\w-])({words})\b(?! quality)", instruction)
                claims["absent"] += 1
    assert min(claims["there"], claims["absent"]) > 20


def test_with_nothing_salient_the_nearest_scores_are_given_with_their_cut():
    reasons = explained(recording(line({"S_RANT": 1.2, "CLRT": -0.5, "Fear": 1.1}, seconds=0.75)))["take-0"]
    assert [(r.score, round(r.z, 2), r.rule) for r in reasons if r.place == "nearest"] == [
        ("S_RANT", 1.2, "|z| is not above 2.00 (captions.min_z, raised for a short sentence)"),
        ("CLRT", -0.5, "|z| is not above 2.00 (captions.min_z, raised for a short sentence)"),
        ("Fear", 1.1, "z is not above 1.5 (gate.min_z)"),
    ]


def test_every_dimension_has_a_name():
    assert SCORE_LABELS.keys() >= set(DIMENSIONS)
