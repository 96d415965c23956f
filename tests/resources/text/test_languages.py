import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.text.languages import folder_language, language_name, normalize_language


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("de", ["de", "DE", " de-DE ", "de_AT", "deu", "ger", "German", "Deutsch", "German (Austria)"]),
        ("zh", ["zh-CN", "cmn_hans_cn", "Mandarin", "中文", "Chinese (Simplified)"]),
        ("yue", ["yue", "zh-HK", "Chinese (Cantonese)"]),
        ("tl", ["tl", "fil", "Filipino", "tgl"]),
        ("no", ["no", "nb-NO", "nor"]),
        ("fr", ["Français", "francais"]),
    ],
)
def test_spellings_of_one_language(code, spellings):
    assert {normalize_language(text) for text in spellings} == {code}


@pytest.mark.parametrize("text", ["", "xx", "und", "Klingon", "dev", "../de", "12"])
def test_anything_else_is_an_error(text):
    with pytest.raises(MosscapError, match="is not a language"):
        normalize_language(text)


def test_the_trainers_names():
    assert [language_name(code) for code in ("de", "fa", "tl")] == ["German", "Persian (Farsi)", "Tagalog"]


def test_folder_names_count_only_when_beyond_doubt():
    sure = {"de": "de", "EN": "en", "German": "de", "it-IT": "it", "en_GB": "en", "Italian": "it"}
    assert {name: folder_language(name) for name in sure} == sure
    doubtful = ["to", "no", "it", "new", "wav", "dev", "x", "my", "tr", "de-en", "my_tv", "hi-fi", "Latin"]
    assert [name for name in doubtful if folder_language(name)] == []
