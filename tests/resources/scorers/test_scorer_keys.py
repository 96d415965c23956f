"""What stored results are keyed by. A change here makes every project score its sentences again."""

import subprocess
import sys

import pytest

from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.registry import SCORERS

KEYING = """
import sys
import mosscap_resources.asr.nemo, mosscap_resources.asr.vibevoice
from mosscap_resources.scorers.registry import SCORERS
from mosscap_resources.inference.devices import ComputeSettings
for scorer in SCORERS.values():
    scorer.identity(scorer.SETTINGS(), ComputeSettings())
    scorer.baseline_identity(scorer.SETTINGS())
print(*sys.modules)
"""


@pytest.mark.parametrize(
    ("name", "dump", "identity", "scale", "baseline"),
    [
        (
            "probe",
            {"heads": ""},
            "7d3042fc6972a61ba8c6",
            "probe:5724d3995c0b9d228f95",
            "168b0e56be059ccb9321",
        ),
        (
            "laion",
            {"folder": "", "bursts": True, "burst_classes": 16, "baseline_file": ""},
            "58c8cfbb8a491f5495ee",
            "laion",
            "08e90aed289043afa3ff",
        ),
    ],
    ids=["probe", "laion"],
)
def test_the_default_keys_stay_as_they_are(name, dump, identity, scale, baseline):
    scorer = SCORERS[name]
    settings = scorer.SETTINGS()
    assert settings.model_dump() == dump
    assert scorer.identity(settings, ComputeSettings()) == identity
    assert (scorer.scales(settings)[0], scorer.baseline_identity(settings)) == (scale, baseline)


def test_importing_and_keying_load_nothing_slow():
    loaded = set(subprocess.check_output([sys.executable, "-c", KEYING], text=True).split())
    assert not loaded & {"torch", "onnxruntime", "scipy", "sklearn", "librosa", "dagster", "duckdb", "polars"}
