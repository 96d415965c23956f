"""`mosscap fit` on generated tones. The encoder hears only pitch, and no voice detector runs."""

import json
import shlex

import duckdb
import numpy as np
import polars as pl
import pytest
import soundfile
import typer
from typer.testing import CliRunner

from mosscap_assets.captioning.baselines.baseline import BaselineSettings, read_baseline
from mosscap_assets.captioning.score_files import read_scores
from mosscap_assets.cli.scorers import fit
from mosscap_assets.fitting import fit as steps
from mosscap_assets.fitting.dataset import feature_table
from mosscap_assets.fitting.dataset.examples import project_examples, read_targets, without
from mosscap_assets.settings import load_settings
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import COLUMN, EMOTIONS, SCORES
from mosscap_resources.scorers.probe import scorer
from mosscap_resources.scorers.probe.heads import Heads

RATE = 16_000
PITCHES = np.random.default_rng(0).uniform(100, 300, 48)


def tone(pitch_hz, seconds=0.5):
    return (np.arange(int(seconds * RATE)) * pitch_hz / RATE % 1 - 0.5).astype(np.float32)


def register(pitch_hz):
    return (pitch_hz - 100) / 50 + 1


class PitchEncoder:
    def __init__(self):
        self.heard = 0
        self.stop_after = np.inf

    def layer_states(self, waves, layers):
        if self.heard >= self.stop_after:
            raise RuntimeError
        self.heard += len(waves)
        peaks = [np.abs(np.fft.rfft(wave, RATE))[90:320].argmax() for wave in waves]
        return [np.full((len(layers), 3, 1024), peak, np.float32) for peak in peaks]


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    encoder = PitchEncoder()
    monkeypatch.setattr(steps, "load_encoder", lambda _: encoder)
    monkeypatch.setattr(feature_table, "speech_regions", lambda _: [])
    return encoder


