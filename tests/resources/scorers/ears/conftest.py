import os
import shutil

import pytest

from tests.resources.scorers.ears.checkpoints import write_release


@pytest.fixture(scope="module", autouse=True)
def own_graph_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOSSCAP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("ears"))


@pytest.fixture
def folder(release, tmp_path):
    """The release as links, as in the Hub's cache."""
    return shutil.copytree(release, tmp_path / "model", copy_function=os.symlink)
