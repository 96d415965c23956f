import tomllib

import pytest

from mosscap_assets.captioning.labels.reader import LabelReader, LabelSettings
from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, Lexicon, concept_of, load_lexicon
from mosscap_assets.captioning.lexicon.schema import validated
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import EMOTIONS
from mosscap_resources.upgrades.lexicon import RELEASED
from tests.assets.captioning.scored_sentences import LEXICON, READER, words_of

WRITTEN = {
    "Anger": "angry, ANG, Anger, ANGRILY,  angry\u00a0, Wut, 生气, ａｎｇｒｙ, very_angry, furious",
    "Elation": "happiness, happy, HAP, joy, excited, excitement, exc, Happily",
    "Astonishment/Surprise": "surprised, surprise, SUR, pleasant_surprise, Astonishment/Surprise",
    "Sadness": "sad, Sadness, sadly",
    "Fear": "fear, fearful, FEA, anxiety, nervousness",
    "Disgust": "disgust, DIS",
    "Emotional Numbness": "boredom, bored",
    "Impatience and Irritability": "frustration, fru, impatience",
    "Fatigue/Exhaustion": "sleepiness, tired",
    "STNC+": "assertive, assertiveness",
    "whisper": "whisper, Whispered",
    "shout": "shouted, yelling",
}


def with_styles(text):
    return Lexicon(validated(tomllib.loads(DEFAULT_LEXICON.read_text("utf-8") + text), DEFAULT_LEXICON))


@pytest.mark.parametrize("lexicon", [LEXICON, load_lexicon(RELEASED[-1])], ids=["today's", "an earlier one"])
def test_an_emotion_is_understood_as_people_write_it(lexicon):
    reader = LabelReader(lexicon, LabelSettings())
    for concept, values in WRITTEN.items():
        for value in values.split(", ") * lexicon.has(concept):
            assert list(map(concept_of, reader.slots(value))) == [concept], value
    assert [reader.slots(value) for value in ("neutral", "NEU", "Normal")] == [[]] * 3


def test_every_word_of_the_lexicon_and_every_emotions_name_is_understood():
    same = {"TEMP": "pace", "REGS": "pitch", "RANG": "range"}
    for phrase, concept in {**LEXICON.phrases, **{name: name for name in EMOTIONS}}.items():
        [found] = map(concept_of, READER.slots(phrase))
        assert same.get(found[:-1], found[:-1]) == same.get(concept[:-1], concept[:-1]), phrase


@pytest.mark.parametrize(
    ("emotion", "intensity", "words"),
    [
        ("anger", None, {"angry", "mad", "irate"}),
        ("anger", "MD", {"angry", "mad", "irate"}),
        ("anger", "LO", {"annoyed", "a little angry", "slightly angry"}),
        ("anger", "Strong", {"very angry", "very mad", "very irate"}),
        ("anger", "0.7", {"angry", "mad", "irate"}),
        ("furious", "low", {"furious", "enraged", "livid"}),
        ("boredom", None, {"bored", "indifferent"}),
        ("boredom", "high", {"very bored", "very indifferent"}),
        ("whisper", "high", {"whispering", "whispered", "in a whisper"}),
    ],
)
def test_the_wording_follows_the_word_and_the_intensity(emotion, intensity, words):
    assert words_of(*READER.slots(emotion, intensity)) == words


@pytest.mark.parametrize(
    "value", ["3", "A", "test", "speech", "other", "happy birthday", "angry, xyz", "x" * 9999]
)
def test_what_is_not_surely_a_label_is_not_guessed(value):
    assert READER.slots(value) is None and READER.emotion_problem(value)


def test_an_unknown_value_gets_the_nearest_known_one_and_can_be_mapped():
    assert "'angry'" in READER.emotion_problem("anrgy")
    settings = LabelSettings(
        emotions={"05": "angry", "Oth": "", "calm": "neutral"}, intensities={"2": "high"}
    )
    reader = LabelReader(LEXICON, settings)
    assert reader.slots("5", "02") == reader.slots("05", "2") == ["Anger:3"]
    assert (reader.slots("OTH"), reader.emotion_problem("oth"), reader.slots("Calm")) == (None, None, [])
    assert reader.intensity_problem("3") and not reader.intensity_problem("2")


def test_several_labels_may_share_a_cell():
    assert READER.slots("angry, shouting") == READER.slots("Anger|shout") == ["Anger:0", "shout:0"]


def test_a_style_is_read_by_its_name_or_its_words():
    text = """[styles]
    "Sports commentary" = ["like a commentator"]
    sarcastic = { plain = ["sarcastic"], strong = ["dripping with sarcasm"] }"""
    reader = LabelReader(with_styles(text), LabelSettings())
    assert (
        reader.slots("sports_commentary", "high")
        == reader.slots("like a commentator")
        == ["Sports commentary:0"]
    )
    assert reader.slots("SARCASTIC", "high") == ["sarcastic:3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[styles]\nanger = ["cross"]', "is taken"),
        ('[styles]\ncross = ["angry"]', "two concepts"),
        ('[styles]\n"a:b" = ["cross"]', "markup"),
        ('[emotions.Sarcasm]\nmild = ["a"]\nplain = ["b"]\nstrong = ["c"]', r"under \[styles\]"),
    ],
)
def test_a_style_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(MosscapError, match=cause):
        with_styles(text)
