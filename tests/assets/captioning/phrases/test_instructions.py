import re

import pytest

from tests.assets.captioning.scored_sentences import captioned, line, mentions, recording, said, stored


def instruction(*lines, settings=None, **shared):
    return captioned(recording(*lines, **shared), **(settings or {}))["instruction"][0]


@pytest.mark.parametrize(
    ("given", "who"),
    [
        ({"GEND": 5.0}, "A man."),
        ({"GEND": 0.8, "AGEV": 2.4}, "A young woman."),
        ({"GEND": 3.1, "AGEV": 5.5}, "An elderly speaker."),
        ({"GEND": 1.0, "AGEV": 0.4}, "A child."),
        ({"GEND": 5.0, "p_male": 0.1}, "A woman."),
        ({"GEND": 5.0, "p_male": 0.7}, "A speaker."),
        ({"GEND": 1.0, "p_male": 0.9}, "A man."),
        ({"p_male": 0.99, "gender": "female", "AGEV": 2.4, "age": "81"}, "An 81-year-old woman."),
        ({"gender": "male", "age": "9"}, "A 9-year-old boy."),
        ({"gender": "non-binary", "age": "twenties"}, "A non-binary speaker in their twenties."),
        ({"gender": "male", "age": "{elderly}"}, "An elderly man."),
    ],
)
def test_who_speaks(given, who):
    assert instruction(line(**given)) == who


def test_a_steady_trait_is_said_once_and_a_moving_one_inline():
    captions = captioned(
        recording(*(line({"CLRT": c, "TEMP": t}) for c, t in [(2, 0), (2.3, 2.5), (1.8, -2)]))
    )
    assert said(captions) == [[], ["TEMP+"], ["TEMP-"]]
    assert stored(captions)["manner"] == ["CLRT+:3"]
    assert mentions(captions["instruction"][0], "CLRT+")


def test_one_odd_line_does_not_put_a_narrators_manner_on_every_other():
    reading = [line({"CLRT": 2, "VOLT": volatility}) for volatility in (-0.7, 0, -0.6, -0.4, -0.8)]
    captions = captioned(recording(line({"CLRT": -1.2}), *reading))
    assert said(captions) == [["CLRT-"]] + [[]] * 5
    assert stored(captions)["manner"] == ["CLRT+:3"]


def test_what_a_caption_says_is_not_said_to_hold_throughout():
    captions = captioned(recording(*(line({"TENS": z}) for z in (1.4, 1.4, 1.4, 1.4, 3.2))))
    assert said(captions)[-1] == ["TENS+"] and not mentions(captions["instruction"][0], "TENS+")


def test_an_instruction_reads_as_sentences_about_a_person():
    whispered = line({"Sadness": 2, "WARM": 1.2}, S_WHIS=5.5, HARM=0.5)
    written = instruction(whispered, whispered, gender="female", age="forties", pace=4.0)
    assert re.fullmatch(
        r"A woman in her forties with a (warm|mellow) voice, speaking (slowly|at a slow pace)\. "
        r"She (whispers|speaks in a whisper) and sounds (sad|sorrowful|unhappy|dejected) throughout\.",
        written,
    )


@pytest.mark.parametrize("belying", [{}, {"Anger": 1}, {"VALN": -1}, {"S_DRAM": 1.5}])
def test_a_narrator_describes_a_clip_and_only_one_that_nothing_belies(belying):
    captions = captioned(recording(*[line({"S_NARR": 2.5} | belying)] * 2))
    assert ("narrator" in captions["instruction"][0]) == (not belying)
    assert "S_NARR+" not in said(captioned(recording(line({"S_NARR": 2.5}))))[0]


def test_an_emotion_that_builds_stays_inline():
    captions = captioned(recording(*(line({"Anger": z}) for z in (1.6, 1.9, 9))))
    assert [each["emotions"] for each in stored(captions)["sentences"]] == [
        ["Anger:1"],
        ["Anger:2"],
        ["Anger:4"],
    ]


def test_timbre_goes_inline_only_where_a_sentence_departs_far_from_its_clip():
    captions = captioned(recording(*(line({"WARM": 2.5, "ROUG": r}) for r in (0, 1.8, 0, 3, 0))))
    assert said(captions) == [[], [], [], ["ROUG+"], []]
    assert stored(captions)["voice"] == ["WARM+:4"]


def test_a_lone_sentence_has_its_delivery_inline_and_its_timbre_in_the_instruction():
    captions = captioned(recording(line({"CLRT": 2, "WARM": 3})))
    assert said(captions) == [["CLRT+"]]
    assert stored(captions)["voice"] == ["WARM+:4"]
    assert "manner" not in stored(captions)


def test_a_one_sentence_clip_is_judged_by_its_own_speakers_other_sentences():
    crisp = line({"CLRT": 2})
    captions = captioned(recording(crisp, crisp | {"speaker": "guest"}, crisp))
    assert captions["clip_id"].n_unique() == 3
    assert said(captions) == [[], ["CLRT+"], []]
    assert [stored(captions, index).get("manner") for index in range(3)] == [["CLRT+:3"], None, ["CLRT+:3"]]


