"""A real head and two worker nodes on the loopback address."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from mosscap_assets.stages.alignments import Transcribe
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import infer
from mosscap_resources.workers.local_ray import LOOPBACK_ONLY, without_cloud_probe
from tests.pipeline.dagster_user import until
from tests.pipeline.workbench import REPOSITORY, Workbench, write_speech

A_SHARD_EACH = "--set=workers.shard_minutes=0.1"
NODE = {"object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="module")
def ray_cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**LOOPBACK_ONLY, "PYTHONPATH": str(REPOSITORY)}.items():
            patch.setenv(name, value)
        import ray
        from ray.cluster_utils import Cluster

        from mosscap_resources.workers.cluster import cluster

        with without_cloud_probe():
            nodes = Cluster(
                initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **NODE}
            )
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, **NODE)
            yield nodes
        finally:
            cluster.cache_clear()
            ray.shutdown()
            nodes.shutdown()


@dataclass(frozen=True)
class Unlucky(Transcribe):
    """Its worker is killed on `poison.wav` every time, and once on the workshop recording."""

    def __call__(self, batch, client, advance):
        names = {Path(source).stem for source in batch.recordings["source"]}
        killed_once = batch.store.folder.parent / "killed-once"
        if "poison" in names:
            with (batch.store.folder.parent / "attempts").open("a") as attempts:
                attempts.write("x")
            os.kill(os.getpid(), signal.SIGKILL)
        rows = super().__call__(batch, client, advance)
        if "synthetic_workshop" in names and not killed_once.exists():
            killed_once.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows


@pytest.mark.models
def test_a_cluster_that_loses_workers_gives_the_local_result(real, ray_cluster, tmp_path, monkeypatch):
    bench = Workbench(tmp_path, real_models=True)
    shutil.copytree(real.audio, bench.audio)
    write_speech(bench.audio / "en" / "poison.wav")
    monkeypatch.setattr("mosscap_assets.stages.alignments.Transcribe", Unlucky)

    output = bench.mosscap("run", bench.audio, f"--set=workers.ray={ray_cluster.address}", A_SHARD_EACH)

    assert (bench.project / "killed-once").exists()
    assert (bench.project / "attempts").read_text() == "xxx"
    assert "poison.wav (crashed_worker" in output
    assert bench.exported_bytes(card=False) == real.exported_bytes(card=False)
    query = "SELECT sentence_id, text, caption FROM sentences ORDER BY 1"
    assert bench.sql(query) == real.sql(query)
    assert "Nothing to do" in bench.run()

    monkeypatch.undo()
    bench.mosscap("clean", "--yes")
    bench.run()
    assert bench.column("SELECT count(*) FROM rejections WHERE reason = 'crashed_worker'") == [0]
    assert len(bench.rows()) == len(real.rows()) + 1


def note_place(items, folder, job):
    import ray

    with (folder / job).open("a") as file:
        print(ray.get_runtime_context().get_node_id(), file=file)
    if "poison" in items:
        os.kill(os.getpid(), signal.SIGKILL)
    return items


@dataclass(frozen=True)
class Watched(Transcribe):
    """Notes where it runs and where its models do. `poison.wav` kills the latter."""

    def __call__(self, batch, client, advance):
        folder = batch.store.folder.parent
        note_place([], folder, "feeders")
        client.run(
            infer(note_place, [Path(source).stem for source in batch.recordings["source"]], folder, "models")
        )
        return super().__call__(batch, client, advance)


@pytest.mark.models
def test_nodes_without_a_gpu_feed_the_one_that_has_it(real, ray_cluster, tmp_path, monkeypatch):
    import ray

    from mosscap_resources.workers.cluster import cluster, has_usable_gpu

    if ray.is_initialized():
        cluster.cache_clear()
        ray.shutdown()
    # Ray takes both GPUs on trust. One passes for usable, and its actor then finds that it has only a CPU.
    gpu_node, _ = (ray_cluster.add_node(num_cpus=0, num_gpus=1, **NODE) for _ in range(2))
    monkeypatch.setattr(
        "mosscap_resources.workers.cluster.has_usable_gpu",
        lambda node: node == gpu_node.node_id or has_usable_gpu(node),
    )
    bench = Workbench(tmp_path, real_models=True)
    shutil.copytree(real.audio, bench.audio)
    write_speech(bench.audio / "en" / "poison.wav")
    monkeypatch.setattr("mosscap_assets.stages.alignments.Transcribe", Watched)

    said = bench.mosscap("run", bench.audio, f"--set=workers.ray={ray_cluster.address}", A_SHARD_EACH)

    assert "A node's GPU is left out" in said
    crashed = bench.column("SELECT source FROM rejections WHERE reason = 'crashed_worker'")
    assert [Path(source).stem for source in crashed] == ["poison"]
    feeders, models = (set((bench.project / job).read_text().split()) for job in ("feeders", "models"))
    assert models == {gpu_node.node_id} and feeders and not feeders & models
    (bench.audio / "en" / "poison.wav").unlink()
    bench.run()
    assert bench.exported_bytes() == real.exported_bytes()


def test_the_manuals_commands_start_a_cluster_that_a_run_can_use(bench, tmp_path_factory):
    manual = (REPOSITORY / "docs" / "scale.md").read_text("utf-8")
    token, head, _ = (line.partition("#")[0] for line in re.findall(r"(?m)^ray .*", manual))
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")  # keeps it from the metadata services
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = inherited | LOOPBACK_ONLY | {"HOME": str(home), "PATH": path}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    subprocess.run(token.split(), env=environment, check=True, capture_output=True)
    local = ["--block", f"--port={port}", "--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
    with subprocess.Popen([*head.split(), *local], env=environment, stdout=subprocess.DEVNULL) as started:
        try:
            until(
                lambda: (
                    started.poll() is not None
                    or socket.create_connection(("127.0.0.1", port)).close() is None
                )
            )
            write_speech(bench.audio / "en" / "new.wav")
            run = bench.start("run", f"--set=workers.ray=127.0.0.1:{port}", env=environment)
            said = run.communicate()[0]
            assert "Models run on Ray" in said and run.returncode == 0, said
        finally:
            started.terminate()


def test_a_missing_extra_is_reported_before_any_work(bench, ran, monkeypatch):
    monkeypatch.setattr("mosscap_resources.workers.pool.find_spec", lambda name: None)
    write_speech(bench.audio / "en" / "new.wav")
    with pytest.raises(MosscapError, match=r'pip install "\.\[ray\]"'):
        bench.run("workers.ray=auto")
    assert not ran
