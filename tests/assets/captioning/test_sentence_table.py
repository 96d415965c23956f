import polars as pl

from mosscap_assets.captioning.clips.bursts import place_bursts
from mosscap_assets.captioning.clips.quality import with_lasting_music
from mosscap_assets.captioning.sentence_table import SENTENCE_SCHEMA, sentence_table
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.profile import with_speakers
from mosscap_assets.corrections.entries import Correction, SpeakerCorrection
from mosscap_assets.corrections.sentences import apply_corrections
from mosscap_assets.corrections.speakers import apply_speaker_corrections, corrected_speakers
from tests.assets.captioning.scored_sentences import LEXICON, READER, line, recording


def test_missing_columns_get_their_defaults_and_undeclared_ones_go():
    table = sentence_table(pl.DataFrame({"text": "Hello.", "keep": [True, None], "scratch": 1}))
    assert table.schema == SENTENCE_SCHEMA
    assert table["original_text", "keep", "ends_sentence", "AROU"].rows() == [
        ("Hello.", True, True, None),
        ("Hello.", False, True, None),
    ]


def test_every_step_changes_values_and_no_column():
    laugh = [{"kind": "laughter", "start_s": 3.7, "end_s": 4.2}]
    table = recording(
        line(p_music=0.9, pause_after_s=1.0), line(p_music=0.0, sounds=laugh), line(p_music=0.9)
    )
    recordings = pl.DataFrame({"recording_id": ["take"], "speaker": ["voice-1"]})
    renamed = corrected_speakers(table, recordings, [SpeakerCorrection(was="voice-1", name="Ada", age="30")])
    tagged = Correction(
        sentence_id="take-2", was="This is line 2.", text="[sighs] So it is.", caption=["calm"]
    )
    for step in (
        with_lasting_music,
        lambda rows: apply_speaker_corrections(rows, renamed),
        with_speakers,
        lambda rows: apply_corrections(rows, [tagged], READER),
        lambda rows: place_bursts(rows, LEXICON, CaptionSettings()),
    ):
        changed = step(table)
        assert changed.schema == SENTENCE_SCHEMA and not changed.equals(table)
        table = changed
