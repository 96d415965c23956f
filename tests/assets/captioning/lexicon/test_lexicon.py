import re
from collections import Counter

import pytest

from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, load_lexicon
from mosscap_assets.captioning.lexicon.wording import Wording
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording, said, words_of

TEXT = DEFAULT_LEXICON.read_text(encoding="utf-8")


def edited(tmp_path, old, new):
    assert old in TEXT
    path = tmp_path / "lexicon.toml"
    path.write_text(TEXT.replace(old, new, 1), encoding="utf-8")
    return path


def test_every_emotion_has_words_and_no_phrase_is_jargon():
    assert set(LEXICON.words.emotions) == set(EMOTIONS)
    assert set(DIMENSIONS) > set(LEXICON.words.dimensions)
    written = {phrase for _, wordings in LEXICON.slots.values() for phrase in wordings}
    assert not [
        each for each in written if re.search("somewhat|notably|in (pitch|volume|register)|tinny|fluty", each)
    ]


@pytest.mark.parametrize(
    ("slot", "word"),
    [
        ("Anger:2", "angry"),
        ("Anger:4", "furious"),
        ("Sadness:2", "sad"),
        ("Elation:3", "very happy"),
        ("shout:0", "shouting"),
        ("whisper:0", "whispering"),
    ],
)
def test_the_commonest_word_is_drawn_most_often(slot, word):
    drawn = Counter(Wording(LEXICON, str(salt)).phrase(slot, 0) for salt in range(400))
    assert drawn.keys() == words_of(slot) and drawn.most_common(1)[0][0] == word and drawn[word] > 160


def test_a_correction_in_an_earlier_releases_words_keeps_its_meaning():
    assert "cross" not in LEXICON.phrases
    captions = captioned(recording(line(caption_override=["cross", "notably unhurried"])))
    assert captions.select("caption", "concepts").row(0) == ("cross, notably unhurried", ["Anger", "TEMP-"])


@pytest.mark.parametrize(
    ("phrase", "concept"),
    [
        *[("sad", "Sadness"), ("angry", "Anger"), ("happy", "Elation"), ("scared", "Fear")],
        *[("masculine", "GEND+"), ("high-pitched", "REGS+"), ("breathy", "HARM-"), ("shouting", "shout")],
        *[("hesitant", "DFLU+"), ("much slower", "pace-"), ("raspy", "ROUG+"), ("halting", "CHNK-")],
    ],
)
def test_everyday_words_point_the_right_way(phrase, concept):
    assert LEXICON.phrases[phrase] == concept


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\nWARM =", "\nWRAM =", "dimensions: unknown name 'WRAM'; did you mean 'WARM'"),
        ("[emotions.Anger]", "[emotions.Angry]", "did you mean 'Anger'"),
        ('["annoyed"]', "[]", "emotions.Anger.mild: the list is empty"),
        ('"annoyed"', '" "', "emotions.Anger.mild: a phrase is empty"),
        ('"annoyed"', '"Sad"', "stands for two concepts: emotions.Anger.mild and emotions.Sadness.plain"),
        ('"annoyed"', '"sigh"', "two concepts: emotions.Anger.mild and bursts.sigh.notes"),
        ('"annoyed"', '"cross (a bit)"', r"holds '\('"),
        ('"annoyed"', '"cross, loud"', "holds ','"),
        ('"annoyed"', '"very cross"', "starts with an intensity adverb"),
        ('mild = ["annoyed"', 'weak = ["annoyed"', "emotions.Anger.weak: unknown key"),
        ("[intensity]", "[intensity", "not valid TOML"),
    ],
)
def test_a_bad_lexicon_is_refused_by_file_and_cause(tmp_path, old, new, message):
    with pytest.raises(MosscapError, match=f"lexicon.toml.*{message}"):
        load_lexicon(edited(tmp_path, old, new))


def test_the_key_follows_the_words_and_not_the_layout(tmp_path):
    windows = tmp_path / "windows.toml"
    windows.write_text("# mine\n" + TEXT.replace('", "', '",  "'), encoding="utf-8-sig", newline="\r\n")
    assert load_lexicon(windows).key == LEXICON.key
    assert load_lexicon(edited(tmp_path, '"annoyed"', '"peeved"')).key != LEXICON.key


def test_a_deleted_dimension_gives_its_slot_to_the_next(tmp_path):
    lexicon = load_lexicon(edited(tmp_path, "\nCLRT =", "\n# CLRT ="))
    assert said(captioned(recording(line({"CLRT": 3, "TEMP": 2})), lexicon=lexicon, top_k=1)) == [["TEMP+"]]


def test_a_correction_is_checked_against_the_lexicon():
    LEXICON.check_override(["very slow", "heartbroken", "flat, measured read"])
    with pytest.raises(MosscapError, match="Did you mean 'very sad'"):
        LEXICON.check_override(["very sadd"])
    with pytest.raises(MosscapError, match="not a phrase"):
        LEXICON.check_override(["clean recording"])
    with pytest.raises(MosscapError, match="at most 5 phrases, not 6"):
        LEXICON.check_override(["slow", "sad", "calm", "meek", "flat, measured read"])
