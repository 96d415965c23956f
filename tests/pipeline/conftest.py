import os
import shutil
from collections import defaultdict
from contextlib import contextmanager
from functools import partial

import pytest
from dagster import DagsterInstance

from mosscap_assets.orchestration import assets, forgetting, instance
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.store.store import Store
from tests.pipeline.workbench import REPOSITORY, Workbench
from tests.toys import REGISTRIES


@contextmanager
def toys():
    with pytest.MonkeyPatch.context() as patch:
        for registry, toy in REGISTRIES:
            patch.setitem(registry, "toy", toy)
        patch.setenv("PYTHONPATH", str(REPOSITORY), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(REPOSITORY / "tests" / "toys" / "site"), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def with_toys():
    with toys():
        yield


@pytest.fixture(autouse=True)
def without_history(request, monkeypatch):
    """Writing Dagster's history takes half of a small run, so only the tests that read it keep one."""
    if not request.node.get_closest_marker("history"):
        in_memory = partial(DagsterInstance.ephemeral, settings={"telemetry": {"enabled": False}})
        for module in (instance, forgetting):
            monkeypatch.setattr(module, "open_instance", lambda _: in_memory())
        monkeypatch.setattr(assets, "describe", lambda *_: {})


def run_on_the_sample(bench):
    shutil.copytree(REPOSITORY / "samples", bench.audio / "en", ignore=shutil.ignore_patterns("lines"))
    bench.mosscap("run", bench.audio)
    return bench


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One run on the toy models, shared by tests that only read."""
    with toys():
        return run_on_the_sample(Workbench(tmp_path_factory.mktemp("finished")))


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """The same on the default models."""
    return run_on_the_sample(Workbench(tmp_path_factory.mktemp("real"), real_models=True))


@pytest.fixture
def bench(finished, tmp_path):
    """A copy of the toy run to change, in a folder whose name is awkward for SQL and globs."""
    copy = finished.copy_to(tmp_path / "it's [1] 100%")
    # What a run would do after the move, without the second that Dagster takes.
    project = Project.open(copy.project)
    GRAPH.inputs.publish(project, GRAPH.scan_inputs(project))
    return copy


@pytest.fixture
def ran(bench, monkeypatch):
    """The recordings that each stage really computed from now on, and the baselines it published."""
    computed = defaultdict(set)
    add, publish = Store.add, Store.publish

    def spy_add(store, stage, keys, rows):
        if stage != "model_outputs":
            computed[stage].update(keys["recording_id"])
        return add(store, stage, keys, rows)

    def spy_publish(store, name, partition, table, recipe):
        if name == "baseline_stats":
            computed[name].add(partition)
        publish(store, name, partition, table, recipe)

    monkeypatch.setattr(Store, "add", spy_add)
    monkeypatch.setattr(Store, "publish", spy_publish)
    return computed


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page()
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield page
        browser.close()
