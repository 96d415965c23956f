"""The export's JSONL, which Polars spells out and Python's own parser must read back."""

import json
from contextlib import ExitStack

import polars as pl

from mosscap_assets.training_prompts.export.formats import jsonl_files, write_jsonl
from mosscap_assets.training_prompts.export.layout import CLIP_FIELDS, FIELDS

ODD = 'a "quote", a \\ and {"v":1}\n\t\x00\x7f\u2028 größer 大 😀 }'


def test_any_text_comes_back_and_nulls_are_left_out(tmp_path):
    row = dict.fromkeys((*FIELDS, *CLIP_FIELDS), ODD) | {"tokens": 7, "start_s": 0.001, "end_s": 360000.0}
    rows = [
        row | {"split": "train", "language_code": "en", "clip": json.dumps({"text": ODD})},
        row | {"split": "train", "language_code": "de", "clip": None, "tokens": None},
    ]
    with ExitStack() as staged:
        write_jsonl(
            staged, tmp_path, jsonl_files(pl.DataFrame(rows), True), pl.DataFrame(rows).iter_slices(1)
        )

    read = {path.name: list(map(json.loads, path.read_bytes().splitlines())) for path in tmp_path.iterdir()}
    english, german = ({field: each[field] for field in FIELDS if each[field] is not None} for each in rows)
    clip = {field: rows[0][field] for field in CLIP_FIELDS} | {"clip": {"text": ODD}}
    assert read == {
        "train.jsonl": [english, german],
        "train.en.jsonl": [english],
        "train.de.jsonl": [german],
        "clips.jsonl": [clip],
    }
