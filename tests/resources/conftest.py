import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from mosscap_resources.scorers import baseline_download


@pytest.fixture
def laion_site(tmp_path, monkeypatch):
    """The folder behind the address of LAION's baselines, which is moved to a loopback server."""
    site = tmp_path / "site"
    site.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(baseline_download, "REPOSITORY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(baseline_download, "user_cache_path", lambda name: tmp_path / "cache")
        yield site
        server.shutdown()
