import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from typer.testing import CliRunner

from mosscap_assets.captioning.baselines.baseline import write_baseline
from mosscap_assets.cli.main import app
from mosscap_resources.errors import MosscapError
from tests.assets.captioning.scored_sentences import BASELINE, LEXICON

COMMAND = """
import sys
from mosscap_assets.cli.main import app
app(sys.argv[1:], standalone_mode=False)
assert not {"torch", "dagster"} & set(sys.modules)
"""


def captioned(*arguments):
    result = CliRunner().invoke(app, ["caption", *map(str, arguments)], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def caption(tmp_path):
    write_baseline(tmp_path / "baseline.json", BASELINE)

    def run(*rows, options=("--baseline", tmp_path / "baseline.json")):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / "scores.jsonl").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
        return captioned(tmp_path / "scores.jsonl", *options)

    return run


def test_no_dimension_dominates_the_real_vectors(shared_data):
    folder = shared_data / "scores"
    rows = captioned(folder / "clip_scores.jsonl", "--baseline", folder / "published_baseline.json")
    captions = [row["phrases"] for row in rows if row["caption"]]
    scores = Counter(LEXICON.phrases[phrase].rstrip("+-") for phrases in captions for phrase in phrases)
    assert len(rows) == 103
    assert len(captions) > 90
    assert max(scores.values()) / len(captions) <= 0.4


def test_the_command_prints_the_same_bytes_for_any_hash_seed_and_line_order(shared_data, tmp_path):
    scores = shared_data / "scores" / "clip_scores.jsonl"
    (tmp_path / "reversed.jsonl").write_bytes(b"\n".join(scores.read_bytes().splitlines()[::-1]))
    forwards, backwards = (
        subprocess.check_output(
            [
                sys.executable,
                "-c",
                COMMAND,
                "caption",
                path,
                "--baseline",
                scores.with_name("published_baseline.json"),
            ],
            env=os.environ | {"PYTHONHASHSEED": seed},
        ).splitlines()
        for seed, path in (("1", scores), ("2", tmp_path / "reversed.jsonl"))
    )
    assert len(forwards) == 103
    assert forwards == backwards[::-1]


def test_scores_may_be_nested_flat_or_named_as_laions_files_are(caption):
    nested, flat, plain = caption(
        {
            "id": "a",
            "voicenet": {"TEMP": 5},
            "emotions": {"Hope/Optimism": 2, "Fear": None},
            "genuineness": 2,
        },
        "",
        {"id": "a", "temp": "5.0", "Hope_Enthusiasm_Optimism": 2, "genuineness": 2, "language": "Klingon"},
        {"TEMP": 2.9},
    )
    assert nested == flat
    assert [LEXICON.phrases[phrase] for phrase in nested["phrases"]] == ["TEMP+", "Hope/Optimism"]
    assert nested["emotions"] == [{"emotion": "Hope/Optimism", "z": 5.41, "decision": "full"}]
    assert (plain["id"], plain["caption"]) == (4, "")


def test_a_baseline_per_language_comes_from_the_files_own_rows(caption):
    rows = [{"language": "de", "TEMP": 1.0}, {"language": "English", "TEMP": 4.0}] * 20
    results = caption(*rows, {"language": "de-DE", "TEMP": 4.0}, options=["--set=baseline.source=language"])
    assert [bool(result["caption"]) for result in results] == [False] * 40 + [True]


def test_a_saved_baseline_gives_the_same_captions_and_overwrites_nothing(caption, tmp_path):
    rows, saved = [{"TEMP": (number / 12) ** 2} for number in range(30)], tmp_path / "saved.json"
    computed = caption(*rows, options=["--set=baseline.source=corpus", "--save-baseline", saved])
    assert any(result["caption"] for result in computed)
    assert caption(*rows, options=["--baseline", saved]) == computed
    with pytest.raises(MosscapError, match="already exists"):
        caption(*rows, options=["--baseline", saved, "--save-baseline", saved])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"id": ', "not JSON"),
        ([1], "not a JSON object"),
        ({"id": "b"}, "no scores"),
        ({"voicenet": [1, 2]}, "voicenet must be an object"),
        ({"voicenet": {"TEMPO": 2}}, "'TEMPO' is not the name of a score"),
        ({"voicenet": {"TEMP": "2,5"}}, "TEMP is '2,5', not a number"),
        ({"voicenet": {"TEMP": 250}}, "TEMP is 250, not a number on its scale"),
    ],
)
def test_a_bad_line_is_named(caption, row, cause):
    with pytest.raises(MosscapError, match=f"scores.jsonl, line 2: {cause}"):
        caption({"TEMP": 3}, row)
