"""The export's rows as JSONL, and as Parquet for Hugging Face datasets."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from mosscap_resources.files import replacing

TRAINER_FIELDS = ("id", "audio", "instruction", "text", "tokens", "language", "ref_audio")
ORIGIN_FIELDS = ("speaker", "source", "start_s", "end_s", "duration_s", "recording_id")
"""The trainer keeps and ignores these."""
FIELDS = (*TRAINER_FIELDS, *ORIGIN_FIELDS)
CLIP_FIELDS = ("clip_id", "audio", "split", *ORIGIN_FIELDS, "voice", "take")
CLIPS_FILE = "clips.jsonl"
LISTINGS = {"train": "metadata.parquet", "validation": "clips/metadata.parquet"}
"""`datasets` finds audio files through a table of this name, which must lie in a folder above them."""
ROWS_A_FILE = 1000
ROWS_A_GROUP = 100
LISTED_AT_ONCE = 10_000

Row = Mapping[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False).encode
_AUDIO_FIELDS = ("audio", "ref_audio")
_TYPES = dict.fromkeys(FIELDS, "string") | {"tokens": "int64"}
_TYPES |= dict.fromkeys(("start_s", "end_s", "duration_s"), "float64")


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
            line = _encode({field: row[field] for field in FIELDS if row[field] is not None}) + "\n"
            for name in file_names(row["split"], row["language_code"], per_language):
                files[name].write(line)
            if row["clip"]:
                head = _encode({field: row[field] for field in CLIP_FIELDS})
                files[CLIPS_FILE].write(f'{head[:-1]}, "clip": {row["clip"]}}}\n')


def write_listing(staged: ExitStack, folder: Path, name: str, rows: Iterator[Row]) -> None:
    """The rows without their audio, which `datasets` reads from the clips."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({field: pa.type_for_alias(kind) for field, kind in _TYPES.items()})
    renamed = {"audio": "file_name", "ref_audio": "ref_audio_file_name"}
    listed = pa.schema(field.with_name(renamed.get(field.name, field.name)) for field in schema)
    above = name.removesuffix(Path(name).name)
    with (
        staged.enter_context(replacing(folder / name)).open("wb") as file,
        pq.ParquetWriter(file, listed) as out,
    ):
        while some := [
            {**row, **{field: row[field] and row[field].removeprefix(above) for field in _AUDIO_FIELDS}}
            for row in islice(rows, LISTED_AT_ONCE)
        ]:
            out.write_table(pa.Table.from_pylist(some, schema).rename_columns(listed.names))


def shard_names(split: str, rows: int) -> list[str]:
    count = -(-rows // ROWS_A_FILE)
    return [f"parquet/{split}-{number:05d}-of-{count:05d}.parquet" for number in range(count)]


def write_shards(staged: ExitStack, folder: Path, names: list[str], rows: Iterator[Row]) -> None:
    """The rows with their audio inside."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def embedded(name: str | None) -> dict[str, Any] | None:
        return {"bytes": (folder / name).read_bytes(), "path": Path(name).name} if name else None

    audio = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    columns = {field: pa.type_for_alias(kind) for field, kind in _TYPES.items()}
    features = {field: {"_type": "Value", "dtype": kind} for field, kind in _TYPES.items()}
    info = {"info": {"features": features | {field: {"_type": "Audio"} for field in _AUDIO_FIELDS}}}
    schema = pa.schema(
        columns | dict.fromkeys(_AUDIO_FIELDS, audio), metadata={"huggingface": json.dumps(info)}
    )
    for name in names:
        shard = [
            {**row, **{field: embedded(row[field]) for field in _AUDIO_FIELDS}}
            for row in islice(rows, ROWS_A_FILE)
        ]
        with staged.enter_context(replacing(folder / name)).open("wb") as file:
            pq.write_table(pa.Table.from_pylist(shard, schema), file, row_group_size=ROWS_A_GROUP)
