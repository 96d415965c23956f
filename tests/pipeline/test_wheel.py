import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from mosscap_assets.training_prompts.stored_clips import StoredClips
from mosscap_resources.errors import MosscapError
from tests.pipeline.workbench import MOSSCAP, REPOSITORY

READ_CLIPS = """
import json, sys
sys.path.append(sys.argv[1])
from mosscap_assets.captioning.lexicon import load_lexicon
from mosscap_assets.training_prompts.stored_clips import StoredClips
load_lexicon(sys.argv[2] + "/lexicon.toml")
print(json.dumps(list(StoredClips(sys.argv[2], prepared=sys.argv[3]))))
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The wheel, beside the source that it was built from."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    source = tmp_path / "source"
    shutil.copytree(
        REPOSITORY,
        source,
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "project"),
    )
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", source]
    subprocess.run(build, cwd=tmp_path, check=True)
    return next(tmp_path.glob("*.whl"))


def test_stored_clips_work_in_a_bare_environment_with_the_trainers_numpy(built, bench, tmp_path):
    [packages] = re.findall(
        r"(?m)^pip install (pydantic.*)", (REPOSITORY / "docs" / "api.md").read_text("utf-8")
    )
    for arguments in (["--no-deps", built], [*packages.split(), "numpy==2.1.0"]):
        install = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-compile",
            "--target",
            tmp_path / "site",
        ]
        subprocess.run([*install, "--upgrade", *arguments], check=True)
    bench.run("export.reference_share=1", "export.where=tokens > 0", "captions.max_clip_s=6")
    prepared = [row | {"audio_codes": [[number] * 12]} for number, row in enumerate(bench.rows())]
    for rank in (0, 1):
        (tmp_path / f"train.{rank}.jsonl").write_text(
            "".join(json.dumps(row) + "\n" for row in prepared[rank::2])
        )
    line = [
        sys.executable,
        "-I",
        "-S",
        "-c",
        READ_CLIPS,
        tmp_path / "site",
        bench.project,
        tmp_path / "train.*.jsonl",
    ]
    rows = json.loads(subprocess.check_output(line, cwd=tmp_path))
    codes = {str(bench.export / row["audio"]): row["audio_codes"] for row in prepared}
    assert len(rows) == len(codes) and all(row["audio_codes"] == codes[row["audio"]] for row in rows)
    assert all(row["ref_audio_codes"] == codes[row["ref_audio"]] for row in rows)
    with pytest.raises(MosscapError, match="has no audio_codes for"):
        StoredClips(bench.project, prepared=tmp_path / "train.0.jsonl")


def test_the_wheel_has_every_file_and_runs_from_another_folder(built, bench, tmp_path):
    source = built.with_name("source")
    with zipfile.ZipFile(built) as wheel:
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
