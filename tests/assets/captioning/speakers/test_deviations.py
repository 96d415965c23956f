import polars as pl
import pytest

from mosscap_assets.captioning.speakers.profile import profiles, with_speakers
from tests.assets.captioning.scored_sentences import (
    LEXICON,
    captioned,
    explained,
    line,
    recording,
    said,
    stored,
)

MAN = {"p_male": 0.99, "pace": 5.6, "pitch": 3.5, "range": 6.5, "loudness": -26.0}


def delivery(captions):
    clips = (stored(captions, index) for index in range(captions["clip"].count()))
    return [sentence.get("delivery", []) for clip in clips for sentence in clip["sentences"]]


def among_ordinary(odd, **settings):
    *others, own = delivery(captioned(recording(*[line()] * 6, odd, **MAN), **settings))
    assert others == [[]] * 6
    return own


@pytest.mark.parametrize(
    ("change", "slot"),
    [
        ({"pace": 5.6 * 0.7}, "pace-:3"),
        ({"pace": 5.6 * 1.4}, "pace+:2"),
        ({"pace": 5.6 * 1.22}, "pace+:1"),
        ({"pitch": 8.0}, "pitch+:2"),
        ({"pitch": -1.0}, "pitch-:2"),
        ({"range": 2.5}, "range-:1"),
        ({"range": 13.0}, "range+:1"),
        ({"loudness": -17.0}, "loudness+:2r"),
        ({"loudness": -40.0}, "loudness-:4r"),
    ],
)
@pytest.mark.parametrize("cut", [0.8, 1.5])
def test_a_departure_from_the_speakers_own_climbs_the_ladder_whatever_the_cut(change, slot, cut):
    assert among_ordinary(line(**change), min_z=cut) == [slot]


@pytest.mark.parametrize("change", [{"pace": 6.4}, {"pitch": 5.5}, {"loudness": -22.0}, {"pace": None}])
def test_what_a_listener_would_not_notice_is_not_written(change):
    assert among_ordinary(line(**change)) == []


def test_a_speaker_who_always_wobbles_must_depart_further():
    pitches = [3.5 + step for step in (-3.2, -3, -2.8, -2.6, 0, 0, 2.6, 2.8, 3, 3.2)]
    assert delivery(captioned(recording(*(line(pitch=each) for each in pitches), **MAN))) == [[]] * 10


def test_half_of_a_very_wide_range_is_no_monotone():
    lines = [line(range=14.0)] * 6 + [line(range=6.0)]
    assert delivery(captioned(recording(*lines, **MAN))) == [[]] * 7


def test_a_measure_outranks_its_estimate_and_vetoes_what_it_contradicts():
    assert among_ordinary(line({"TEMP": 3})) == []
    shout = line({"S_WHIS": 3, "AROU": -3, "CLRT": 4}, loudness=-17.0, HARM=4.0)
    assert among_ordinary(shout) == ["loudness+:2r", "CLRT+:4"]
    assert among_ordinary(shout, top_k=1) == ["loudness+:2r"]


def test_a_speaker_of_one_sentence_is_compared_with_ordinary_speech_and_is_never_loud():
    captions = captioned(recording(line(pace=8.5, loudness=-3.0), **MAN))
    assert delivery(captions) == [["pace+:1"]]
    assert stored(captions)["voice"] == ["voice.pitch:0"] and "pace" not in stored(captions)


@pytest.mark.parametrize(
    ("voice", "pitch", "pace"),
    [
        ({}, "voice.pitch:0", "voice.pace:0"),
        ({"pitch": 8.0, "pace": 4.2}, "voice.pitch+:0", "voice.pace-:0"),
        ({"pitch": 8.0, "p_male": 0.01}, "voice.pitch-:0", "voice.pace:0"),
        ({"pitch": 8.0, "p_male": 0.5}, "voice.pitch:0", "voice.pace:0"),
        ({"pitch": -3.0, "pace": 7.2}, "voice.pitch-:3", "voice.pace+:0"),
        ({"pitch": 15.0, "pace": 4.2, "age": "7"}, "voice.pitch:0", "voice.pace:0"),
        ({"pace": 4.4, "language": "zh"}, "voice.pitch:0", "voice.pace:0"),
    ],
)
def test_a_speaker_is_placed_among_those_of_their_language_gender_and_age(voice, pitch, pace):
    clip = stored(captioned(recording(*[line()] * 4, **MAN | voice)))
    assert (clip["voice"], clip["pace"]) == ([pitch], pace)