def run(*arguments):
    app = typer.Typer()
    app.command()(fit)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def write_rows(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    return path


def write_targets(folder, speakers=8, count=48):
    (folder / "audio").mkdir()
    rows = []
    for i, pitch in enumerate(PITCHES[:count]):
        soundfile.write(folder / f"audio/{i}.wav", tone(pitch), RATE)
        rows.append({"id": i, "speaker": f"s{i % speakers}", "voicenet": {"REGS": register(pitch)}})
    return write_rows(folder / "scores.jsonl", [*rows, {"id": "no audio", "voicenet": {"REGS": 1}}])


def project_views(folder, scored_by="laion"):
    """Six recordings of eight sentences, with the columns that the project's views have."""
    recordings, sentences = [], []
    for r, pitches in enumerate(PITCHES.reshape(6, 8)):
        soundfile.write(folder / f"{r}.wav", np.concatenate([tone(pitch) for pitch in pitches]), RATE)
        recordings.append({"recording_id": f"r{r}", "path": str(folder / f"{r}.wav"), "mix": [1.0]})
        sentences += [
            {"sentence_id": f"r{r}-{i}", "recording_id": f"r{r}", "scorer": scored_by}
            | {"speaker": "Ann" if r < 2 else "voice-1", "cut_start_s": i / 2, "cut_end_s": i / 2 + 0.5}
            | dict.fromkeys(SCORES, 1.0)
            | {"REGS": register(pitch), "Astonishment/Surprise": pitch / 100}
            for i, pitch in enumerate(pitches)
        ]
    unset = dict.fromkeys(("member_offset", "member_size", "span_start_s", "span_end_s"))
    connection = duckdb.connect()
    connection.register("raw_audio", pl.DataFrame([row | unset for row in recordings]))
    for view in ("sentences", "sentence_scores"):
        connection.register(view, pl.DataFrame(sentences))
    return connection


def test_an_interrupted_fit_resumes_and_gives_the_same_file(tmp_path, encoder, monkeypatch):
    monkeypatch.setattr(feature_table, "_BATCH_SAMPLES", 5 * RATE)
    targets, out = write_targets(tmp_path), tmp_path / "out/heads.safetensors"
    encoder.stop_after = 50
    with pytest.raises(RuntimeError):
        run(targets, "--out", out)
    assert not out.exists()
    encoder.stop_after = np.inf
    assert "48 clips; 1 more have no audio" in run(targets, "--out", out)
    in_two_goes, encoder.heard = encoder.heard, 0
    run(targets, "--out", tmp_path / "fresh/heads.safetensors")
    assert encoder.heard == in_two_goes
    assert out.read_bytes() == (tmp_path / "fresh/heads.safetensors").read_bytes()


def test_a_projects_laion_scores_become_heads_that_the_printed_setting_uses(tmp_path, encoder, monkeypatch):
    monkeypatch.setattr(steps.GRAPH, "connect", lambda _: project_views(tmp_path))
    project = tmp_path / "my project"
    output = run("-p", project)
    assert "2 of the 99 scores pass validation" in output
    settings = load_settings(None, [shlex.split(output.splitlines()[-1])[-1]]).probe
    path = scorer.heads_path(settings)
    assert path == project / "heads.safetensors"
    [values] = scorer.ProbeScorer(Heads.read(path), encoder).score([tone(260, 2)]).values
    assert values[[COLUMN["REGS"], COLUMN["Astonishment/Surprise"]]] == pytest.approx([4.2, 2.6], abs=0.2)
    baseline = read_baseline(scorer.reference_baseline(settings), scorer.scales(settings), BaselineSettings())
    assert baseline.scores["REGS"].n == 48


def test_found_voices_are_distinct_across_recordings_and_named_speakers_are_not(tmp_path):
    examples = project_examples(project_views(tmp_path), tmp_path, 100)
    assert {example.speaker for example in examples} == {"Ann", *(f"r{r}/voice-1" for r in range(2, 6))}
    assert len(project_examples(project_views(tmp_path), tmp_path, 7)) == 7


def test_a_project_scored_by_probe_is_no_target(tmp_path):
    with pytest.raises(MosscapError, match="no sentence scored by laion"):
        project_examples(project_views(tmp_path, "probe"), tmp_path, 100)


@pytest.mark.parametrize(("speakers", "count"), [(2, 48), (8, 16)])
def test_too_little_is_refused_before_any_work(tmp_path, encoder, speakers, count):
    with pytest.raises(MosscapError, match=f"{count} clips with targets, from {speakers} speaker"):
        run(write_targets(tmp_path, speakers, count), "--out", tmp_path / "h.safetensors")
    assert encoder.heard == 0


def test_held_out_speakers_and_broken_files_are_left_out(tmp_path):
    targets, out = write_targets(tmp_path), tmp_path / "h.safetensors"
    (tmp_path / "audio/1.wav").write_text("not audio")
    assert "1.wav" in run(targets, "--out", out, "--hold-out", "s0")
    assert sum(Heads.read(out).description.fitted_on.values()) == 48 - 6 - 1
    with pytest.raises(MosscapError, match="--hold-out s9"):
        run(targets, "--out", out, "--hold-out", "s9")


@pytest.mark.parametrize(("pattern", "left"), [("s[0-3]", 24), ("1?.wav", 38), ("s*", 0)])
def test_a_pattern_holds_out_every_speaker_or_file_that_it_matches(tmp_path, pattern, left):
    examples, _ = read_targets(write_targets(tmp_path))
    assert len(without(examples, [pattern])) == left


@pytest.mark.parametrize(
    ("age", "years"), [(7, 7), ("41.5", 41.5), ("Fourties", 45), ("adult", None), ("NaN", None)]
)
def test_an_age_is_years_or_a_decade(tmp_path, age, years):
    (tmp_path / "a.wav").touch()
    [example], _ = read_targets(write_rows(tmp_path / "t.jsonl", [{"audio": "a.wav", "age": age}]))
    assert example.age == years


def test_nothing_is_written_when_no_head_holds_up(tmp_path):
    rows = [
        json.loads(line) | {"voicenet": {"REGS": 3}}
        for line in write_targets(tmp_path).read_text().splitlines()
    ]
    with pytest.raises(MosscapError, match="No head for a score passed validation"):
        run(write_rows(tmp_path / "scores.jsonl", rows), "--out", tmp_path / "h.safetensors")
    assert not list(tmp_path.glob("h.*"))


def test_another_file_is_never_overwritten(tmp_path):
    (tmp_path / "model.safetensors").write_text("precious")
    with pytest.raises(MosscapError, match="not a heads file"):
        run(write_targets(tmp_path), "--out", tmp_path / "model.safetensors")
    assert (tmp_path / "model.safetensors").read_text() == "precious"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"audio": "gone.wav"}, "gone.wav does not exist"),
        ({"speaker": "a"}, "needs `audio` or `id`"),
        ({"audio": "a.wav", "voicenet": {"LOUD": 1}}, "LOUD"),
        ({"audio": "a.wav", "voicenet": {"AROU": "high"}}, "AROU"),
        ({"audio": "a.wav", "voicenet": {"AROU": 80}}, "AROU"),
        ({"audio": "a.wav", "voicenet": {"AROU": 9}}, "AROU is 9, far outside"),
        ({"audio": "a.wav", "votes": {"sad": -1}}, "votes: sad"),
        ({"audio": "a.wav", "age": -0.7}, "age is -0.7"),
        ([1], "object"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "a.wav").touch()
    with pytest.raises(MosscapError, match=rf"t\.jsonl, line 2: .*{cause}"):
        read_targets(write_rows(tmp_path / "t.jsonl", [{"audio": "a.wav"}, row]))


