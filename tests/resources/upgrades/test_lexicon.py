import re

import pytest

from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, load_lexicon, write_lexicon
from tests.assets.captioning.scored_sentences import LEXICON

OLD = re.sub(
    r"\n\[flaws\].*?\n\n|\n\[measures\].*?(?=\n\[drift\])",
    "",
    DEFAULT_LEXICON.read_text("utf-8"),
    flags=re.DOTALL,
)


def upgraded(tmp_path, saved):
    path = tmp_path / "lexicon.toml"
    path.write_bytes(saved)
    before = load_lexicon(path)
    for _ in range(2):
        write_lexicon(tmp_path)
    assert path.read_bytes().startswith(saved) and path.read_bytes().count(b"\n[measures]") == 1
    assert load_lexicon(path).key == before.key
    return before.words


@pytest.mark.parametrize(
    "saved",
    [OLD.encode(), OLD.strip().encode(), (OLD + "# mine").replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["plain", "no last line end", "Windows"],
)
def test_an_older_lexicon_gains_the_tables_and_keeps_every_byte(tmp_path, saved):
    assert upgraded(tmp_path, saved) == LEXICON.words


def test_the_users_words_carry_over_and_are_not_given_a_second_meaning(tmp_path):
    edited = OLD.replace('["slow", "unhurried", "slow-paced"]', '["sluggish"]').replace('"punchy"', '"loud"')
    measures = upgraded(tmp_path, re.sub(r"\nRANG = .*", "", edited).encode()).measures
    assert (measures["pace"].low, measures["pace"].high) == (
        ["sluggish"],
        LEXICON.words.measures["pace"].high,
    )
    assert measures["loudness"].high == ["high in volume"]
    assert list(measures["range"].signed()) == []


def test_an_emptied_table_stays_empty(tmp_path):
    assert upgraded(tmp_path, f"{OLD}\n[measures]\n".encode()).measures == {}
