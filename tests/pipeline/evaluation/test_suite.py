"""The prompts, and getting their takes. No model runs here but the toys."""

import json
import re
import socket
import struct
import subprocess
import threading
from dataclasses import dataclass
from itertools import chain, repeat

import dagster as dg
import pytest
from typer.testing import CliRunner

from mosscap_assets.cli.main import app
from mosscap_assets.evaluation import takes
from mosscap_assets.evaluation.prompts import read_prompts
from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_resources.errors import MosscapError
from tests.pipeline.dagster_user import DagsterUser, until
from tests.pipeline.evaluation.voice import Voice, serving
from tests.pipeline.workbench import MOSSCAP, REPOSITORY, write_speech

SPEECH = (REPOSITORY / "samples" / "synthetic_workshop.ogg").read_bytes()


def evaluate(bench, command, *arguments):
    line = ["evaluate", command, "-p", str(bench.project), *map(str, arguments)]
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def suite(bench, *arguments):
    evaluate(bench, "prompts", *arguments)
    return read_prompts(bench.project / "evaluations" / "prompts.jsonl")


def own_prompts(bench, *texts):
    rows = [{"id": f"p{n}", "text": text, "language": "English"} for n, text in enumerate(texts)]
    (path := bench.root / "own.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def outcomes(bench):
    return dict(bench.sql("SELECT text, outcome FROM evaluation_takes"))


def test_a_prompts_fields_may_be_in_any_case_and_its_id_a_number(tmp_path):
    (path := tmp_path / "own.jsonl").write_text(
        '{"ID": 7, "Instruction": "A man.", "Text": "Hello.", "language": "en", "speaker": "Bo"}'
    )
    [prompt] = read_prompts(path)
    assert (prompt.id, prompt.instruction, prompt.text) == ("7", "A man.", "Hello.")


def test_a_seed_gives_the_same_bytes_in_any_process(bench):
    paths = [bench.root / f"{name}.jsonl" for name in "abc"]
    evaluate(bench, "prompts", "--out", paths[0])
    subprocess.run([*MOSSCAP, "evaluate", "prompts", "-p", bench.project, "--out", paths[1]], check=True)
    evaluate(bench, "prompts", "--out", paths[2], "--seed", 1)
    assert paths[0].read_bytes() == paths[1].read_bytes() != paths[2].read_bytes()


@pytest.mark.parametrize("notation", ["inline", "script"])
def test_it_is_made_of_minimal_pairs_of_what_the_export_teaches(bench, notation):
    write_speech(bench.audio / "de" / "a.wav")
    bench.run(f"export.notation={notation}", "augment.enabled=false")
    prompts = {prompt.id: prompt for prompt in suite(bench)}
    tests = [(prompt, prompt.test) for prompt in prompts.values() if prompt.test]
    taught = {
        concept
        for row in bench.rows()
        for concept in row["concepts"]
        if re.match("pace|pitch|Anger", concept)
    }
    tested = {test.concept for _, test in tests}
    assert taught and taught | {"pause", "length", "gender", "voice.pitch+", "burst.laugh"} <= tested
    assert {test.level for _, test in tests} == {None, 1, 2, 3, 4} and len(prompts) < 600
    assert {prompt.language for prompt in prompts.values()} == {"English", "German"}
    for prompt, test in tests:
        control, (one, other) = prompts[test.control], map(prompts.get, test.chance)
        assert prompt.words == control.words and one.model_copy(update={"id": other.id}) == other
        assert prompt.model_dump(include={"instruction", "text", "tokens"}) != control.model_dump(
            include={"instruction", "text", "tokens"}
        )
        assert (
            notation == "script" or prompt.text == control.text or prompt.instruction == control.instruction
        )
        assert not list(row_problems(prompt.model_dump(exclude_none=True) | {"audio": "a.flac"})), prompt
    assert not any(prompt.words in str(bench.rows()) for prompt in prompts.values())


def test_concepts_are_named_in_any_case_and_a_wrong_one_is_refused(bench):
    tested = {
        each.test.concept for each in suite(bench, "--concepts", "Pace, anger,pitch-,pauses") if each.test
    }
    assert {"pace+", "pace-", "Anger", "pitch-"} <= tested and "pitch+" not in tested
    with pytest.raises(MosscapError, match="Did you mean Anger"):
        suite(bench, "--concepts", "Angr")
    with pytest.raises(MosscapError, match="is not a suite"):
        suite(bench, "--out", bench.export / "train.jsonl")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"id": "../up", "text": "Hi.", "language": "English"}', "line 2: id"),
        ('{"id": "P0", "text": "Hi.", "language": "English"}', "given twice"),
        ('{"id": "b", "text": "Hi.", "language": "Elvish"}', "line 2"),
        ("id,text", "line 2: Invalid JSON"),
    ],
)
def test_a_bad_prompt_is_named(bench, row, message):
    path = own_prompts(bench, "Hello.")
    path.write_text(path.read_text() + row)
    with pytest.raises(MosscapError, match=message):
        evaluate(bench, "run", "--name=a", "--prompts", path, "--audio", bench.root)


