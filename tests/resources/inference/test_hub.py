import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub

REVISION = "a" * 40


@pytest.fixture
def fake_hub(monkeypatch, tmp_path):
    """A Hub whose every file but `gated.bin` is 3 MB, and a cache of its own."""
    snapshot = tmp_path / "models--some--model" / "snapshots" / REVISION
    requests = []

    def download(model, name, revision, dry_run=False):
        requests.append(name)
        if name == "gated.bin":
            raise OSError("403 Forbidden")
        if dry_run:
            return SimpleNamespace(file_size=3_000_000, will_download=not (snapshot / name).exists())
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / name).touch()
        return str(snapshot / name)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return SimpleNamespace(snapshot=snapshot, requests=requests)


def test_says_the_size_and_then_never_asks_again(fake_hub, capsys):
    files = ["heads/a.bin", "config.json"]
    assert hub.fetch("some/model", files, REVISION) == fake_hub.snapshot
    assert "some/model (6 MB)" in capsys.readouterr().err
    fake_hub.requests.clear()
    assert hub.fetch("some/model", files, REVISION) == fake_hub.snapshot
    assert fake_hub.requests == []


def test_a_refused_file_is_named_before_anything_is_downloaded(fake_hub):
    with pytest.raises(MosscapError, match=r"gated\.bin of some/model: 403"):
        hub.fetch("some/model", ["config.json", "gated.bin"], REVISION)
    assert not fake_hub.snapshot.exists()


def test_a_download_goes_on_where_it_was_after_a_server_error(monkeypatch, tmp_path):
    weights, ranges = bytes(range(256)) * 40, []

    class FlakyHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.answer(200, len(weights))

        def do_GET(self):
            ranges.append(self.headers["Range"])
            if len(ranges) in (1, 3):
                self.answer(503, 0)
            elif len(ranges) == 2:
                self.answer(200, len(weights), weights[:4096])
            else:
                self.answer(206, len(weights) - 4096, weights[4096:])

        def answer(self, status, length, body=b""):
            self.send_response(status)
            for name, value in {"Content-Length": length, "ETag": "abc", "X-Repo-Commit": REVISION}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), FlakyHub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        download = partial(
            huggingface_hub.hf_hub_download, endpoint=f"http://127.0.0.1:{server.server_port}", token=False
        )
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 1024)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(hub, "SERVER_ERROR_WAIT_S", 0)
        try:
            folder = hub.fetch("some/model", ["weights.bin"], REVISION)
        finally:
            server.shutdown()
    assert (folder / "weights.bin").read_bytes() == weights
    assert ranges == [None, None, "bytes=4096-", "bytes=4096-"]


def test_local_folders(tmp_path):
    (tmp_path / "config.json").touch()
    assert hub.fetch(str(tmp_path), ["config.json"]) == tmp_path
    with pytest.raises(MosscapError, match=r"lacks weights\.bin"):
        hub.fetch(str(tmp_path), ["config.json", "weights.bin"])
    with pytest.raises(MosscapError, match="does not exist"):
        hub.fetch(str(tmp_path / "typo"), ["config.json"])


def test_a_name_that_is_neither(fake_hub):
    with pytest.raises(MosscapError, match="neither a folder nor a Hub name"):
        hub.fetch("my models/v2/final", ["config.json"])


@pytest.mark.parametrize("model", ["", "model.nemo"])
def test_a_local_identity_follows_the_files(tmp_path, model):
    (tmp_path / "model.nemo").write_bytes(b"one")
    before = hub.model_identity(str(tmp_path / model))
    (tmp_path / ".DS_Store").touch()
    assert hub.model_identity(str(tmp_path / model)) == before
    (tmp_path / "model.nemo").write_bytes(b"other")
    assert hub.model_identity(str(tmp_path / model)) != before
