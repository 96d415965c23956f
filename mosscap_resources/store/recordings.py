"""A recording as a stored row: its columns, and the records that models work on."""

import json
from dataclasses import astuple, fields
from typing import Any

import polars as pl

from mosscap_resources.records import AudioInfo, AudioRef, Cue, Entry, Recording, Turn, Word
from mosscap_resources.system.files import local_path
from mosscap_resources.system.hashing import digest

Row = dict[str, Any]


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
    }
)
INFO_COLUMNS = pl.Schema(
    dict[str, Any](duration_s=float, sample_rate=int, mix=pl.List(pl.Float64), truncated=bool)
    | {"bandwidth_hz": int, "fingerprint": bytes}
)
_LISTS = ("words", "turns", "cues", "other_texts")
_PLAIN_FIELDS = [field.name for field in fields(Entry) if field.name not in {"audio", *_LISTS}]


def _file_stamp(path: str) -> tuple[int, int] | tuple[None, None]:
    try:
        stat = local_path(path).stat()
    except OSError:
        return None, None
    return stat.st_size, stat.st_mtime_ns


def is_unchanged(row: Row) -> bool:
    """Whether the file is still the one that was listed."""
    return _file_stamp(row["path"]) == (row["file_size"], row["file_mtime_ns"])


def entry_row(entry: Entry) -> Row:
    audio = entry.audio
    part = (audio.start_s, audio.end_s) + (() if entry.channel is None else (entry.channel,))
    size, mtime_ns = _file_stamp(audio.path)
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


def audio_ref(row: Row) -> AudioRef:
    return AudioRef(
        row["path"], row["member_offset"], row["member_size"], row["span_start_s"], row["span_end_s"]
    )


def audio_info(row: Row) -> AudioInfo:
    return AudioInfo(row["duration_s"], row["sample_rate"], tuple(row["mix"]), row["truncated"])


def recording(row: Row) -> Recording:
    return Recording(
        recording_id=row["recording_id"],
        audio=audio_ref(row),
        info=audio_info(row),
        language=row["language"],
        text=row["text"],
        words=tuple(Word(*word) for word in json.loads(row["words"])) if row["words"] else None,
        turns=tuple(Turn(*turn) for turn in json.loads(row["turns"])) if row["turns"] else None,
        speaker=row["speaker"],
        speaker_count=row["speaker_count"],
        cues=tuple(Cue(*cue) for cue in json.loads(row["cues"])) if row["cues"] else None,
        other_texts=tuple(json.loads(row["other_texts"])) if row["other_texts"] else None,
    )
