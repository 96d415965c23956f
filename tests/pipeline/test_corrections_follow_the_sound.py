"""What was corrected or dropped stays so when a file is retagged, converted, edited or cut otherwise."""

import json

import numpy as np
import pytest
import soundfile

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import Correction, SpeakerCorrection
from tests.pipeline.conftest import toys
from tests.pipeline.workbench import sample

ID3_TAG = b"ID3\x03\x00\x00\x00\x00\x00\x10TIT2\x00\x00\x00\x06\x00\x00\x00Title"


@pytest.fixture(scope="module")
def finished(finished, tmp_path_factory):
    """With an MP3 that has a dropped sentence, a caption and a named speaker."""
    with toys():
        return with_story(finished.copy_to(tmp_path_factory.mktemp("story")))


@pytest.fixture
def story(bench):
    return bench.audio / "en" / "story.mp3"


def with_story(bench):
    (bench.audio / "en" / "synthetic_lighthouse.ogg").unlink()
    soundfile.write(bench.audio / "en" / "story.mp3", *sample("lighthouse"))
    bench.run()
    for words, kind, fields in (
        ("fog", Correction, {"drop": True}),
        ("Nobody", Correction, {"caption": ["hushed"]}),
        ("ferry", SpeakerCorrection, {"name": "Keeper"}),
    ):
        [(sentence_id, text)] = bench.sql(
            "SELECT sentence_id, text FROM sentences WHERE contains(text, ?)", words
        )
        save_entry(bench.project / "corrections.toml", kind(sentence_id=sentence_id, was=text, **fields))
    bench.run()
    return bench


def exported(bench):
    assert "not applied" not in bench.run()
    return " ".join(row["text"] for row in bench.rows())


def assert_all_hold(bench):
    text = exported(bench)
    assert "fog" not in text and "(hushed) Nobody" in text and "ferry" in text
    assert "Keeper" in {row["speaker"] for row in bench.rows()}


def test_a_retagged_file_keeps_its_results_also_after_clean_and_a_move(bench, story, ran):
    before = bench.rows()
    ran.clear()
    for _ in range(2):
        story.write_bytes(ID3_TAG + story.read_bytes())
        bench.run()
        assert bench.rows() == before and not ran.keys() - {"inspections"}
        bench.mosscap("clean", "--yes")
        ran.clear()
        assert "Nothing to do" in bench.mosscap("plan")
    story.rename(story.with_name("moved.mp3"))
    assert_all_hold(bench)
    assert not ran


def test_a_file_that_comes_back_retagged_has_its_corrections(bench, story):
    data = story.read_bytes()
    story.unlink()
    bench.run()
    story.with_name("back.mp3").write_bytes(ID3_TAG + data)
    assert_all_hold(bench)


@pytest.mark.parametrize("original_stays", [False, True])
def test_they_hold_for_a_better_copy(bench, story, original_stays):
    wave, rate = sample("lighthouse")
    soundfile.write(story.with_name("master.flac"), wave * 0.8, rate)
    bench.run("inputs.copies=reject") if original_stays else story.unlink()
    assert_all_hold(bench)
    bench.mosscap("clean", "--yes")
    assert_all_hold(bench)
    assert "master.flac" in {row["source"].rpartition("/")[2] for row in bench.rows()}


def test_they_hold_when_a_manifest_cuts_the_file(bench, story):
    [cut_s] = bench.column("SELECT start_s - 0.3 FROM sentences WHERE contains(text, 'lamp')")
    spans = [(0, cut_s), (cut_s, soundfile.info(story).duration)]
    rows = [{"audio": story.name, "start": start_s, "end": end_s} for start_s, end_s in spans]
    story.with_name("metadata.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    text = exported(bench)
    assert len(bench.column("SELECT source FROM raw_audio WHERE contains(source, 'story')")) == 2
    assert "fog" not in text and "(hushed) Nobody" in text


def test_a_drop_holds_when_the_file_is_edited_and_nothing_else_does(bench, story):
    (wave, rate), (other, _) = sample("lighthouse"), sample("workshop", 0, 4)
    soundfile.write(story, np.concatenate([other, np.zeros(rate), wave]), rate)
    assert "not applied" in bench.run()
    text = " ".join(row["text"] for row in bench.rows())
    assert "fog" not in text and "ferry" in text and "(hushed)" not in text


def test_a_drop_holds_when_a_transcript_changes_its_words(bench, story):
    words = " ".join(bench.column("SELECT text FROM sentences WHERE source = ? ORDER BY start_s", str(story)))
    story.with_suffix(".txt").write_text(words.replace("midnight", "mid night").replace("covered", "coverd"))
    assert_all_hold(bench)
    assert bench.column("SELECT rejected FROM sentences WHERE contains(text, 'coverd')") == [
        "dropped_in_review"
    ]
