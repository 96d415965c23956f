"""Converts between the rows of the table of inputs and the records that the stages work on."""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple, fields
from itertools import starmap
from typing import Any

import polars as pl

from mosscap_resources.records import AudioInfo, AudioRef, Cue, Entry, FileStamp, Recording, Turn, Word
from mosscap_resources.system.files import local_path
from mosscap_resources.system.hashing import digest


def text_columns(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String)


ENTRY_COLUMNS = pl.Schema(
    {
        **text_columns("source", "recording_id", "content_id", "path"),
        **dict.fromkeys(("member_offset", "member_size", "file_size", "file_mtime_ns"), pl.Int64),
        **dict.fromkeys(("span_start_s", "span_end_s"), pl.Float64),
        **text_columns("language", "text", "words", "turns", "speaker"),
        **text_columns("gender", "age", "domain", "scene", "persona", "rejected", "detail"),
        **dict.fromkeys(("speaker_count", "channel"), pl.Int64),
        **text_columns("cues", "other_texts", "text_from", "speaker_from", "language_from"),
        **text_columns("supplied_emotion", "supplied_intensity", "supplied_caption", "labels_from"),
    }
)
INFO_COLUMNS = pl.Schema(
    dict[str, Any](duration_s=float, sample_rate=int, mix=pl.List(pl.Float64), truncated=bool)
    | {"bandwidth_hz": int, "fingerprint": bytes, "sound_id": str}
)
_LISTS = ("words", "turns", "cues", "other_texts")
_PLAIN_FIELDS = [field.name for field in fields(Entry) if field.name not in {"audio", *_LISTS}]


def file_stamp(path: str) -> FileStamp:
    try:
        stat = local_path(path).stat()
    except OSError:
        return None, None
    return stat.st_size, stat.st_mtime_ns


def entry_row(entry: Entry) -> dict[str, Any]:
    audio = entry.audio
    part = (audio.start_s, audio.end_s) + (() if entry.channel is None else (entry.channel,))
    size, mtime_ns = file_stamp(audio.path)
    return {
        "recording_id": entry.content_id if part == (None, None) else digest(entry.content_id, *part),
        "path": audio.path,
        "member_offset": audio.member_offset,
        "member_size": audio.member_size,
        "file_size": size,
        "file_mtime_ns": mtime_ns,
        "span_start_s": audio.start_s,
        "span_end_s": audio.end_s,
        **{name: getattr(entry, name) for name in _PLAIN_FIELDS},
        **{name: json.dumps(held, default=astuple) for name in _LISTS if (held := getattr(entry, name))},
    }


def audio_refs(rows: pl.DataFrame) -> list[AudioRef]:
    columns = ("path", "member_offset", "member_size", "span_start_s", "span_end_s")
    return list(starmap(AudioRef, rows.select(columns).iter_rows()))


def recordings_in(rows: pl.DataFrame, *, with_transcripts: bool = False) -> Iterator[Recording]:
    """Supplied words, turns and cues are slow to parse, so they are left out unless they are asked for."""
    for audio, row in zip(audio_refs(rows), rows.iter_rows(named=True), strict=True):
        yield Recording(
            recording_id=row["recording_id"],
            audio=audio,
            info=AudioInfo(row["duration_s"], row["sample_rate"], tuple(row["mix"]), row["truncated"]),
            language=row["language"] or "",
            speaker=row["speaker"],
            speaker_count=row["speaker_count"],
            source=row["source"],
            content_id=row["content_id"],
            file_stamp=(row["file_size"], row["file_mtime_ns"]),
            **(_transcripts(row) if with_transcripts else {}),
        )


def is_unchanged(recording: Recording) -> bool:
    """Whether its file is still the one that was listed."""
    return file_stamp(recording.audio.path) == recording.file_stamp


def _transcripts(row: dict[str, Any]) -> dict[str, Any]:
    def parsed(name: str, record: Callable[..., object]) -> tuple | None:
        return tuple(starmap(record, json.loads(row[name]))) if row[name] else None

    others = tuple(json.loads(row["other_texts"])) if row["other_texts"] else None
    timed = {"words": parsed("words", Word), "turns": parsed("turns", Turn), "cues": parsed("cues", Cue)}
    return {"text": row["text"], "other_texts": others, **timed}
