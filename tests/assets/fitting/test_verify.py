import json
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import typer
from typer.testing import CliRunner

from mosscap_assets.cli.scorers import verify
from mosscap_assets.fitting.dataset.examples import Example
from mosscap_assets.fitting.verify import Agreement, _verdict, compare, run_verify
from mosscap_resources.config.section import Section
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioRef
from mosscap_resources.scorers.base import Scored, Verification
from mosscap_resources.scorers.catalog import COLUMN, DIMENSIONS, EMOTIONS, SCORES
from mosscap_resources.scorers.registry import SCORERS
from tests.resources.scorers.laion.checkpoints import hum, write_checkpoints
from tests.resources.scorers.laion.reference import Reference

TRUTH = np.linspace(1, 5, 12)


def judge(scorer, name, ours, known=TRUTH, field="scores"):
    examples = [Example(AudioRef("a"), "id", "someone", "set", **{field: {name: value}}) for value in known]
    values = np.full((len(known), len(SCORES)), np.nan, np.float32)
    values[:, COLUMN[name]] = ours
    (result,) = compare(examples, values, SCORERS[scorer].VERIFICATION)
    return result.agrees


@pytest.mark.parametrize(
    ("ours", "laion", "probe"),
    [(TRUTH + 0.1, True, True), (TRUTH + 1, False, True), (6 - TRUTH, False, False), (3.0, False, False)],
    ids=["close", "shifted", "reversed", "constant"],
)
def test_laion_must_repeat_the_values_and_probe_their_order(ours, laion, probe):
    assert (judge("laion", "GEND", ours), judge("probe", "GEND", ours)) == (laion, probe)


def test_an_emotion_known_only_at_its_peaks_is_judged_by_error_alone():
    peaks = np.linspace(1.0, 1.4, 12)
    assert judge("laion", "Anger", peaks[::-1], peaks, "top_emotions") is True
    assert judge("laion", "Anger", 0.0, peaks, "top_emotions") is False
    assert judge("probe", "Anger", 0.0, peaks, "top_emotions") is None


def test_a_scorer_brings_its_own_bar_settings_and_caveat(tmp_path, monkeypatch):
    class ToySettings(Section):
        slow: bool = True
        offset: float = 0

    def load(settings, compute):
        assert not settings.slow

        def score(waves):
            values = np.full((len(waves), len(SCORES)), np.nan, np.float32)
            values[:, COLUMN["TEMP"]] = [len(wave) / 1600 + settings.offset for wave in waves]
            return Scored(values, [None] * len(waves), [None] * len(waves))

        return SimpleNamespace(score=score)

    bar = Verification(lowest_r=0.9, largest_error=0.25, settings={"slow": False}, caveat="Only a toy.")
    monkeypatch.setitem(SCORERS, "toy", SimpleNamespace(load=load, VERIFICATION=bar))
    for tempo in (1, 2, 3):
        soundfile.write(tmp_path / f"{tempo}.wav", hum(tempo / 10, 0), 16_000)
    file = tmp_path / "known.jsonl"
    file.write_text("\n".join(json.dumps({"audio": f"{tempo}.wav", "TEMP": tempo}) for tempo in (1, 2, 3)))
    said = []
    assert run_verify(file, None, "toy", ToySettings(offset=1), ComputeSettings(), said.append)
    assert said[-2] == "Only a toy." and "r of at least 0.9, mean error within 25%" in said[-1]
    assert not run_verify(file, None, "toy", ToySettings(offset=2), ComputeSettings(), said.append)


@pytest.mark.parametrize(
    ("differing", "outcome"), [(0, "PASSED: all 8"), (2, "PASSED: 2 of 8"), (3, "FAILED")]
)
def test_ears_must_follow_three_quarters_of_the_scores(differing, outcome):
    results = [Agreement(name, 12, 0.5, 1.0, index >= differing) for index, name in enumerate(SCORES[:8])]
    passed, verdict = _verdict(results, SCORERS["ears"].VERIFICATION)
    assert verdict.startswith(outcome) and passed == (differing < 3)


def test_the_command_passes_right_scores_and_names_a_wrong_one(tmp_path):
    write_checkpoints(tmp_path / "models")
    reference = Reference(tmp_path / "models")
    (tmp_path / "audio").mkdir()
    rows = [{"id": "unheard", "genuineness": 1}]
    for index in range(3):
        soundfile.write(tmp_path / "audio" / f"{index}.wav", hum(1 + index, index), 16_000, "FLOAT")
        known = dict(zip(SCORES, reference.scores(hum(1 + index, index)).tolist(), strict=True))
        groups = {"voicenet": DIMENSIONS, "emotions": EMOTIONS[:3]}
        rows.append({"id": str(index)} | {key: {n: known[n] for n in names} for key, names in groups.items()})

    def run(*options):
        (tmp_path / "clip_scores.jsonl").write_text("\n".join(map(json.dumps, rows)))
        app = typer.Typer()
        app.command()(verify)
        settings = ["--set", "scoring.scorer=laion", "--set", f"laion.folder={tmp_path / 'models'}"]
        result = CliRunner().invoke(app, [str(tmp_path), *settings, *options], catch_exceptions=False)
        return result.exit_code, result.stdout.splitlines()[-1]

    code, verdict = run()
    assert code == 0 and verdict.startswith("PASSED: all 60") and "39 more could not be judged" in verdict
    code, verdict = run("--limit", "2")
    assert code == 1 and verdict.startswith("NOT VERIFIED")
    rows[1]["voicenet"]["WARM"] += 3
    code, verdict = run()
    assert code == 1 and verdict.startswith("FAILED: 1 of 60") and "WARM" in verdict
