"""The export's rows as JSONL, and as Parquet for Hugging Face datasets."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from mosscap_assets.training_prompts.export.layout import (
    CLIP_FIELDS,
    CLIPS_FILE,
    FIELDS,
    ORIGIN_FIELDS,
    TRAINER_FIELDS,
)
from mosscap_resources.system.files import atomic_write

ROWS_A_FILE = 1000
ROWS_A_GROUP = 100

Batches = Iterable[pl.DataFrame]

_AUDIO_FIELDS = ("audio", "ref_audio")
_TYPES = dict.fromkeys((*TRAINER_FIELDS, *ORIGIN_FIELDS), "string") | {"tokens": "int64"}
_TYPES |= dict.fromkeys(("start_s", "end_s", "duration_s"), "float64")


def jsonl_files(clips: pl.DataFrame, per_language: bool) -> dict[str, pl.Expr]:
    """Each file's name, and how it takes its lines from those that `write_jsonl` spells out."""
    files = {CLIPS_FILE: pl.col("clip_line").drop_nulls()}
    for split, language in clips.select("split", "language_code").unique().iter_rows():
        files[f"{split}.jsonl"] = pl.col("line").filter(split=split)
        if per_language:
            files[f"{split}.{language}.jsonl"] = pl.col("line").filter(split=split, language_code=language)
    return files


def _member(field: str) -> pl.Expr:
    """Null for a null, which leaves it out."""
    value = pl.struct(v=field).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return pl.when(pl.col(field).is_not_null()).then(f'"{field}": ' + value)


def _json_line(members: Iterable[pl.Expr]) -> pl.Expr:
    return "{" + pl.concat_str(members, separator=", ", ignore_nulls=True) + "}\n"


def write_jsonl(staged: ExitStack, folder: Path, files: Mapping[str, pl.Expr], batches: Batches) -> None:
    """Write them under scratch names. They take their places when `staged` closes."""
    partials = {name: staged.enter_context(atomic_write(folder / name)) for name in sorted(files)}
    clip = pl.format('"clip": {}', "clip")
    line = _json_line(map(_member, FIELDS))
    clip_line = pl.when(clip.is_not_null()).then(_json_line([*map(_member, CLIP_FIELDS), clip]))
    texts = {name: lines.str.join().cast(pl.Binary) for name, lines in files.items()}
    with ExitStack() as opened:
        outs = {name: opened.enter_context(partial.open("wb")) for name, partial in partials.items()}
        for rows in batches:
            for text in rows.with_columns(line=line, clip_line=clip_line).select(**texts):
                outs[text.name].write(text.item())


def _arrow_types() -> dict[str, Any]:
    import pyarrow as pa

    return {field: pa.type_for_alias(kind) for field, kind in _TYPES.items()} | {
        "concepts": pa.list_(pa.string())
    }


def write_listing(staged: ExitStack, folder: Path, name: str, batches: Batches) -> None:
    """The rows without their audio, which `datasets` reads from the clips."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    renamed = {"audio": "file_name", "ref_audio": "ref_audio_file_name"}
    schema = pa.schema({renamed.get(field, field): kind for field, kind in _arrow_types().items()})
    from_here = pl.col(_AUDIO_FIELDS).str.strip_prefix(name.removesuffix(Path(name).name))
    with (
        staged.enter_context(atomic_write(folder / name)).open("wb") as file,
        pq.ParquetWriter(file, schema) as out,
    ):
        for rows in batches:
            listed = rows.select(FIELDS).with_columns(from_here).rename(renamed)
            out.write_table(listed.to_arrow().cast(schema))


def shard_names(split: str, rows: int) -> list[str]:
    count = -(-rows // ROWS_A_FILE)
    return [f"parquet/{split}-{number:05d}-of-{count:05d}.parquet" for number in range(count)]


def write_shards(staged: ExitStack, folder: Path, names: list[str], batches: Batches) -> None:
    """The rows with their audio inside."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def embedded(name: str | None) -> dict[str, Any] | None:
        return {"bytes": (folder / name).read_bytes(), "path": Path(name).name} if name else None

    audio = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    features: dict[str, object] = {field: {"_type": "Value", "dtype": kind} for field, kind in _TYPES.items()}
    features["concepts"] = [{"_type": "Value", "dtype": "string"}]
    info = {"info": {"features": features | {field: {"_type": "Audio"} for field in _AUDIO_FIELDS}}}
    schema = pa.schema(
        _arrow_types() | dict.fromkeys(_AUDIO_FIELDS, audio), metadata={"huggingface": json.dumps(info)}
    )
    rows = (row for batch in batches for row in batch.iter_rows(named=True))
    for name in names:
        shard = [
            {**row, **{field: embedded(row[field]) for field in _AUDIO_FIELDS}}
            for row in islice(rows, ROWS_A_FILE)
        ]
        with staged.enter_context(atomic_write(folder / name)).open("wb") as file:
            pq.write_table(pa.Table.from_pylist(shard, schema), file, row_group_size=ROWS_A_GROUP)
