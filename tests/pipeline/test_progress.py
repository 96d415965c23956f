import os
import pty
import re
import subprocess
import time
from contextlib import suppress

import pytest
from dagster import AssetKey

from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_resources.system import progress
from tests.pipeline.workbench import MOSSCAP, write_speech

pytestmark = pytest.mark.history

# Stands for a model that takes a while to load, and reports nothing meanwhile.
SLOW_ASR = """
import sys, time
from tests.toys import asr
from mosscap_assets.cli.main import main
load = asr.load
asr.load = lambda *arguments: time.sleep(2) or load(*arguments)
main()
"""


def test_a_terminal_and_the_uis_log_show_progress_while_dagster_runs(bench):
    write_speech(bench.audio / "en" / "new.wav")
    ours, theirs = pty.openpty()
    line = [MOSSCAP[0], "-c", SLOW_ASR, "run", "-p", bench.project]
    with subprocess.Popen(line, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how a terminal says that its program has ended
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0, screen
    lines = screen.decode().split(progress.ERASE_LINE)
    assert re.fullmatch(r"Working: 00:0\d\r", lines[1])
    waiting = {
        line for line in lines if re.fullmatch(r"Transcribing \(en\): +0% .* 0/4 s of audio, .*\r", line)
    }
    assert len(waiting) >= 2
    with open_instance(Project.open(bench.project)) as instance:
        transcribed = instance.get_latest_materialization_event(AssetKey("alignments"))
        logged = [entry.user_message for entry in instance.all_logs(transcribed.run_id)]
    assert [int(found[1]) for text in logged if (found := re.match(r"Transcribing \(en\): +(\d+)%", text))][
        -1
    ] == 100
    assert any(text.startswith("Transcribing (en):   0%") for text in logged)


def test_a_log_gets_plain_lines_that_never_overshoot(monkeypatch, capsys):
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    with progress.progress_bar("Scoring", 10, "clips") as bar:
        bar.update(10.7)
        bar.log_at_s, bar.started = 0, bar.started - 5
        while not bar.log_at_s:
            time.sleep(0.01)
    lines = capsys.readouterr().err.split("\n")
    assert lines[:-1] and all(
        re.fullmatch(r"Scoring: 100% \|.{20}\| 10/10 clips, 00:\d\d", line) for line in lines[:-1]
    )
