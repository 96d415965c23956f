"""A project with its own copy of the synthetic sample, driven through the command line."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from typer.testing import CliRunner

from mosscap_assets.cli.main import app
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.graph import GRAPH
from tests import toys

REPOSITORY = Path(__file__).resolve().parents[2]
FIRST_SENTENCE_S = {"workshop": 3.9, "lighthouse": 3.0}
MOSSCAP = [sys.executable, "-m", "mosscap_assets.cli"]


def sample(name, start_s=0, end_s=None):
    wave, rate = soundfile.read(REPOSITORY / "samples" / f"synthetic_{name}.ogg", dtype="float32")
    return wave[round(start_s * rate) : end_s and round(end_s * rate)], rate


def write_speech(path, name="workshop", seconds=None, gain=1.0):
    """The first sentence of a sample. Another gain makes it another recording."""
    wave, rate = sample(name, 0, seconds or FIRST_SENTENCE_S[name])
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.pad(wave * gain, (0, rate // 4)), rate)
    return path


@dataclass
class Workbench:
    root: Path
    real_models: bool = False

    def __post_init__(self):
        self.project.mkdir(parents=True, exist_ok=True)
        if not (self.real_models or (self.project / "mosscap.toml").exists()):
            settings_file().save(self.project, toys.SETTINGS)

    def copy_to(self, root):
        shutil.copytree(self.project, root / "project")
        return Workbench(root, self.real_models)

    @property
    def project(self):
        return self.root / "project"

    @property
    def audio(self):
        return self.project / "audio"

    @property
    def export(self):
        return self.project / "export"

    def mosscap(self, command, *arguments, typed=None, exit_code=0):
        """In this process, so that models load once. Errors for users are raised as they are."""
        line = [command, "-p", str(self.project), *map(str, arguments)]
        result = CliRunner().invoke(app, line, input=typed, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    def run(self, *settings):
        return self.mosscap("run", *(f"--set={setting}" for setting in settings))

    def start(self, command, *arguments, **options):
        line = [*MOSSCAP, command, "-p", str(self.project), *map(str, arguments)]
        return subprocess.Popen(
            line, **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
        )

    def sql(self, query, *values):
        with GRAPH.connect(self.project) as connection:
            return connection.execute(query, values).fetchall()

    def column(self, query, *values):
        return [value for (value,) in self.sql(query, *values)]

    def rows(self, name="train.jsonl"):
        return [json.loads(line) for line in (self.export / name).read_text("utf-8").splitlines()]

    def exported_bytes(self, card=True):
        """The card lists the settings, and the ledger lists the card."""
        left_out = () if card else ("README.md", ".mosscap-files")
        files = sorted(
            path for path in self.export.rglob("*") if path.is_file() and path.name not in left_out
        )
        return {str(path.relative_to(self.export)): path.read_bytes() for path in files}

    def edit(self, name, old, new):
        path = self.project / name
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), "utf-8")

    def reword_lexicon(self):
        self.edit("lexicon.toml", '"flat, measured read"', '"plain, level read"')
