"""Follows docs/tutorial.md on the real models, and compares what is printed with what it shows."""

import re
import shlex
import shutil
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest
from rapidfuzz.fuzz import partial_ratio
from typer.testing import CliRunner

from mosscap_assets.cli.main import app
from mosscap_assets.evaluation.prompts import read_prompts
from mosscap_assets.stages.graph import GRAPH
from tests.pipeline import dagster_user
from tests.pipeline.evaluation.voice import Voice, serving
from tests.pipeline.workbench import MOSSCAP, REPOSITORY

pytestmark = [pytest.mark.models, pytest.mark.history]

SERVER = "http://127.0.0.1:8000"
SENTENCE_ID = re.compile(r"([0-9a-f]{20})-(\d{8})-\d{8}")
SAME = 80
"""In percent, since another CPU can round a score or a time the other way."""


@dataclass
class PartialVoice(Voice):
    """Speaks only the pairs whose results the tutorial shows, to save time."""

    project: object = None

    def answer(self, request):
        prompts = {each.id: each for each in read_prompts(self.project / "evaluations" / "prompts.jsonl")}
        pairs = [p for p in prompts.values() if p.test and p.test.kind == "pair"]
        shown = [p for p in pairs if p.test.concept in ("pace+", "pitch+")]
        texts = {prompts[name].text for each in shown for name in (each.id, each.test.control)}
        if request["input"] not in texts or (request["input"],) in self.requests:
            return 400, [b"not needed"]
        self.requests.append((request["input"],))
        return super().answer(request)


def visit(arguments):
    """Starts a server, opens its page, and returns its first lines."""

    def start(port):
        with Path("server.log").open("w") as log:
            return subprocess.Popen([*MOSSCAP, *arguments, "--port", str(port)], stdout=log)

    def answers(address):
        with urllib.request.urlopen(address) as page:
            return page.status == 200

    with dagster_user.serving(start, answers):
        return Path("server.log").read_text("utf-8")


def with_our_ids(block, project):
    def ours(found):
        with GRAPH.connect(project) as connection:
            query = (
                "SELECT arg_min(sentence_id, abs(start_s * 1000 - ?)) FROM sentences WHERE recording_id = ?"
            )
            return connection.execute(query, [int(found[2]), found[1]]).fetchone()[0]

    return SENTENCE_ID.sub(ours, block)


def run(block):
    printed = ""
    for command in [block] if "<<" in block else block.splitlines():
        program, *arguments = shlex.split(command)
        if program == "mosscap" and arguments[0] in ("review", "ui"):
            printed += visit(arguments)
        elif program == "mosscap":  # in this process, so that the models load once
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed += result.output
        elif program != "source":
            printed += subprocess.check_output(["bash", "-c", command], text=True)
    return printed


def test_its_commands_work_and_print_what_it_shows(tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    project, printed = tmp_path / "tutorial", ""
    blocks = re.findall(
        r"(?ms)^```(\w+)\n(.*?)^```", (REPOSITORY / "docs" / "tutorial.md").read_text("utf-8")
    )
    with serving(PartialVoice(("pace",), project=project)) as address:
        for kind, block in blocks:
            if kind == "sh":
                printed = run(with_our_ids(block, project).replace(SERVER, address))
            elif kind == "diff":
                old, new = (line[1:] for line in block.splitlines())
                lexicon = project / "lexicon.toml"
                lexicon.write_text(lexicon.read_text("utf-8").replace(old, new), "utf-8")
            else:
                for shown in filter(None, (" ".join(part.split()) for part in re.split(r"\.\.\.|\n", block))):
                    assert partial_ratio(shown, " ".join(printed.split())) >= SAME, f"{shown}\n{printed}"
    assert re.search(r"pace\+ +obeyed", printed) and re.search(r"pitch\+ +not obeyed", printed)
    assert "(urgent, warning) Watch your fingers," in "".join(
        path.read_text("utf-8") for path in project.glob("export/*.jsonl")
    )
