import os
import shutil
import subprocess
import sys
import zipfile

from tests.pipeline.workbench import MOSSCAP, REPOSITORY


def test_the_wheel_has_every_file_and_runs_from_another_folder(bench, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        REPOSITORY,
        source,
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "project"),
    )
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", source]
    subprocess.run(build, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = set(wheel.namelist())
    files = [
        path
        for folder in ("mosscap_assets", "mosscap_resources", "sql")
        for path in (source / folder).rglob("*.*")
    ]
    names = {str(path.relative_to(source)) for path in files}
    assert {f"mosscap_{name}" if name.startswith("sql/") else name for name in names} <= shipped

    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), os.environ["PYTHONPATH"]]),
    }
    line = [*MOSSCAP, "plan", "-p", bench.project]
    done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "Nothing to do" in done.stdout, done.stderr
