import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from mosscap_assets.cli.main import app
from mosscap_assets.training_prompts.contract import check_file

GOOD = {
    "audio": "a.flac",
    "text": "(sad) Hello.",
    "instruction": "A man.",
    "tokens": 25,
    "language": "English",
}


def script(*lines):
    return {"instruction": "\n".join(["GENERAL: A man.", "SCRIPT:", *lines]), "text": "Hello."}


@pytest.fixture
def rows_file(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(2 * 22_050 + 1763), 22_050)
    soundfile.write(tmp_path / "b.flac", np.zeros(2 * 16_000), 16_000)
    (tmp_path / "text.flac").write_text("no audio")

    def write(*rows):
        lines = (row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows)
        (tmp_path / "train.jsonl").write_bytes(b"".join(line + b"\n" for line in lines))
        return tmp_path / "train.jsonl"

    return write


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"instruction": None, "tokens": None, "language": "Persian (Farsi)", "other": ""},
        {"audio": None, "audio_codes": [[0] * 12] * 25},
        {"text": "${token:25} Hello.", "ref_audio": "b.flac", "reference": [None, "b.flac"]},
        script(
            "(sad) [1.2 seconds duration] Hel (sigh, 0.3 seconds) lo.",
            "[0.58 seconds pause]",
            "(sigh, 0.30 seconds)",
        ),
        {"instruction": "GENERAL: Patton, a persona"},
        {"text": "${token:10} Hello.\n${token:15} Bye."},
    ],
)
def test_good_rows_pass(rows_file, change):
    assert check_file(rows_file(GOOD | change)).problems == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"audio": None}, "audio is missing"),
        ({"audio": "gone.flac"}, "gone.flac cannot be read"),
        ({"audio": "text.flac"}, "not a whole audio file"),
        ({"ref_audio": "gone.flac"}, "ref_audio"),
        ({"ref_audio": "./x/../a.flac"}, "own audio"),
        ({"ref_audio": ["b.flac"]}, "one path"),
        ({"ref_audio": ""}, "one path"),
        ({"reference_audio": ["b.flac", "text.flac"]}, "not a whole audio file"),
        (script("[2.04 seconds duration] Hello."), "adds up to 2.04 s, but the audio lasts 2.08 s"),
        (script("[2.08 seconds duration] Hello. Hello."), "the script's words"),
        (script("(sad) Hello."), "not words after their duration"),
        (script("[2.08 seconds duration] Hello.", "(sigh)"), "timed burst"),
        (script("[2.08 seconds duration] (sad) Hello."), "may follow the duration"),
        (script("[2.08 seconds duration] Hello.", "[0.00 seconds pause]"), "takes no time"),
        ({"instruction": "GENERAL: A man.\n[2.08 seconds duration] Hello."}, "a SCRIPT: line"),
        ({"text": None}, "text is missing"),
        ({"text": 5}, "text must be text"),
        ({"text": "(sad Hello."}, "grammar"),
        ({"text": "Hello <|audio|>"}, "'<|audio|>'"),
        ({"text": "Hello \ud83d"}, "half of a Unicode character"),
        ({"text": "${token:30} Hello."}, "the audio has 25 frames"),
        ({"text": "${token:20} Hello. ${token:20} Bye."}, "add up to 40"),
        ({"instruction": ""}, "instruction is empty"),
        ({"instruction": "A man. "}, "white space"),
        ({"instruction": "A {tokens} man."}, "{tokens}"),
        ({"instruction": "</user_inst>"}, "forbidden"),
        ({"quality": 3.2}, "quality must be text"),
        ({"tokens": 25.0}, "positive integer"),
        ({"tokens": True}, "positive integer"),
        ({"tokens": 26}, "tokens is 26, but the audio has 25 frames"),
        ({"language": "en"}, "'English', not 'en'"),
    ],
)
def test_a_bad_row_is_reported_by_line_and_cause(rows_file, change, cause):
    (problem,) = check_file(rows_file(GOOD, GOOD | change, GOOD)).problems
    assert problem.line == 2
    assert cause in problem.cause


def test_broken_lines_do_not_hide_the_rest(rows_file):
    report = check_file(rows_file(b"{", b"[]", b'{"text": "\xe9"}', GOOD, GOOD | {"tokens": 3}))
    assert [problem.line for problem in report.problems] == [1, 2, 3, 5]
    assert "no rows" in check_file(rows_file()).problems[0].cause


def test_the_command_fails_only_on_bad_rows(rows_file):
    good = CliRunner().invoke(app, ["check", str(rows_file(GOOD, GOOD))])
    assert (good.exit_code, "all 2 rows are good" in good.output) == (0, True)
    bad = CliRunner().invoke(app, ["check", str(rows_file(GOOD, GOOD | {"text": ""}))])
    assert (bad.exit_code, "line 2: text is empty" in bad.output) == (1, True)


def test_a_reference_of_another_speaker_or_from_the_other_split_is_bad(rows_file):
    cloning, other = GOOD | {"ref_audio": "b.flac", "speaker": "Ada"}, GOOD | {"audio": "b.flac"}
    assert check_file(rows_file(cloning, other | {"speaker": "Ada"})).problems == []
    (problem,) = check_file(rows_file(cloning, other | {"speaker": "Bo"})).problems
    assert "spoken by 'Bo'" in problem.cause
    train = rows_file(other)
    train.rename(train.with_name("validation.jsonl"))
    (problem,) = check_file(rows_file(cloning)).problems
    assert "validation.jsonl, the other split" in problem.cause


def test_a_language_that_the_model_lacks_is_noted_but_not_bad(rows_file):
    rows = [GOOD | {"language": name} for name in ("Ukrainian", "Ukrainian", "Persian (Farsi)", "Cantonese")]
    result = CliRunner().invoke(app, ["check", str(rows_file(*rows))])
    assert result.exit_code == 0 and "31 languages: Ukrainian (2 rows). " in result.output
