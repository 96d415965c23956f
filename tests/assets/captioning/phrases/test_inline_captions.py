import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.captioning.lexicon.concepts import CLASH, INDEX
from mosscap_assets.captioning.lexicon.intensity import intensity_level
from mosscap_assets.training_prompts.notation.inline import split_phrases
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import DIMENSIONS, SCORES
from tests.assets.captioning.scored_sentences import (
    LEXICON,
    ORDINARY,
    baseline_of,
    captioned,
    line,
    random_corpus,
    recording,
    said,
    words_of,
)

KNOWN_ANSWERS = {
    "A": ({"FULL": 3.33, "WARM": 3.13, "ESTH": 2.53, "R_NASL": -2.04, "R_HEAD": -2.00}, 4),
    "B": ({"WARM": 3.03, "ESTH": 2.90, "FULL": 2.66, "S_NARR": 2.26, "AGEV": 2.17}, 5),
    "C": ({"VULN": 3.08, "ARSH": -2.54, "RESP": 2.27, "STNC": -2.26, "R_CHST": -2.01}, 5),
    "D": ({"VULN": 3.15, "HARM": -2.52, "VALS": -2.21, "CLRT": -2.20, "ROUG": 2.19}, 5),
}


def alone(z=None, gate="median", settings=None, **given):
    return captioned(recording(line(z, **given)), gate, **(settings or {}))


@pytest.mark.parametrize("clip", KNOWN_ANSWERS)
def test_laions_known_answers(clip):
    z, extremes = KNOWN_ANSWERS[clip]
    captions = alone({"TEMP": 1.9, "TENS": -0.4} | z, settings={"top_k": 5, "min_z": 0, "split": False})
    assert said(captions) == [[code + ("+" if value > 0 else "-") for code, value in z.items()]]
    adverbs = [phrase.split()[0] for phrase in captions["phrases"][0]]
    assert adverbs == ["extremely"] * extremes + ["very"] * (5 - extremes)


def test_a_z_on_a_step_stays_on_the_lower_rung():
    assert intensity_level(np.array([0.2, 1, 1.01, -1.5, 1.51, 2.0000002, -2.01])).tolist() == [
        1,
        1,
        2,
        2,
        3,
        3,
        4,
    ]


@pytest.mark.parametrize("cut", [0.8, 1.5, 2.5])
def test_every_rung_can_be_written_whatever_the_cut(cut):
    def adverbs(style):
        settings = {"min_z": cut, "style": style}
        phrases = (
            alone({"TENS": cut + above}, settings=settings)["phrases"][0][0] for above in (0.1, 0.4, 0.8, 1.3)
        )
        return [phrase.rpartition(" ")[0] for phrase in phrases]

    assert adverbs("sentences") == ["somewhat", "notably", "very", "extremely"]
    assert adverbs("keywords") in ([mild, "", "very", "extremely"] for mild in ("slightly", "a little"))


@pytest.mark.parametrize(
    ("z", "given"),
    [
        ({"Anger": 3}, {}),
        ({"Fear": 3}, {}),
        ({"Sadness": 3, "AROU": 0.5}, {}),
        ({"Sadness": 3, "RANG": 0.5}, {}),
        ({"Sadness": 3}, {"range": 8.0}),
        ({"Sadness": 3}, {"loudness": -20.0}),
    ],
)
def test_flat_is_written_only_where_the_speech_is_flat_and_no_note_stands_alone(z, given):
    assert said(alone(z, genuineness=0.3, **given)) == [[]]
    assert said(alone({"Sadness": 3}, genuineness=0.3, range=4.0)) == [["flat"]]


@pytest.mark.parametrize("anger", [0.7, 3])
def test_anger_too_faint_or_unfelt_to_name_is_still_not_playful_or_calm(anger):
    z = {"VALN": 0.6, "S_PLAY": 2, "S_DRAM": -2, "VOLT": -2, "CLRT": 1.2}
    assert said(alone(z | {"Anger": anger}, genuineness=0.3))[0][0] == "CLRT+"
    assert "S_PLAY+" in said(alone(z))[0] and "S_PLAY+" not in said(alone(z | {"VALN": 0}))[0]


def test_a_trait_that_a_speaker_nearly_always_has_is_no_direction():
    lines = (line({"CLRT": z}) for z in (0.9, 0.7, 0.9, 0.6, 1.6))
    assert said(captioned(recording(*lines))) == [[], [], [], [], ["CLRT+"]]


def test_the_gates_worked_example():
    felt = alone({"Sadness": 2.5}, genuineness=5.2)["caption"][0]
    assert felt.split()[0] in ("deeply", "genuinely")
    assert LEXICON.phrases[felt] == "Sadness"
    assert alone({"Sadness": 2.5}, genuineness=1.1)["caption"][0] == "flat, measured read"


