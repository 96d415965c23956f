"""The parts of `make weights` that need no model, on a small generated data folder."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from mosscap_assets.captioning.speakers.profile import NORMS_FILE
from mosscap_assets.fitting.shipped import bursts, music, projection
from mosscap_assets.fitting.shipped.__main__ import main
from mosscap_assets.fitting.shipped.corpus import FOLDERS, Take, emogator_takes, read_takes, speaker_split
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.base import OUTBURSTS
from mosscap_resources.scorers.probe.burst_head import FRAME_CLASSES, STEP, frame_features

RATE = 16_000
VOICES = [("commonvoice", "female", 30, 200), ("commonvoice", "male", 30, 100)]
VOICES += [("speechocean", "female", 8, 300), ("speechocean", "female", 30, 200)]


def write_manifests(data, rows):
    for folder in FOLDERS:
        (data / folder).mkdir(exist_ok=True)
        own = rows if folder == "voices" else []
        (data / folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, own)))


def test_the_norms_are_rebuilt_into_another_folder(tmp_path, capsys):
    time, rows, shipped = np.arange(3 * RATE) / RATE, [], NORMS_FILE.read_bytes()
    (tmp_path / "voices").mkdir()
    for number, (corpus, gender, age, hertz) in enumerate(VOICES):
        wave = (time * hertz % 1 - 0.5) * np.sin(np.pi * 4 * time) ** 2
        soundfile.write(tmp_path / "voices" / f"{number}.wav", wave, RATE)
        labels = {"set": corpus, "gender": gender, "age": age, "language": "en"}
        rows.append({"audio": f"{number}.wav", "text": "This is a sentence of the usual length."} | labels)
    write_manifests(tmp_path, rows)

    main([str(tmp_path), "norms", "--out", str(tmp_path / "out")])

    norms = json.loads((tmp_path / "out" / NORMS_FILE.name).read_text())
    assert norms.keys() == json.loads(shipped).keys()
    assert norms["pitch"]["female"] - norms["pitch"]["male"] == pytest.approx(12, abs=0.3)
    assert norms["pitch"]["child"] - norms["pitch"]["female"] == pytest.approx(7, abs=0.3)
    assert "differs from the shipped file" in capsys.readouterr().out
    assert NORMS_FILE.read_bytes() == shipped


def test_a_misspelt_part_is_refused_before_any_work(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path), "norms", "burst", "--out", str(tmp_path / "out")])
    assert "burst: the parts are" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_burst_heads_ask_for_emogator_before_any_work(tmp_path):
    with pytest.raises(MosscapError, match=r"Clone github\.com/fredbuhl/EmoGator"):
        emogator_takes(tmp_path)
    (tmp_path / "EmoGator/data/mp3").mkdir(parents=True)
    takes = emogator_takes(tmp_path)
    assert {take.kind for take in takes} == {*OUTBURSTS, "laughter", "noise"}
    assert len({(take.speaker, take.fold) for take in takes}) == len({take.speaker for take in takes})


def test_no_speaker_is_both_fitted_on_and_left_out(tmp_path):
    rows = [
        {"audio": f"{n}.wav", "set": "commonvoice", "speaker": f"s{n % 60}", "language": "en"}
        for n in range(180)
    ]
    write_manifests(tmp_path, rows)
    folds = {(take.speaker, take.fold) for take in read_takes(tmp_path / "voices")}
    assert len(folds) == 60 and sum(fold is None for _, fold in folds) == 20
    parts = [
        {take.speaker for take in speaker_split(tmp_path, "commonvoice", part)}
        for part in ("fit", "tune", "test")
    ]
    assert all(parts) and sum(map(len, parts)) == len(set().union(*parts)) == 60


def test_the_projection_finds_the_direction_in_which_speakers_differ_and_not_their_emotions():
    rng, speakers, emotions = np.random.default_rng(0), np.arange(600) % 30, np.arange(600) // 150
    features = rng.normal(size=(600, 5)) * [10, 1, 1, 1, 1]
    features[:, 1] += rng.normal(0, 3, 30)[speakers]
    features[:, 0] += 5 * emotions
    takes = [Take(Path(), speaker=str(s), emotion=str(e)) for s, e in zip(speakers, emotions, strict=True)]
    fitted = projection.fit_discriminants(features, takes)
    assert abs(fitted["axes"][1, 0]) == pytest.approx(1, abs=0.1)
    assert fitted["between"][0] > 3 > 0.3 > fitted["between"][1]


def test_the_burst_head_learns_from_labelled_frames_only():
    rng, kinds = np.random.default_rng(0), np.arange(len(FRAME_CLASSES))
    states = [
        rng.normal(3 * np.eye(len(FRAME_CLASSES))[kind], 0.3, (500, len(FRAME_CLASSES))) for kind in kinds
    ]
    scenes = [bursts.Scene(np.empty(0), np.full(500 * STEP, kind)) for kind in kinds]
    unlabelled = bursts.Scene(np.empty(0), np.full(500 * STEP, bursts.UNLABELLED))
    head = bursts.fit_frame_head(
        [*scenes, *scenes[:2] * 5, unlabelled], [*states, *states[:2] * 5, states[3]]
    )
    assert [
        head.probabilities(frame_features(each)).mean(axis=0).argmax() for each in states
    ] == kinds.tolist()


def test_the_music_heads_threshold_gives_the_stated_false_positive_rate():
    has_music = np.arange(4000) % 2
    examples = [
        music.MusicExample(np.empty(0), music.COMPOSED if is_music else None, 4 + row % 19, row // 2 % 4)
        for row, is_music in enumerate(has_music)
    ]
    features = np.random.default_rng(0).normal(5 + 2 * has_music[:, None], size=(4000, 4))
    head = music.fit_head(examples, features)
    found = features @ head.weights + head.intercept > 0
    assert found[has_music == 0].mean() == pytest.approx(music.FALSE_POSITIVE_RATE, abs=0.005)
    assert found[has_music == 1].mean() > 0.9