def test_a_speaker_is_described_alike_in_all_their_clips():
    lines = [
        line({"WARM": 2}),
        line({"WARM": 2}),
        line({"WARM": 2.2}),
        line({"ROUG": 3}, pitch=12.0, p_male=0.4),
    ]
    captions = captioned(recording(*lines, pause_after_s=None, **MAN))
    voices = [[stored(captions, index)[part] for part in ("who", "voice", "pace")] for index in range(4)]
    assert voices == [["A man", ["voice.pitch:0", "WARM+:3"], "voice.pace:0"]] * 4


def test_a_name_carries_across_recordings_but_loudness_does_not():
    takes = [recording(line(), recording_id=str(take), speaker="Bo", **MAN) for take in range(6)]
    odd = recording(line(pitch=7.0, loudness=-10.0), recording_id="odd", speaker="Bo", **MAN)
    sentences = pl.concat([*takes, odd])
    named = sentences.select("recording_id", "speaker").join(profiles(sentences, "speaker"), on="speaker")
    assert delivery(captioned(with_speakers(sentences, named))) == [[]] * 6 + [["pitch+:1"]]
    assert delivery(captioned(sentences)) == [[]] * 7


def test_one_name_for_men_and_women_states_no_gender():
    lines = (line(p_male=chance) for chance in (0.99, 0.98, 0.99, 0.01, 0.02))
    assert stored(captioned(recording(*lines)))["who"] == "A speaker"


def test_the_measures_are_explained_in_their_units():
    reasons = explained(recording(*[line()] * 6, line(pitch=12.0, range=None), **MAN))["take-6"]
    [written] = [reason for reason in reasons if reason.place == "inline"]
    assert (written.score, written.rule) == ("pitch", "200 Hz; the speaker's median is 122 Hz")
    assert {reason.score: reason.rule.split(";")[0] for reason in reasons if reason.place == "measured"} == {
        "pace": "5.6 syllables a second",
        "pitch": "200 Hz",
        "range": "the sentence is too short or too unvoiced to tell",
        "loudness": "-26.0 dB",
    }


def test_a_named_speakers_habit_is_no_direction_in_any_of_their_files():
    lines = [line({"S_DRAM": z}) for z in (2.2, 2.4, 2.0, 2.3, 3.4)]
    sentences = pl.concat(
        recording(each, recording_id=str(take), speaker="Bo") for take, each in enumerate(lines)
    )
    named = sentences.select("recording_id", "speaker").join(profiles(sentences, "speaker"), on="speaker")
    assert delivery(captioned(with_speakers(sentences, named))) == [[]] * 4 + [["S_DRAM+:4"]]


@pytest.mark.parametrize(("pitch", "emotions"), [(13.0, ["Elation:3"]), (21.0, None)])
def test_a_voice_that_always_squeaks_is_not_called_happy(pitch, emotions):
    captions = captioned(recording(line({"Elation": 3}), *[line()] * 4, p_male=0.01, pitch=pitch))
    assert stored(captions)["sentences"][0].get("emotions") == emotions


@pytest.mark.parametrize(
    ("usual", "odd", "word"),
    [(3.5, 9.0, "high-pitched"), (12.0, 6.5, "lower-pitched"), (9.0, 14.5, "higher")],
    ids=["high for anyone", "only lower than usual", "the instruction says high"],
)
def test_a_measure_sounds_relative_unless_the_plain_word_is_true_too(usual, odd, word):
    captions = captioned(recording(*[line()] * 6, line(pitch=odd), **MAN | {"pitch": usual}))
    [slot] = delivery(captions)[-1]
    assert LEXICON.slots[slot][1][0].endswith(word)


RANT = line({"AROU": 1.6, "ATCK": 1.6, "TENS": 1.6, "BRGT": 3, "ESTH": -3, "Anger": 3}, pitch=14.0)


def test_one_angry_line_does_not_describe_the_man():
    captions = captioned(recording(RANT, **MAN))
    assert "voice" not in stored(captions) and captions["instruction"][0].startswith("A man, speaking")
    assert said(captions) == [["shout", "Anger"]]


def test_a_speakers_voice_is_that_of_their_calm_sentences():
    captions = captioned(recording(*[line()] * 4, *[RANT] * 6, pause_after_s=None, **MAN))
    assert stored(captions)["voice"] == ["voice.pitch:0"]
    assert said(captions) == [[]] * 4 + [["shout", "Anger"]] * 6


def test_a_forceful_line_is_no_shout_unless_its_pitch_is_raised():
    assert "shout" not in said(captioned(recording(RANT | {"pitch": 4.0}, **MAN)))[0]


def test_one_stray_pitch_does_not_describe_a_voice_that_has_none():
    assert "voice" not in stored(captioned(recording(*[line(pitch=None)] * 5, line(pitch=30.0), **MAN)))
