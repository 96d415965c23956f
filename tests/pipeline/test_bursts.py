"""Real sounds, none of which the head was fitted on, in the synthetic sample."""

import json

import numpy as np
import pytest
import soundfile

from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.probe import scorer
from tests.pipeline.workbench import REPOSITORY, Workbench

pytestmark = pytest.mark.models
RATE = 16_000


def left_out(shared_data, sound):
    """The first take of each sound is among the third that is left out of the fit."""
    rows = map(json.loads, (shared_data / "voices" / "manifest.jsonl").read_text("utf-8").splitlines())
    names = [row["audio"] for row in rows if sound in (row.get("burst"), row.get("sound"))]
    return load_audio(shared_data / "voices" / min(names))


def between_two_sentences(sound):
    speech = load_audio(REPOSITORY / "samples" / "synthetic_lighthouse.ogg")
    parts = (
        speech[: round(3.1 * RATE)],
        sound * speech.max() / sound.max(),
        speech[round(3.1 * RATE) : 7 * RATE],
    )
    return np.concatenate(parts)


def test_a_laugh_and_a_cough_are_written_and_a_door_is_not(shared_data, tmp_path):
    bench = Workbench(tmp_path)
    bench.audio.mkdir()
    for name in ("laughter", "cough", "doorslam"):
        soundfile.write(bench.audio / f"{name}.wav", between_two_sentences(left_out(shared_data, name)), RATE)
    bench.mosscap("run", bench.audio, "--language=en", "--set=scoring.scorer=probe")

    def notes(name):
        query = """
            SELECT left(burst_note, 5), count(*) OVER (PARTITION BY s.clip_id)
            FROM sentences s
            WHERE contains(source, ?) AND s.rejected IS NULL ORDER BY start_s
        """
        return bench.sql(query, f"{name}.wav")

    assert notes("laughter") == [(None, 2), ("laugh", 2)]
    assert notes("cough") == [(None, 2), ("cough", 2)]
    assert [note for note, _ in notes("doorslam")] == [None, None]

    bench.run("captions.bursts=off")
    assert notes("laughter") == notes("cough") == [(None, 1), (None, 1)]


def test_what_is_heard_depends_on_neither_batch_nor_threads(shared_data):
    waves = [between_two_sentences(left_out(shared_data, name)) for name in ("cough", "keyboard")]
    one, two = (scorer.load(scorer.ProbeSettings(), ComputeSettings(threads=count)) for count in (1, 2))
    assert np.array_equal(one.classify_frames(waves[:1])[0], two.score(waves[::-1]).probabilities[1])
