import tomllib

import pytest

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import Correction, SpeakerCorrection, read_corrections
from mosscap_resources.errors import MosscapError

TITLE = "# My corpus\n\n"
FIRST = '# Ann\n[[correction]]\nsentence_id = "a"\nwas = "One."\ndrop = true  # loud\n# text = "Won."\n\n'
LOOSE = "# --- Tuesday ---\n\n"
SPEAKER = '# the host\n[[speaker]]\nwas = "Bo"\nage = 40\n'
LAST = '# check again\n[[correction]]\nsentence_id = "b"\nwas = """\n[[two]]\n"""\ncaption = []\n'
FILE = TITLE + FIRST + LOOSE + SPEAKER + LAST


def after(tmp_path, text, *entries):
    (path := tmp_path / "corrections.toml").write_text(text)
    for entry in entries:
        save_entry(path, entry)
    read_corrections(path)
    return path.read_text()


@pytest.mark.parametrize(
    ("blank", "lines"),
    [
        (Correction(sentence_id="a", was="One."), FIRST),
        (SpeakerCorrection(was="Bo"), SPEAKER),
        (Correction(sentence_id="b", was="[[two]]\n"), LAST),
    ],
)
def test_a_removed_entry_takes_its_own_comments_and_no_others(tmp_path, blank, lines):
    assert after(tmp_path, FILE, blank) == FILE.replace(lines, "")


def test_a_changed_entry_stays_in_place_with_its_comments(tmp_path):
    changed = after(tmp_path, FILE, Correction(sentence_id="a", was="One.", drop=True, caption=["sad"]))
    assert changed.replace('caption = ["sad"]\n', "") == FILE and changed.index("sad") < changed.index(LOOSE)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 1),
        ("# left by release 0.1\ncorrection = []\n", 1),
        ('correction = []\n[[correction]]\nsentence_id = "a"\nwas = "One."\ndrop = true', 2),
        ('correction = [{sentence_id = "a", was = "One.", drop = true}]\n', 2),
    ],
)
def test_an_entry_is_added_to_a_file_in_any_shape(tmp_path, text, count):
    added = after(tmp_path, text, Correction(sentence_id="c", was='Say "hi"\\', keep=True))
    assert len(tomllib.loads(added)["correction"]) == count


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            '[[correction]]\nsentence_id = "a"\nwas = "One."\ntext = "(softly) One."',
            "correction 1: .softly. would be",
        ),
        (
            '[[correction]]\nsentence_id = "a"\nwas = "One."\ndrop = true\nkeep = true',
            "either dropped or kept",
        ),
        (
            '# Mine\n[[correction]]\nsentence_id = "a"\nwas = "One."\ncaption = ["slow,"]',
            "line 5: .*stray comma",
        ),
        ('[[speaker]]\nwas = "Bo"\nage = 400', "speaker 1 age: '400' is not an age"),
        (
            '[[speaker]]\nwas = "Bo"\nage = 9\n[[speaker]]\nwas = "B"\nname = "Bo"\nage = 8',
            "Bo disagree on the age",
        ),
        ('[[Speakers]]\nwas = "Bo"', r"Speakers: .* A \[\[speaker\]\] has"),
    ],
)
def test_an_invalid_entry_is_named(tmp_path, lines, cause):
    with pytest.raises(MosscapError, match=cause):
        after(tmp_path, lines)
