import pytest

from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, load_lexicon
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording, said

TEXT = DEFAULT_LEXICON.read_text(encoding="utf-8")


def edited(tmp_path, old, new):
    assert old in TEXT
    path = tmp_path / "lexicon.toml"
    path.write_text(TEXT.replace(old, new, 1), encoding="utf-8")
    return path


def test_every_score_has_words():
    assert set(LEXICON.words.dimensions) == set(DIMENSIONS)
    assert set(LEXICON.words.emotions) == set(EMOTIONS)
    for directions in LEXICON.words.dimensions.values():
        assert directions.high
        assert all(len(phrases) >= 2 for _, phrases in directions.signed())
    assert all(len(g.mild + g.plain + g.strong) >= 6 for g in LEXICON.words.emotions.values())


@pytest.mark.parametrize(
    ("phrase", "concept"),
    [
        *[("sad", "Sadness"), ("angry", "Anger"), ("happy", "Elation"), ("scared", "Fear")],
        *[("masculine", "GEND+"), ("high-pitched", "REGS+"), ("breathy", "HARM-"), ("teacherly", "S_TECH+")],
        *[("hesitant", "DFLU+"), ("quiet toward the end", "DARC-"), ("raspy", "ROUG+"), ("halting", "CHNK-")],
    ],
)
def test_everyday_words_point_the_right_way(phrase, concept):
    assert LEXICON.phrases[phrase] == concept


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\nWARM =", "\nWRAM =", "dimensions: unknown name 'WRAM'; did you mean 'WARM'"),
        ("[emotions.Anger]", "[emotions.Angry]", "did you mean 'Anger'"),
        ('["cross", "annoyed"]', "[]", "emotions.Anger.mild: the list is empty"),
        ('"cross"', '" "', "emotions.Anger.mild: a phrase is empty"),
        ('"cross"', '"Sad"', "stands for two concepts: emotions.Anger.mild and emotions.Sadness.plain"),
        ('"cross"', '"sigh"', "two concepts: emotions.Anger.mild and bursts.sigh.notes"),
        ('"cross"', '"cross (a bit)"', r"holds '\('"),
        ('"cross"', '"cross, loud"', "holds ','"),
        ('"cross"', '"very cross"', "starts with an intensity adverb"),
        ('mild = ["cross"', 'weak = ["cross"', "emotions.Anger.weak: unknown key"),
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
    assert load_lexicon(edited(tmp_path, '"cross"', '"peeved"')).key != LEXICON.key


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
