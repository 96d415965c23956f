"""Kaldi's data folders: files of `key value` lines around a wav.scp. LibriVox corpora have them too."""

import re
from collections.abc import Iterator
from pathlib import Path

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.columns import field_of
from mosscap_resources.sources.formats.commands import command_row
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
    of_speakers, of_utterances = (
        [
            (field, values)
            for name, values in given.items()
            if name.startswith(prefix)
            and (field := field_of(name.removeprefix(prefix)) or "speaker") != "speaker"
        ]
        for prefix in ("spk2", "utt2")
    )
    for key, row in utterances.items():
        speaker = speakers.get(key, key)
        labels = [
            *((field, values.get(speaker)) for field, values in of_speakers),
            *((field, values.get(key)) for field, values in of_utterances),
            ("text", given.get("text", {}).get(key)),
            ("speaker", speaker if speaker != key else None),  # Kaldi's way to say that it is unknown.
        ]
        row.fields.update({field: value for field, value in labels if value})
        table.rows.append(row)
    for name in ("text", "utt2spk"):
        if stray := [key for key in given.get(name, {}) if key not in utterances]:
            among = Path(table.files[0]).name
            table.notes.append(
                f"{name} has {len(stray):,} keys that {among} lacks, such as {printable_path(stray[0])}"
            )
    return table


def read_librivox(file: InputFile) -> ManifestTable | None:
    """The transcripts of LibriSpeech, LibriTTS and MLS, keyed by file names that start with the speaker."""
    is_mls = file.name == "transcripts.txt" and re.search(r"(?m)^\d+_\d+_\d+\s", file.opening)
    if not (is_mls or re.fullmatch(r"\d+[-_]\d+\.trans\.(txt|tsv)", file.name)):
        return None
    table = ManifestTable()
    columns = ("text", "normalized_text") if file.name.endswith(".tsv") else ("text",)
    is_nested = is_mls and Path(file.path).with_name("audio").is_dir()
    language = _mls_language(file.path) if is_mls else None
    for line, key, texts in _entries(file):
        speaker, *rest = re.split("[-_]", key)
        audio = "/".join([speaker, *rest[:1], key]) if is_nested else key
        row = dict(zip(columns, texts.split("\t"), strict=False))
        row |= {"audio": audio, "speaker": speaker} | ({"language": language} if language else {})
        table.rows.append(RawRow(line, row))
    return table


def _mls_language(path: str) -> str | None:
    named = re.fullmatch(r"mls_([a-z]+)(_opus)?", Path(path).parent.parent.name.lower())
    return named[1] if named else None


def kaldi_files(wav_scp: str) -> dict[str, str]:
    beside = sorted(Path(wav_scp).parent.iterdir()) if Path(wav_scp).name.lower() == "wav.scp" else []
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
    if audio.endswith("|") or audio.startswith("|"):
        return command_row(line, key, audio)
    if re.search(r"\.ark:\d+$", audio):
        problem = f"{printable_path(key)} is in a Kaldi archive; give a file's path"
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
