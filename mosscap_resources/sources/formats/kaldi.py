"""Kaldi's data folders: files of `key value` lines around a wav.scp. Commands in it are never run."""

import re
from collections.abc import Iterator
from pathlib import Path

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.file_types import KALDI_FILES
from mosscap_resources.sources.formats.table import (
    FormatError,
    InputFile,
    ManifestTable,
    RawRow,
    line_too_long,
)
from mosscap_resources.system.files import printable_path


def read_kaldi(file: InputFile) -> ManifestTable | None:
    if file.name != "wav.scp":
        return None
    paths = kaldi_files(file.path)
    given = {name: _values(file.companion(path)) for name, path in paths.items() if name != "segments"}
    speakers = {key: name for name, keys in given.get("spk2utt", {}).items() for key in keys.split()}
    speakers |= given.get("utt2spk", {})
    table = ManifestTable(files=[paths.get("segments", file.path), *paths.values()])
    if "segments" in paths:
        utterances = dict(_segments(file.companion(paths["segments"]), _values(file)))
        if not utterances:
            raise FormatError(paths["segments"], None, "it is empty.")
    else:
        utterances = {key: _recording(line, key, audio) for line, key, audio in _entries(file)}
    for key, row in utterances.items():
        speaker = speakers.get(key, key)
        labels = {
            "text": given.get("text", {}).get(key),
            "language": given.get("utt2lang", {}).get(key),
            "gender": given.get("spk2gender", {}).get(speaker),
            "speaker": speaker if speaker != key else None,  # Kaldi's way to say that it is unknown.
        }
        row.fields.update({name: value for name, value in labels.items() if value})
        table.rows.append(row)
    for name in ("text", "utt2spk"):
        if stray := [key for key in given.get(name, {}) if key not in utterances]:
            among = Path(table.files[0]).name
            table.notes.append(
                f"{name} has {len(stray):,} keys that {among} lacks, such as {printable_path(stray[0])}"
            )
    return table


def read_librispeech(file: InputFile) -> ManifestTable | None:
    """Its transcripts are Kaldi's `text`, keyed by file names that start with the speaker."""
    if not re.fullmatch(r"\d+-\d+\.trans\.txt", file.name):
        return None
    speaker = file.name.partition("-")[0]
    return ManifestTable(
        [RawRow(n, {"audio": key, "text": text, "speaker": speaker}) for n, key, text in _entries(file)]
    )


def kaldi_files(wav_scp: str) -> dict[str, str]:
    beside = sorted(Path(wav_scp).parent.iterdir())
    return {path.name.lower(): str(path) for path in beside if path.name.lower() in KALDI_FILES}


def _entries(file: InputFile) -> Iterator[tuple[int, str, str]]:
    seen: dict[str, str] = {}
    for number, line in enumerate(file.lines(), 1):
        if line is None:
            raise FormatError(file.path, number, line_too_long(number).problem or "")
        if cells := line.lstrip("\ufeff").split(maxsplit=1):
            key, value = cells[0], "".join(cells[1:]).strip()
            if seen.setdefault(key, value) != value:
                raise FormatError(file.path, number, f"the key {printable_path(key)} is given twice.")
            yield number, key, value


def _values(file: InputFile) -> dict[str, str]:
    return {key: value for _, key, value in _entries(file)}


def _recording(line: int, key: str, audio: str) -> RawRow:
    key = printable_path(key)
    if audio.endswith("|") or audio.startswith("|"):
        problem = f"wav.scp has a command for {key}, and commands are never run; give a file's path"
        return RawRow(line, {}, problem, RejectionReason.COMMAND)
    if re.search(r"\.ark:\d+$", audio):
        problem = f"{key} is in a Kaldi archive; give a file's path"
        return RawRow(line, {}, problem, RejectionReason.UNSUPPORTED_ARCHIVE)
    return RawRow(line, {"audio": audio.strip("\"'")})


def _segments(file: InputFile, recordings: dict[str, str]) -> Iterator[tuple[str, RawRow]]:
    for line, key, value in _entries(file):
        cells = value.split()
        if len(cells) not in {3, 4}:
            yield key, RawRow(line, {}, "expected an utterance, a recording, a start and an end")
        elif cells[0] not in recordings:
            yield key, RawRow(line, {}, f"wav.scp has no recording {printable_path(cells[0])}")
        else:
            row = _recording(line, cells[0], recordings[cells[0]])
            row.fields.update(zip(("start", "end", "channel"), cells[1:], strict=False))
            if re.fullmatch(r"-1([.,]0*)?", cells[2]):
                del row.fields["end"]
            yield key, row