def test_an_ordinary_sentence_has_no_caption():
    captions = alone({"TEMP": 0.8, "AROU": -0.7, "Sadness": 1.4})
    assert captions.select("caption", "phrases").row(0) == (None, [])


def test_top_k_and_the_cut():
    z = {"TEMP": 1.6, "TENS": 3.0, "STNC": -2.2, "CLRT": 1.8, "FOCS": -0.7}
    assert said(alone(z)) == [["TENS+", "STNC-", "CLRT+"]]
    assert said(alone(z, settings={"min_z": 2})) == [["TENS+", "STNC-"]]
    plain_top_k = alone(z, settings={"top_k": 5, "min_z": 0})
    assert plain_top_k["phrases"][0][4] in words_of("FOCS-:1")


def test_the_sentences_style():
    captions = alone({"TEMP": 2.5, "TENS": 1.8}, settings={"style": "sentences"})
    first, second = captions["phrases"][0]
    assert captions["caption"][0] == f"Extremely {first.split(' ', 1)[1]}. Very {second.split(' ', 1)[1]}."


def test_what_nobody_could_direct_takes_no_slot():
    z = {"RCQL": 3, "BKGN": -3, "EXPL": 6, "S_NEWS": -3, "RESP": -3, "Interest": -4, "GEND": 3, "TEMP": 1.6}
    assert said(alone(z)) == [["TEMP+"]]


def test_an_even_sentence_is_not_said_to_speed_up_because_the_baseline_falls():
    falling = baseline_of(ORDINARY | {"VFLX": (1.0, 0.5)})
    assert said(captioned(recording(line(VFLX=3.0)), baseline=falling)) == [[]]
    assert said(captioned(recording(line(VFLX=5.0)), baseline=falling)) == [["VFLX+"]]


def test_one_burst_of_energy_is_one_phrase():
    assert said(alone({"AROU": 1.4, "EMPH": 1.3, "S_DRAM": 1.6, "TENS": 1.2, "VOLT": 1.5})) == [["S_DRAM+"]]


def test_a_rant_that_does_not_sound_genuine_is_still_angry():
    captions = alone({"Anger": 9, "AROU": 2.5, "ATCK": 2.5, "TENS": 2.5}, "delivery", genuineness=0.4)
    shout, anger = captions["phrases"][0]
    assert shout in words_of("shout:0") and anger in LEXICON.words.emotions["Anger"].plain


def test_a_repeat_or_an_opposite_gives_its_slot_to_the_next_trait():
    z = {"ATCK": 3, "EMPH": 2.9, "S_ASMR": 2.8, "TEMP": 1.7, "CLRT": 1.6}
    assert said(alone(z)) == [["ATCK+", "TEMP+", "CLRT+"]]


def test_loud_happy_speech_is_not_called_angry():
    assert said(alone({"Anger": 5, "Elation": 3, "VALN": 2, "AROU": 2.5})) == [["AROU+", "Elation"]]


def test_order_is_delivery_then_emotions_then_the_note():
    assert said(alone({"TEMP": 2, "Fear": 3, "Sadness": 4, "Doubt": 2})) == [["TEMP+", "Sadness", "Fear"]]
    assert said(alone({"TEMP": -2, "Sadness": 4}, genuineness=0.3)) == [["TEMP-", "measured"]]
    assert said(alone({"AROU": 2, "Anger": 4}, genuineness=0.3)) == [["AROU+", "performed"]]


def test_a_dropped_emotion_over_a_shout_leaves_its_delivery_inline():
    shout = line({"AROU": 2.5, "Anger": 4}, genuineness=0.3)
    assert said(captioned(recording(shout, shout), "median")) == [["AROU+", "performed"]] * 2


def test_the_dimension_gate_captions_genuineness_itself():
    assert said(alone({"Sadness": 3}, "dimension", genuineness=0.0)) == [["Sadness", "genuineness-"]]
    assert said(alone(gate="dimension", genuineness=5.0)) == [["genuineness+"]]
    assert said(alone(genuineness=5.0)) == [[]]


def test_a_whisper_leads_and_absorbs_its_correlates_whatever_the_quality():
    z = {"ATCK": -3.2, "S_ASMR": 3.1, "EMPH": -3, "AROU": -2.9, "STNC": -2.8, "TEMP": -2.7}
    assert said(alone(z, S_WHIS=4.6, HARM=0.4, RCQL=0.5)) == [["whisper", "AROU-", "STNC-"]]


def test_soft_voiced_speech_is_hushed_and_not_a_whisper():
    assert said(alone(S_WHIS=5.8, HARM=4.0)) == [["S_WHIS+"]]


def test_null_scores_are_never_captioned():
    nothing = dict.fromkeys(SCORES)
    captions = alone(settings={"min_z": 0}, **nothing)
    assert captions.select("caption", "instruction").row(0) == (None, "A speaker.")
    assert said(alone(settings={"min_z": 0}, **nothing | {"TEMP": 5.0, "TENS": float("inf")})) == [["TEMP+"]]