@dataclass
class Unreliable(Voice):
    def answer(self, request):
        tries = sum(each == request for _, each in self.requests)
        header = b"RIFF\xff\xff\xff\xffWAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, 48000, 96000, 2, 16)
        stream = header + b"data\xff\xff\xff\xff"
        return {
            "Busy.": (200, [SPEECH]) if tries > 2 else (503, [b"busy"]),
            "Refused.": (400, [b"too long"]),
            "Moved.": (307, []),
            "Not audio.": (200, [b'{"error": "oh"}']),
            "Silent.": (200, [stream, bytes(96000)]),
            "Endless.": (200, chain([stream], repeat(bytes(96000)))),
        }.get(request["input"], (200, [SPEECH]))


def test_each_failure_of_a_server_is_an_outcome(bench, monkeypatch):
    monkeypatch.setattr(takes, "RETRY_WAITS_S", (0, 0, 0))
    monkeypatch.setenv("HTTP_PROXY", "unusable://proxy")
    expected = {"Refused.": "refused", "Moved.": "refused", "Not audio.": "refused", "Silent.": "silent"}
    expected |= {"Endless.": "runaway", "Busy.": "runaway"}
    with serving(voice := Unreliable()) as address:
        path = own_prompts(bench, *expected)
        said = evaluate(
            bench, "run", "--name=a", "--prompts", path, "--server", address, "--request=top_k=25"
        )
        assert outcomes(bench) == expected and "status 400: too long" in said
        assert {(where, request["top_k"]) for where, request in voice.requests} == {("/v1/audio/speech", 25)}
        assert len(voice.requests) == len(expected) + 2
        with pytest.raises(MosscapError, match="takes of other prompts"):
            evaluate(bench, "run", "--name=a", "--prompts", own_prompts(bench, "Other."), "--server", address)


def test_a_server_that_is_not_there_is_named(bench, monkeypatch):
    monkeypatch.setattr(takes, "RETRY_WAITS_S", ())
    with socket.socket() as unused, pytest.raises(MosscapError, match="No server answers at 127"):
        unused.bind(("127.0.0.1", 0))
        evaluate(bench, "run", "--name=a", "--server", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")


def test_a_killed_evaluation_goes_on_where_it_stopped(bench):
    class Stalling(Unreliable):
        def answer(self, request):
            if len(self.requests) == 4:
                killed.wait()
            return super().answer(request)

    killed, path = threading.Event(), own_prompts(bench, *(f"Line {letter}." for letter in "abcdef"))
    with serving(voice := Stalling()) as address:
        arguments = ["--name=a", "--prompts", path, "--server", address, "--parallel=1"]
        with subprocess.Popen([*MOSSCAP, "evaluate", "run", "-p", bench.project, *arguments]) as process:
            until(lambda: len(voice.requests) == 4)
            process.kill()
        killed.set()
        evaluate(bench, "run", *arguments)
    assert [request["input"][5] for _, request in voice.requests] == list("abcddef")
    assert len(outcomes(bench)) == 6 and "refused" not in outcomes(bench).values()


@pytest.mark.history
def test_missing_takes_count_against_a_concept_and_dagster_shows_the_result(bench):
    first = suite(bench, "--concepts=pace,Awe")[0]
    write_speech(bench.root / "takes" / f"{first.id}.FLAC")
    (bench.root / "takes" / f"{first.id}.txt").write_text("A note that is no transcript.")
    evaluate(bench, "run", "--name=base", "--audio", bench.root / "takes")
    assert bench.sql("SELECT pairs, obeyed FROM obedience WHERE concept = 'pace+'") == [(10, 0)]
    assert bench.column("SELECT heard FROM evaluation_takes WHERE outcome <> 'missing'")[0].startswith("Good")
    assert "Nothing to do" in bench.mosscap("run", bench.audio)
    with open_instance(Project.open(bench.project)) as instance:
        [record] = instance.fetch_observations(dg.AssetKey("evaluations"), 5).records
        assert instance.get_run_by_id(record.run_id) and "obedience" in record.asset_observation.metadata
        node = (
            DagsterUser(bench, instance).definitions().resolve_asset_graph().get(dg.AssetKey("evaluations"))
        )
    assert node.parent_keys == {dg.AssetKey("export")} and not node.is_materializable
