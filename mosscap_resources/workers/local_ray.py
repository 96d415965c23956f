"""Keeps a Ray head that we start ourselves off the network."""

import atexit
import os
import secrets
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOCAL = "local"
# Read when Ray is imported. Despite its name, it keeps Ray on the loopback address on Linux too.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
REAL_HOME = "MOSSCAP_REAL_HOME"


@contextmanager
def without_cloud_probe() -> Iterator[None]:
    """Even with usage statistics off, a new head asks the clouds' metadata services where it runs.

    Only a cluster file in its home folder stops that, so the head starts with a scratch home that has one.
    """
    home = Path(tempfile.mkdtemp(prefix="mosscap-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    os.environ.update({REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase(), "HOME": str(home)})
    # Ray would keep its access token in that home, where later processes do not look.
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())
    try:
        yield
    finally:
        _restore_home()


class Actor:
    """What every actor of ours starts with."""

    def __init__(self) -> None:
        _restore_home()

    def ready(self) -> None:
        """Returns once Ray has found this actor a place."""


def _restore_home() -> None:
    """Workers inherit the scratch home, but the models are cached in the real one."""
    if REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ.pop(REAL_HOME)
