import os
import shutil

import pytest

from tests.resources.scorers.laion.checkpoints import write_checkpoints


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laion")
    write_checkpoints(folder)
    return folder


@pytest.fixture
def folder(generated, tmp_path):
    """The generated models as links, as in the Hub's cache. Unlink a file before writing to it."""
    return shutil.copytree(generated, tmp_path / "models", copy_function=os.symlink)
