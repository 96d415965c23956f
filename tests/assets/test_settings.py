import pytest

from mosscap_assets.settings import load_settings, settings_file
from mosscap_resources.errors import MosscapError

FILE = settings_file()


def test_the_written_file_gives_the_defaults_and_comments_every_key(tmp_path):
    FILE.save(tmp_path, {})
    assert load_settings(tmp_path) == FILE.model()
    lines = (tmp_path / "mosscap.toml").read_text().splitlines()
    assert all(lines[at - 1].startswith("#") for at, line in enumerate(lines) if line[:1].isalpha())


def test_a_file_saved_by_a_windows_editor_is_read_and_keeps_its_comments(tmp_path):
    (tmp_path / "mosscap.toml").write_bytes(b'\xef\xbb\xbf[Gate]\r\n# mine\r\nMODE = "hard"\r\n\r\n')
    FILE.save(
        tmp_path,
        FILE.parse(["captions.top_k=2", "captions.scene=1984", "captions.personas={a='A man'}"]),
    )
    FILE.save(tmp_path, FILE.parse(["gate.mode=soft"]))
    settings = load_settings(tmp_path)
    assert (settings.gate.mode, settings.captions.top_k, settings.captions.scene) == ("soft", 2, "1984")
    assert settings.captions.personas == {"a": "A man"}
    assert "# mine" in (tmp_path / "mosscap.toml").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b'[gate]\nmode = "mild"', ["gate.mode", "'mild'", "'median'", "'off'"]),
        (b"[gate]\nmood = 1", ["gate.mood", "mode, min_z"]),
        (b"[gates]", ["gates", "gate, labels, quality"]),
        (b"[captions]\ntop_k = 9", ["captions.top_k", "5"]),
        (b"[gate]\nmin_z = 1,5", ["line 2"]),
        (b"[gate]\n[GATE]", ["gate is given twice"]),
        (b"gate = 3", ["gate"]),
        (b'[automation]\ncron = "nightly"', ["automation.cron", "five fields"]),
        (b'[inputs]\nlanguage = "Klingonese"', ["inputs.language"]),
        ("[gate]".encode("utf-16"), ["UTF-8"]),
    ],
)
def test_a_wrong_file_names_the_file_the_key_and_what_is_accepted(tmp_path, text, said):
    (tmp_path / "mosscap.toml").write_bytes(text)
    with pytest.raises(MosscapError) as error:
        load_settings(tmp_path)
    assert all(part in str(error.value) for part in ["mosscap.toml", *said])


@pytest.mark.parametrize("override", ["gate.mode", "mode=soft", "gate.mode=mild", "gate.min_z=nan", "x.y=1"])
def test_a_wrong_override_is_blamed_on_the_option(override):
    with pytest.raises(MosscapError, match=r"^--set "):
        load_settings(None, [override])


def test_typed_paths_start_at_the_shell_and_stored_ones_at_the_project(tmp_path, monkeypatch):
    project = tmp_path / "project"
    monkeypatch.chdir(tmp_path)
    FILE.save(
        project,
        FILE.parse(
            ["probe.heads=project/heads.safetensors", "baseline.source=b.json", 'inputs.paths=["clips"]']
        ),
    )
    moved = project.rename(tmp_path / "moved")
    settings = load_settings(moved)
    assert settings.probe.heads == str(moved / "heads.safetensors")
    assert settings.baseline.file == str(tmp_path / "b.json")
    assert settings.inputs.paths == [str(tmp_path / "clips")]
