import re
import tomllib

import pytest

from mosscap_assets.captioning.lexicon import (
    DEFAULT_LEXICON,
    add_style,
    adopt_default_words,
    has_earlier_words,
    load_lexicon,
    project_lexicon,
    write_lexicon,
)
from mosscap_resources.upgrades.lexicon import RELEASED, missing_tables
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording

FIRST, SECOND = (path.read_text("utf-8") for path in RELEASED)
BOTH = FIRST + missing_tables(tomllib.loads(FIRST), SECOND)
MINE = FIRST + "# mine"


def saved(tmp_path, text, **how):
    (path := tmp_path / "lexicon.toml").write_text(text, **{"encoding": "utf-8"} | how)
    return path


def edited(text, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


@pytest.mark.parametrize("text", [FIRST, BOTH, SECOND], ids=["0.1", "0.1 upgraded", "0.2"])
@pytest.mark.parametrize("how", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}], ids=["plain", "Windows"])
def test_a_lexicon_that_was_never_edited_is_replaced(tmp_path, text, how):
    path = saved(tmp_path, text, **how)
    assert project_lexicon(tmp_path).key == LEXICON.key and not has_earlier_words(tmp_path)
    write_lexicon(tmp_path)
    assert path.read_bytes() == DEFAULT_LEXICON.read_bytes()


@pytest.mark.parametrize("how", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}], ids=["plain", "Windows"])
def test_an_edited_one_gains_the_tables_that_it_lacks_and_keeps_every_byte(tmp_path, how):
    path = saved(tmp_path, MINE, **how)
    own, before = path.read_bytes(), load_lexicon(path)
    for _ in range(2):
        write_lexicon(tmp_path)
    assert path.read_bytes().startswith(own) and path.read_bytes().count(b"\n[measures]") == 1
    assert load_lexicon(path).key == before.key


def test_the_users_words_carry_over_to_a_measure_and_are_not_given_a_second_meaning(tmp_path):
    text = edited(MINE, ('["slow", "unhurried", "slow-paced"]', '["sluggish"]'), ('"punchy"', '"loud"'))
    measures = load_lexicon(saved(tmp_path, re.sub(r"\nRANG = .*", "", text))).words.measures
    assert (measures["pace"].low, measures["loudness"].high) == (["sluggish"], ["louder"])
    assert list(measures["range"].signed()) == []


def test_an_emptied_table_stays_empty(tmp_path):
    assert load_lexicon(saved(tmp_path, f"{MINE}\n[measures]\n")).words.measures == {}


def test_an_edited_one_still_gives_its_own_words(tmp_path):
    lexicon = load_lexicon(saved(tmp_path, edited(SECOND, ('somewhat = "somewhat"', 'somewhat = "a bit"'))))
    lines = [
        line({"STRU": 1.1, "ESTH": 3}),
        line({"AROU": 2.5, "ATCK": 2.4, "TENS": 2.4, "ESTH": 3}),
        line({"ESTH": 3}),
    ]
    first, second, _ = captioned(recording(*lines), lexicon=lexicon)["caption"]
    assert (
        first.startswith("a bit ")
        and lexicon.phrases[first] == "STRU+"
        and lexicon.phrases[second] == "AROU+"
    )


@pytest.mark.parametrize("text", [FIRST, BOTH, SECOND], ids=["0.1", "0.1 upgraded", "0.2"])
def test_adopting_the_new_words_keeps_every_kind_of_edit(tmp_path, text):
    text = edited(
        text,
        ('"furious", "enraged", "livid"', '"furious", "enraged", "fuming"'),  # one added, one removed
        ('["heartbroken", "grief-stricken", "devastated"]', '["gutted"]'),  # all replaced
        ('"punchy"', '"shouting", "punchy"'),  # a word that the default now has for something else
        ('"methodical"', '"tidy"'),  # in an entry that the default gave up
        ("\nWARM =", "\n# WARM ="),
        ('somewhat = "somewhat"', 'somewhat = "a bit"'),
        ('old = "elderly"', 'old = "old"  # for the pirates'),
    )
    text = (
        re.sub(r"\[emotions\.Awe\].*?\n\n", "", text, flags=re.DOTALL)
        + '\n[bursts.howl]\nnotes = ["howl"]\nkeywords = ["howl"]\n'
    )
    path = saved(tmp_path, text)
    assert has_earlier_words(tmp_path)

    assert adopt_default_words(tmp_path).read_text("utf-8") == text

    words, new = load_lexicon(path).words, LEXICON.words
    assert words.emotions["Anger"].strong == ["furious", "enraged", "fuming"]
    assert (words.emotions["Anger"].mild, words.emotions["Sadness"].strong) == (
        new.emotions["Anger"].mild,
        ["gutted"],
    )
    assert (words.dimensions["ATCK"].high[0], words.notes.shout) == ("shouting", ["yelling"])
    assert "tidy" in words.dimensions["STRU"].high and "METL" not in words.dimensions
    assert "WARM" not in words.dimensions and "Awe" not in words.emotions
    assert (words.intensity.slightly, words.speaker.old, words.bursts["howl"].notes) == (
        ["a bit"],
        "old",
        ["howl"],
    )
    assert (words.measures, words.manner) == (new.measures, new.manner)
    assert "for the pirates" in path.read_text("utf-8") and not has_earlier_words(tmp_path)


def test_adopting_the_new_words_keeps_the_users_styles(tmp_path):
    styles = '\n[styles]\ndry = ["deadpan"]\nvillain = { plain = ["villainous"], strong = ["diabolical"] }\n'
    before = load_lexicon(saved(tmp_path, SECOND + styles)).words.styles
    adopt_default_words(tmp_path)
    add_style(tmp_path, "sports commentary")
    after = project_lexicon(tmp_path).words.styles
    assert after.pop("sports commentary").plain == ["sports commentary"] and after == before != {}
