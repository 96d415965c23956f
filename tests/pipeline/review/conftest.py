"""One server and one browser for all the review tests. Each test points the server at its own project."""

import shutil
import threading

import pytest
from werkzeug.serving import make_server

from mosscap_assets.project import Project
from mosscap_assets.review.app import create_app
from mosscap_assets.review.state import ReviewState
from mosscap_assets.stages.graph import GRAPH


def catch_up(bench):
    """What a run does after the models, without the seconds that Dagster takes."""
    project = Project.open(bench.project)
    for stage in GRAPH.later:
        if not stage.on_workers:
            stage.materialize(GRAPH.lineage(project), "en")
            if stage.output:
                stage.output.write(GRAPH.lineage(project))


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    served = make_server("127.0.0.1", 0, create_app(tmp_path_factory.mktemp("none")), threaded=True)
    threading.Thread(target=served.serve_forever, daemon=True).start()
    yield served
    served.shutdown()


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        options = ["--disable-quic", "--autoplay-policy=no-user-gesture-required"]
        launched = playwright.chromium.launch(executable_path=chromium, args=options)
        yield launched
        launched.close()


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def page(bench, server, browser):
    server.app.config["STATE"] = ReviewState(bench.project)
    context = browser.new_context(base_url=f"http://127.0.0.1:{server.port}")
    context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors
