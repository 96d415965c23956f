"""Awkward inputs, all the way from a folder to the export, in one run."""

import json

import numpy as np
import pytest
import soundfile

from mosscap_assets.training_prompts.contract import check_file
from tests.pipeline.workbench import Workbench, sample, write_speech

pytestmark = pytest.mark.models

FERRY = "The ferry left the harbour just after six."
AWKWARD_NAME = 'it\'s "100%" *[1] é 语.WAV'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    bench = Workbench(tmp_path_factory.mktemp("awkward"), real_models=True)
    bench.audio.mkdir(parents=True)
    wave, rate = sample("lighthouse", 0, 3)
    soundfile.write(bench.audio / "inverted.wav", np.column_stack([wave, -wave]), rate)
    soundfile.write(bench.audio / AWKWARD_NAME, np.column_stack([np.repeat(wave, 2)] * 6), 2 * rate, "PCM_24")
    (bench.audio / "._inverted.wav").write_bytes(b"\0\5\26\7")
    (bench.audio / "cover.jpg").write_bytes(b"\xff\xd8\xff")

    half = bench.audio / "half.mp3"
    soundfile.write(
        half, sample("lighthouse", 0, 10)[0], rate, bitrate_mode="CONSTANT", compression_level=0.5
    )
    half.write_bytes(half.read_bytes()[: half.stat().st_size // 2])

    transcripts = {
        "markup": 'The "ferry" [sic] left\nthe harbour (just after) six. <|audio|>',
        "other": "Nobody knew where the old clock had come from.",
    }
    rows = []
    for number, (name, text) in enumerate(transcripts.items()):
        write_speech(bench.audio / f"{name}.wav", "lighthouse", gain=0.9 - number / 10)
        rows.append(json.dumps({"audio": f"{name}.wav", "text": text}))
    (bench.audio / "manifest.jsonl").write_text("\n".join(rows))
    # Most of these files are one take.
    settings = "--set=augment.enabled=false", "--set=inputs.copies=ignore"
    return bench, bench.mosscap("run", bench.audio, "--language=en", *settings)


def exported(bench, name):
    query = (
        "SELECT p.text, audio FROM training_prompts p JOIN raw_audio USING (recording_id) WHERE source = ?"
    )
    return bench.sql(query, str(bench.audio / name))


@pytest.mark.parametrize(("name", "rate"), [("inverted.wav", 22050), (AWKWARD_NAME, 44100)])
def test_any_layout_gives_the_words_and_an_audible_clip(run, name, rate):
    [(text, audio)] = exported(run[0], name)
    clip, clip_rate = soundfile.read(run[0].export / audio)
    assert text.replace("harbor", "harbour").endswith(FERRY)
    assert clip_rate == rate and np.abs(clip).max() > 0.15


def test_half_an_mp3_is_noted_and_its_broken_sentence_is_left_out(run):
    bench, output = run
    [(text, _)] = exported(bench, "half.mp3")
    assert text.endswith("six.") and "half.mp3 (truncated" in output
    assert bench.column("SELECT duration_s FROM raw_audio WHERE truncated") == [pytest.approx(5, abs=0.2)]


def test_a_transcript_is_kept_as_text_and_another_clips_is_rejected(run):
    bench, _ = run
    [(text, _)] = exported(bench, "markup.wav")
    assert text.endswith("The “ferry” left the harbour, just after, six.")
    assert check_file(bench.export / "train.jsonl").problems == []
    aside = bench.sql("SELECT parse_filename(source), reason FROM rejections WHERE sentence_id IS NULL")
    assert aside == [("other.wav", "transcript_mismatch")]


def test_mandarin_goes_to_whisper_and_comes_out_in_its_own_script(shared_data, tmp_path):
    bench = Workbench(tmp_path, real_models=True)
    clip = shared_data / "speech" / "fleurs" / "zh_1883.flac"
    bench.mosscap("run", clip, "--set=asr.whisper_model=openai/whisper-base", "--set=augment.enabled=false")
    assert {row["language"] for row in bench.rows()} == {"Chinese"}
    heard = "".join(bench.column("SELECT text FROM captions"))
    assert "2011年" in heard and " " not in heard