def test_a_clip_whispered_throughout_says_so_once():
    whisper = line(S_WHIS=5.5, HARM=0.5)
    captions = captioned(recording(whisper, whisper))
    assert said(captions) == [[], []]
    assert "whisper" in captions["instruction"][0].casefold()
    partly = captioned(recording(whisper, whisper, whisper, line()))
    assert said(partly)[:3] == [["whisper"]] * 3
    assert not mentions(partly["instruction"][0], "whisper")


def test_a_steady_drift_is_named_once():
    def drift(*zs):
        return stored(captioned(recording(*(line({"AROU": z}) for z in zs)))).get("drift")

    assert drift(-1, -0.2, 0.4, 1.2) == "drift.AROU+:0"
    assert drift(1.2, 0.4, -1) == "drift.AROU-:0"
    assert drift(-1, 1.2, -0.8, 1.2) is drift(0, 0.2, 0.4) is drift(-1, 1.2) is None


def test_the_mood_takes_the_most_persistent_emotion_that_passed_the_gate():
    sad, unfelt_anger = line({"Sadness": 1.8}), line({"Anger": 9}, genuineness=0.2)
    assert stored(captioned(recording(sad, line({"Sadness": 1.8, "Fear": 9}), sad)))["feeling"] == "Sadness:2"
    assert "feeling" not in stored(captioned(recording(unfelt_anger, unfelt_anger, sad)))


@pytest.mark.parametrize(
    ("scores", "slots"),
    [
        ({"RCQL": 4.4, "BKGN": 3.8}, ["RCQL+:0"]),
        ({"RCQL": 3.9, "BKGN": 3.8}, ["BKGN+:0"]),
        ({"RCQL": 1.0, "BKGN": 3.8}, ["RCQL-:0"]),
        ({"RCQL": 4.4, "BKGN": 1.0}, ["BKGN-:0"]),
        ({"RCQL": None, "BKGN": None}, None),
    ],
)
def test_the_recording_is_praised_only_when_measured_so(scores, slots):
    assert stored(captioned(recording(line(**scores)))).get("recording") == slots


def test_register_is_read_on_its_own_scale():
    lines = [line(REGS=value, AROU=2.5, TENS=2.5) for value in (0.3, 1.3, 3.6)]
    voices = [stored(captioned(recording(each))).get("voice") for each in lines]
    assert voices == [["REGS-:0"], None, ["REGS+:0"]]


def test_a_manifests_scene_wins_and_cannot_break_the_template():
    assert instruction(line(), settings={"scene": "At a wake"}) == "A speaker. At a wake."
    written = instruction(
        line(), scene=" In a {text} lift (alone)\n<|audio|> ", settings={"scene": "At a wake"}
    )
    assert written == "A speaker. In a text lift (alone) audio."


def test_narration_captions_only_what_stands_out():
    lines = [line({"TEMP": z, "Interest": 2}) for z in (1.7, 0.9, 1.8, -2.0)] + [
        line({"Fear": 3, "TEMP": 1.1})
    ]
    captions = captioned(recording(*lines, GEND=1.0), template="narration")
    assert said(captions) == [[], [], [], ["TEMP-"], ["Fear"]]
    assert captions["instruction"][0].startswith("A female narrator.")


def test_a_persona_is_verbatim_and_leaves_steady_traits_inline():
    fast = line({"TEMP": 2, "WARM": 3})
    lines = fast, fast, fast | {"speaker": "Ada"}, fast | {"speaker": "Bo", "persona": "Own (manifest) words"}
    captions = captioned(
        recording(*lines), template="persona", persona="A pirate", personas={"Ada": "A queen."}
    )
    assert captions["instruction"].to_list() == ["A pirate", "A pirate", "A queen.", "Own (manifest) words"]
    assert said(captions) == [["TEMP+"]] * 4


def test_a_speaker_without_a_persona_is_described():
    assert (
        instruction(line(GEND=5.0), settings={"template": "persona", "personas": {"Ada": "A queen"}})
        == "A man."
    )


def test_how_sentences_end_is_never_said_to_hold_throughout():
    captions = captioned(recording(*[line({"VFLX": -2, "CLRT": 2})] * 3))
    instruction = captions["instruction"][0]
    assert mentions(instruction, "CLRT+") and not mentions(instruction, "VFLX-")


@pytest.mark.parametrize(
    ("zs", "inline", "feeling"),
    [([3], [1], False), ([3, 0], [1, 0], False), ([3, 3, 0], [1, 1, 0], False), ([3, 2, 3], [0, 0, 0], True)],
)
def test_an_emotion_is_named_in_one_field(zs, inline, feeling):
    captions = captioned(recording(*(line({"Anger": z, "Impatience and Irritability": z / 1.2}) for z in zs)))
    assert [len(concepts) for concepts in said(captions)] == inline
    assert ("feeling" in stored(captions)) == feeling


def test_a_clip_of_one_sentence_says_its_mood_once():
    captions = captioned(recording(line({"AROU": 2})))
    assert said(captions) == [["AROU+"]] and "mood" not in stored(captions)
