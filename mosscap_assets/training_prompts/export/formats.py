"""The export's rows as JSONL, and as Parquet shards with the audio inside for Hugging Face datasets."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from mosscap_resources.files import replacing

TRAINER_FIELDS = ("id", "audio", "instruction", "text", "tokens", "language")
CLIPS_FILE = "clips.jsonl"
ROWS_A_FILE = 1000
ROWS_A_GROUP = 100

Row = Mapping[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False).encode


def without_nulls(row: Row) -> dict[str, Any]:
    return {field: row[field] for field in TRAINER_FIELDS if row[field] is not None}


def file_names(split: str, language: str, per_language: bool) -> list[str]:
    return [f"{split}.jsonl", f"{split}.{language}.jsonl"][: 1 + per_language]


def write_jsonl(
    staged: ExitStack, folder: Path, names: Iterable[str], rows: Iterable[Row], per_language: bool
) -> None:
    """Write the named files under scratch names. They take their places when `staged` closes."""
    partials = {name: staged.enter_context(replacing(folder / name)) for name in names}
    with ExitStack() as opened:
        files = {
            name: opened.enter_context(partial.open("w", encoding="utf-8", newline="\n"))
            for name, partial in partials.items()
        }
        for row in rows:
            line = _encode(without_nulls(row)) + "\n"
            for name in file_names(row["split"], row["language_code"], per_language):
                files[name].write(line)
            if row["clip"]:
                head = _encode({field: row[field] for field in ("clip_id", "audio", "split")})
                files[CLIPS_FILE].write(f'{head[:-1]}, "clip": {row["clip"]}}}\n')


def shard_names(split: str, rows: int) -> list[str]:
    count = -(-rows // ROWS_A_FILE)
    return [f"parquet/{split}-{number:05d}-of-{count:05d}.parquet" for number in range(count)]


def write_shards(staged: ExitStack, folder: Path, names: list[str], rows: Iterator[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {"audio": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "tokens": pa.int64()}
    columns = {field: types.get(field, pa.string()) for field in TRAINER_FIELDS}
    features = {field: {"_type": "Value", "dtype": str(kind)} for field, kind in columns.items()}
    info = {"info": {"features": {**features, "audio": {"_type": "Audio"}}}}
    schema = pa.schema(columns, metadata={"huggingface": json.dumps(info)})
    for name in names:
        shard = [
            {**row, "audio": {"bytes": (folder / row["audio"]).read_bytes(), "path": Path(row["audio"]).name}}
            for row in islice(rows, ROWS_A_FILE)
        ]
        scratch = staged.enter_context(replacing(folder / name))
        pq.write_table(pa.Table.from_pylist(shard, schema), scratch, row_group_size=ROWS_A_GROUP)