@pytest.mark.parametrize(
    ("evidence", "burst"),
    [
        ({"burst": "LAUGHS"}, "laugh"),
        ({"burst": "clears throat", "located_burst": "Sigh"}, "throat"),
        ({"located_burst": "Breathy Giggle"}, "giggle"),
        ({"located_burst": "heavy_breathing"}, "panting"),
        ({"burst": "door slams", "located_burst": "Exasperated Sigh"}, "sigh"),
    ],
)
def test_a_burst_note_follows_the_evidence(evidence, burst):
    assert alone(**evidence)["burst_note"][0] in words_of(f"burst.{burst}:0")


def test_blend_alone_gives_a_burst_only_when_asked():
    z = {"blend": 2.5, "Relief": 3}
    assert alone(z)["burst_note"][0] is None
    assert alone(z, settings={"burst_source": "blend"})["burst_note"][0] in words_of("burst.sigh:0")
    assert alone({"Relief": 3}, settings={"burst_source": "blend"})["burst_note"][0] is None


def test_bursts_can_move_to_the_instruction_or_be_left_out():
    moved = alone(burst="yawns", settings={"bursts": "instruction"})
    assert moved.select("burst_note", "instruction").row(0) == (None, "A speaker. Vocal sounds: yawn.")
    off = alone(burst="yawns", settings={"bursts": "off"})
    assert off.select("burst_note", "instruction").row(0) == (None, "A speaker.")


def test_a_correction_is_used_verbatim_and_silences_the_scores():
    z = {"TEMP": 3, "Anger": 4}
    corrected = alone(z, caption_override=["very sad", "slow"])
    assert corrected.select("caption", "instruction").row(0) == ("very sad, slow", "A speaker.")
    assert alone(z, genuineness=0.1, caption_override=[])["caption"][0] is None
    with pytest.raises(MosscapError, match="1 to 5 phrases"):
        alone(caption_override=["slow"] * 6)


@given(
    seed=st.integers(0, 1000),
    gate=st.sampled_from(["delivery", "median", "hard", "soft", "dimension", "off"]),
    settings=st.fixed_dictionaries(
        {
            "top_k": st.integers(0, 5),
            "min_z": st.sampled_from([0, 1.5]),
            "max_emotions": st.integers(0, 2),
            "split": st.booleans(),
            "style": st.sampled_from(["keywords", "sentences"]),
            "template": st.sampled_from(["expressive", "narration", "persona"]),
            "burst_source": st.sampled_from(["evidence", "blend"]),
        }
    ),
)
def test_no_caption_exceeds_its_budget_or_holds_a_clash(seed, gate, settings):
    captions = captioned(random_corpus(41, seed, wildness=1.6), gate, **settings)
    assert any(said(captions)) or not settings["top_k"]
    for concepts, caption, burst in zip(
        said(captions), captions["caption"], captions["burst_note"], strict=True
    ):
        assert len(split_phrases(caption or "")) + (burst is not None) <= 5
        assert sum(c[:-1] in DIMENSIONS or c == "whisper" for c in concepts) <= settings["top_k"]
        columns = [INDEX[concept] for concept in concepts if concept in INDEX]
        assert not CLASH[np.ix_(columns, columns)].any()


@given(z=st.floats(1.51, 12), genuineness=st.floats(0, 1.729), take=st.integers(0, 10**6))
def test_below_median_genuineness_never_yields_a_strong_emotion(z, genuineness, take):
    captions = alone({"Sadness": z}, genuineness=genuineness, recording_id=str(take))
    everything = " ".join(captions.select("caption", "instruction").row(0)).casefold()
    for strong in ("very", "extremely", "deeply", "genuinely", *LEXICON.words.emotions["Sadness"].strong):
        assert strong not in everything


def test_a_recordings_captions_depend_on_its_own_rows_alone():
    corpus = pl.concat([random_corpus(60, per_recording=6), recording(line({"TEMP": 2}), recording_id="z")])
    one_by_one = pl.concat(captioned(rows) for rows in corpus.partition_by("recording_id"))
    assert any(said(one_by_one)) and captioned(corpus).equals(one_by_one)


def test_one_short_word_shows_no_trait_but_can_show_an_emotion():
    shout = {"z": {"TEMP": 3, "Anger": 3}, "genuineness": 2.0}
    [[emotion]] = said(captioned(recording(line(**shout, seconds=0.4))))
    [long_enough] = said(captioned(recording(line(**shout, seconds=1.0))))
    assert (emotion, long_enough) == ("Anger", ["TEMP+", "Anger"])


def test_a_few_words_must_depart_further_and_show_no_structure():
    z = {"CLRT": 1.3, "DFLU": 3, "TENS": 1.8}
    assert said(alone(z)) == [["DFLU+", "TENS+", "CLRT+"]]
    assert said(alone(z, seconds=1.2)) == [["TENS+"]]
