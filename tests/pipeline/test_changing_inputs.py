"""Adding, replacing and removing inputs, and the slips that must not pass for a removal."""

import shutil
from pathlib import Path

import pytest

from mosscap_assets.cli.inputs import changed_inputs
from mosscap_assets.project import Project
from mosscap_assets.settings import InputSettings
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from tests.pipeline.workbench import Workbench, write_speech


@pytest.mark.parametrize(
    ("before", "named", "language", "removed", "replace", "after"),
    [
        ({}, "/a", "German", "", False, {"/a": "de"}),
        ({"/a": ""}, "/b /a/../a", None, "", False, {"/a": "", "/b": ""}),
        ({"/a": "en"}, "/b", None, "", False, {"/a": "en", "/b": ""}),
        ({"/a": ""}, "/b", "de", "", False, {"/a": "", "/b": "de"}),
        ({"/a": "en", "/b": "de"}, "/b", None, "", False, {"/a": "en", "/b": "de"}),
        ({"/a": "en", "/b": "de"}, "", "fr", "", False, {"/a": "fr", "/b": "fr"}),
        ({"/a": "en", "/b": "de"}, "", None, "/a", False, {"/b": "de"}),
        ({"/a": "en"}, "/b", None, "", True, {"/b": ""}),
    ],
)
def test_each_input_keeps_the_language_that_it_was_given(before, named, language, removed, replace, after):
    common = next(iter(before.values()), "")
    own = {path: code for path, code in before.items() if code != common}
    old = InputSettings(paths=list(before), language=common, languages=own)
    named, removed = (list(map(Path, text.split())) for text in (named, removed))
    new = old.model_copy(update=changed_inputs(old, named, language, removed, replace=replace))
    assert {path: new.languages.get(path, new.language) for path in new.paths} == after


def test_new_inputs_are_added_until_they_are_removed(bench):
    english = bench.rows()
    more = write_speech(bench.root / "more" / "a.wav").parent
    assert "de   1 recording" in bench.mosscap("plan", more, "--language=de")
    bench.mosscap("run", more, "--language=de")
    assert bench.rows("train.en.jsonl") == english and bench.rows("train.de.jsonl")
    with pytest.raises(MosscapError, match="mroe: the inputs are"):
        bench.mosscap("run", "--remove", bench.root / "mroe")
    shutil.rmtree(more)
    bench.mosscap("run", "--remove", more)
    assert bench.rows() == english


def test_an_emptied_subfolder_stops_the_run_until_it_is_confirmed(bench):
    drive = bench.audio / "en" / "drive"
    write_speech(drive / "book" / "a.wav")
    bench.run()
    before = bench.exported_bytes()
    (drive / "book").rename(drive / "renamed")
    assert "1 moved" in bench.mosscap("plan")
    shutil.rmtree(drive / "renamed")
    for command in ("plan", "run"):
        with pytest.raises(MosscapError, match=r"in .*drive has vanished \(1 in all\).*--forget-missing"):
            bench.mosscap(command)
    assert "deletes" not in bench.mosscap("clean") and bench.exported_bytes() == before

    bench.mosscap("run", "--forget-missing")
    parts = sorted((bench.project / "store" / "parts").rglob("*"))
    asked = bench.mosscap("clean", typed="\n", exit_code=1)
    assert "Transcribing: 0.00 h (0.1 min) of audio, in 1 recording" in asked
    assert sorted((bench.project / "store" / "parts").rglob("*")) == parts
    assert "Freed" in bench.mosscap("clean", typed="y\n") and "deletes" not in bench.mosscap("clean")
    assert "Nothing to do" in bench.mosscap("plan")


@pytest.mark.parametrize("new", ["de", "fr"])
def test_a_refused_choice_of_language_saves_nothing(bench, new):
    settings = (bench.project / "mosscap.toml").read_text()
    (bench.root / new).mkdir()
    (bench.root / new / "a.wav").write_text("French, but no audio")
    with pytest.raises(MosscapError, match="--only fr"):
        bench.mosscap("run", bench.root / new, "--set=captions.top_k=1", "--only=fr")
    assert (bench.project / "mosscap.toml").read_text() == settings
    assert "Nothing to do" in bench.mosscap("plan")


def test_a_typed_path_starts_at_the_shells_folder(bench, monkeypatch):
    write_speech(bench.root / "en" / "a.wav")
    monkeypatch.chdir(bench.root)
    assert "1 added" in bench.mosscap("plan", '--set=inputs.paths=["en", "project/audio"]')


@pytest.mark.parametrize("name", ["export", "store"])
def test_a_users_folder_of_the_same_name_is_not_written_into(tmp_path, name):
    theirs = write_speech(tmp_path / "project" / name / "a.wav")
    with pytest.raises(MosscapError, match=rf"{name} holds your files \(a\.wav\)"):
        Workbench(tmp_path, real_models=True).mosscap("run", tmp_path / "project")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [theirs]


def test_a_plan_needs_no_project_yet(tmp_path):
    bench = Workbench(tmp_path, real_models=True)
    assert "new recordings" in bench.mosscap("plan", write_speech(tmp_path / "a.wav"), "--language=en")
    assert not (bench.project / "mosscap.toml").exists()
    assert GRAPH.inputs.published(Project.open(bench.project).store) is None
