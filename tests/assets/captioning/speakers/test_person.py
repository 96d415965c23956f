import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.captioning.speakers.person import describe, identify
from tests.assets.captioning.scored_sentences import LEXICON


def who(gender=None, age=None, heard=(None, None), narrator=False):
    return describe(LEXICON.words.speaker, identify(gender, age, *heard), narrator)


@pytest.mark.parametrize(
    ("gender", "age", "english"),
    [
        ("female", "fourties", "A woman in her forties"),
        ("male_masculine", "Twenties", "A man in his twenties"),
        ("female_feminine", "teens", "A teenage girl"),
        ("other", "sixties", "A speaker in their sixties"),
        ("do_not_wish_to_say", None, "A speaker"),
        ("M", "30s", "A man in his thirties"),
        ("F", "mid-40s", "A woman in her mid-forties"),
        ("Woman", "20-29", "A woman aged 20 to 29"),
        ("male", "60+", "A man over 60"),
        ("male", "under 12", "A boy under 12"),
        ("male", "18", "An 18-year-old man"),
        ("female", "15.0", "A 15-year-old girl"),
        (None, "15", "A 15-year-old speaker"),
        (None, "7 years old", "A 7-year-old child"),
        ("boy", None, "A boy"),
        ("female", "middle_aged", "A middle-aged woman"),
        ("female", "adult", "A woman"),
        ("male", "Senior", "An elderly man"),
        ("male", "ancient", "An ancient man"),
        ("Intersex", "older than the hills", "An intersex speaker, older than the hills"),
        *(("male", age, "A man") for age in ("-0.7", "0", "999", "nan", "unknown", "N/A", "?")),
    ],
)
def test_supplied_values_read_as_english(gender, age, english):
    assert who(gender, age) == english


@pytest.mark.parametrize(
    ("supplied", "heard", "english"),
    [
        ((None, None), ("male", "old"), "An elderly man"),
        ((None, None), ("female", "child"), "A child"),
        ((None, None), ("female", "unsure"), "A young speaker"),
        (("female", None), ("female", "child"), "A girl"),
        (("male", None), ("female", "unsure"), "A young male speaker"),
        ((None, "8"), ("female", None), "An 8-year-old child"),
        ((None, "40"), ("female", "child"), "A 40-year-old woman"),
        (("other", None), ("male", None), "A speaker"),
        (("unknown", "-1"), ("male", "young"), "A young man"),
    ],
)
def test_what_is_heard_fills_in_and_a_child_is_never_a_man_or_woman(supplied, heard, english):
    assert who(*supplied, heard) == english


def test_a_child_who_narrates():
    assert who(heard=("female", "child"), narrator=True) == "A child narrator"


@given(st.text(max_size=12), st.text(max_size=12))
def test_any_value_gives_a_phrase_without_markup(gender, age):
    phrase = who(gender, age)
    assert phrase.startswith(("A ", "An ")) and not set(phrase) & set("{}()[]\n")
