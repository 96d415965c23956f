"""What users already have, all the way to the export and the report, in one run."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

from tests.pipeline.conftest import toys
from tests.pipeline.workbench import Workbench, sample, write_speech

FERRY = "The ferry left the harbour just after six"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with toys():
        return run_on_supplied(Workbench(tmp_path_factory.mktemp("supplied")))


def run_on_supplied(bench):
    folder = bench.audio
    write_speech(folder / "talk.wav", "lighthouse", gain=0.9)
    cues = "00:00.700 --> 00:02.000\n<v Cy>The ferry left\n\n"
    cues += "00:02.000 --> 00:03.100\n<v Cy>the harbour just after six!"
    (folder / "talk.vtt").write_text(f"WEBVTT\n\n{cues}\n")
    (folder / "other.srt").write_text("")

    (left, rate), (right, _) = sample("lighthouse", 0, 3.2), sample("workshop", 8.8, 12)
    soundfile.write(folder / "call.wav", np.column_stack([left, right]), rate)
    (folder / "call.csv").write_text("audio,channel,speaker,lnag\ncall.wav,0,anna,en\ncall.wav,1,ben,en\n")

    data = io.BytesIO()
    soundfile.write(data, left * 0.8, rate, format="FLAC")
    rows = [{"audio": {"bytes": data.getvalue(), "path": "a.flac"}, "text": f"{FERRY}?", "speaker_id": 7}]
    pq.write_table(pa.Table.from_pylist(rows), folder / "train.parquet")
    return bench, bench.mosscap("run", folder, "--language=en", "--set=augment.enabled=false")


def test_texts_and_speakers_reach_the_sentences(run):
    found = run[0].sql("SELECT parse_filename(source), speaker, text FROM sentences WHERE rejected IS NULL")
    assert sorted(found) == [
        ("a.flac", "7", f"{FERRY}?"),
        ("call.wav#channel=0", "anna", f"{FERRY}."),
        ("call.wav#channel=1", "ben", "Watch your fingers, that plate is very sharp."),
        ("talk.wav", "Cy", f"{FERRY}!"),
    ]


def test_a_channels_clip_holds_no_other_voice(run):
    bench, _ = run
    query = """SELECT channel, p.audio, c.start_s
        FROM training_prompts p JOIN clips c USING (clip_id)
        JOIN raw_audio r ON r.recording_id = p.recording_id WHERE channel IS NOT NULL"""
    call, rate = soundfile.read(bench.audio / "call.wav")
    clips = bench.sql(query)
    assert len(clips) == 2
    for channel, audio, start_s in clips:
        clip = soundfile.read(bench.export / audio)[0][: 2 * rate]
        assert np.corrcoef(clip, call[round(start_s * rate) :, channel][: len(clip)])[0, 1] > 0.99


def test_the_run_says_where_labels_came_from_and_what_was_not_used(run):
    bench, output = run
    report = output.replace(f"{bench.audio}/", "")
    assert "Text:     1 from talk.vtt; 1 from train.parquet; 2 transcribed\n" in report
    assert "Speaker:  2 from call.csv; 1 from talk.vtt; 1 from train.parquet\n" in report
    assert "Language: 4 from --language\n" in report
    assert "call.csv: columns not used: lnag (did you mean language?)\n" in report
    assert "other.srt: no recording among the inputs has its name\n" in report
    planned = Workbench(bench.root / "new").mosscap("plan", bench.audio, "--language=en")
    assert output[output.index("Text: ") : output.index("Emotions:")] in planned