def test_labels_are_read_in_their_usual_spellings(tmp_path):
    (tmp_path / "a.wav").touch()
    row = {"audio": "a.wav", "gender": "F", "emotion": "Happy", "votes": {"happy": 3, "neutral": 1}}
    [example], _ = read_targets(write_rows(tmp_path / "t.jsonl", [row]))
    assert (example.is_male, example.emotion, example.votes["Elation"]) == (False, "Elation", 0.75)


@pytest.mark.parametrize(
    "scores",
    [
        {"voicenet": {"TEMP": 5, "AROU": None}, "emotions": {"Hope/Optimism": 2}, "genuineness": 3},
        {"temp": "5.0", "AROU": "nan", "Hope_Enthusiasm_Optimism": 2, "genuineness": 3, "voicenet": None},
        {"Scores": {"Temp": 5, "hope optimism": 2, "Genuineness": 3}, "TEMP": 1},
    ],
    ids=["nested", "flat", "one table"],
)
def test_a_row_gives_the_same_scores_to_fit_and_to_caption(tmp_path, scores):
    (tmp_path / "a.wav").touch()
    file = write_rows(tmp_path / "t.jsonl", [{"audio": "a.wav"} | scores])
    [example], _ = read_targets(file)
    assert (example.scores, example.top_emotions) == ({"TEMP": 5, "genuineness": 3}, {"Hope/Optimism": 2})
    [batch] = read_scores(file)
    [captioned] = batch.sentences.select(SCORES).to_dicts()
    assert {
        name: v for name, v in captioned.items() if v is not None
    } == example.scores | example.top_emotions


@pytest.mark.parametrize(
    ("row", "scores", "top_emotions"),
    [
        ({"scores": {"mos": 3.5}, "interest": "cycling"}, {}, None),
        ({"emotions": {}}, {}, {}),
        ({"voicenet": {"Anger": 1}}, {"Anger": 1}, None),
        ({"emotions": dict.fromkeys(EMOTIONS, 1)}, dict.fromkeys(EMOTIONS, 1), None),
    ],
    ids=["a manifest's own keys", "none salient", "one measured", "all measured"],
)
def test_what_a_row_leaves_unknown(tmp_path, row, scores, top_emotions):
    (tmp_path / "a.wav").touch()
    [example], _ = read_targets(write_rows(tmp_path / "t.jsonl", [{"audio": "a.wav"} | row]))
    assert (example.scores, example.top_emotions) == (scores, top_emotions)
