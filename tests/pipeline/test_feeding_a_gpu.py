"""The way that a GPU is fed, with the models on the CPU."""

import os
import shutil
import signal
from dataclasses import dataclass

import psutil
import pytest

from mosscap_assets.stages.alignments import Transcribe
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import ModelClient, infer, run_locally
from mosscap_resources.workers import processes
from tests.pipeline.workbench import Workbench, write_speech

A_SHARD_EACH = "--set=workers.shard_minutes=0.01"


@pytest.fixture
def asked(monkeypatch):
    """The names of the models that ran in this process."""
    names = set()

    def answer(request):
        names.add(request.model.__name__)
        return run_locally(request)

    monkeypatch.setattr(ModelClient, "local", lambda _: ModelClient(answer, 1200, threads=1))
    monkeypatch.setattr("mosscap_resources.workers.pool.shards_at_once", lambda _: 3)
    yield names
    while processes._IDLE:
        process = processes._IDLE.pop().process
        process.communicate()
        assert process.returncode == 0


def add_three(bench, folder="en"):
    for gain in (0.5, 0.6, 0.7):
        write_speech(bench.audio / folder / f"{gain}.wav", gain=gain)


@pytest.mark.models
def test_other_processes_give_the_same_export_and_leave_the_models_to_this_one(real, tmp_path, request):
    benches = [Workbench(tmp_path / name, real_models=True) for name in ("threads", "processes")]
    for bench in benches:
        shutil.copytree(real.audio, bench.audio)
        add_three(bench, "unnamed")
    benches[0].mosscap("run", benches[0].audio, "--set=compute.threads=1", "--set=inputs.copies=ignore")
    asked = request.getfixturevalue("asked")
    benches[1].mosscap("run", benches[1].audio, A_SHARD_EACH, "--set=inputs.copies=ignore")

    assert benches[1].exported_bytes() == benches[0].exported_bytes()
    assert asked >= {"transcribe", "layer_means", "_layer_states", "_language_logits"}
    assert len(processes._IDLE) == 3
    assert all(psutil.Process(worker.process.pid).memory_info().rss < 600e6 for worker in processes._IDLE)


@dataclass(frozen=True)
class Doomed(Transcribe):
    def __call__(self, batch, client, advance):
        if batch.recordings["source"][0].endswith("0.6.wav"):
            self.fail(client)
        return super().__call__(batch, client, advance)


class Killed(Doomed):
    def fail(self, client):
        os.kill(os.getpid(), signal.SIGKILL)


def no_weights(items):
    raise MosscapError("no weights")


class Refused(Doomed):
    def fail(self, client):
        client.run(infer(no_weights, [None]))


def test_a_recording_that_kills_its_worker_is_set_aside(bench, asked, monkeypatch):
    add_three(bench)
    monkeypatch.setattr("mosscap_assets.stages.alignments.Transcribe", Killed)
    assert "0.6.wav (crashed_worker" in bench.mosscap("run", A_SHARD_EACH)
    assert bench.column("SELECT count(DISTINCT recording_id) FROM captions") == [4]


def test_a_failure_in_one_is_named_and_the_others_work_is_kept(bench, asked, ran, monkeypatch):
    add_three(bench)
    with monkeypatch.context() as patch, pytest.raises(MosscapError, match="no weights"):
        patch.setattr("mosscap_assets.stages.alignments.Transcribe", Refused)
        bench.mosscap("run", A_SHARD_EACH)
    bench.run()
    assert len(ran["alignments"]) == 1
