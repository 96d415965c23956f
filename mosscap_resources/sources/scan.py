"""From what the user typed to one entry a recording. Nothing is decoded here."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.records import AudioRef, Entry
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.cache import ScanCache
from mosscap_resources.sources.formats.fields import WHOLE_FILE, Annotations, AudioExcerpt, read_annotations
from mosscap_resources.sources.formats.file_types import KALDI_FILES, LABEL_TYPES, FileType, file_type
from mosscap_resources.sources.formats.table import ManifestTable
from mosscap_resources.sources.inventory import AudioSource, Inventory
from mosscap_resources.sources.manifest import AUDIO_FOLDERS
from mosscap_resources.sources.merging import Merged, merge, with_origin
from mosscap_resources.sources.result import UNSUPPORTED_FORMAT, RejectedInput, UnusedLabel, is_documentation
from mosscap_resources.sources.sidecars import SidecarReader
from mosscap_resources.sources.walk import MISSING_ADVICE, FoundFile, OutputFolders, find_files
from mosscap_resources.system.files import printable_path, storable_path
from mosscap_resources.text.languages import folder_language, normalize_language

# Smaller files are hashed sooner than their header is read.
_LARGE_BYTES = 128 << 20

Outcome = Entry | RejectedInput | UnusedLabel


@dataclass(frozen=True, slots=True)
class ScanResult:
    entries: list[Entry] = field(default_factory=list)
    """By path, then by place in the file."""
    refused: list[RejectedInput] = field(default_factory=list)
    unused: list[UnusedLabel] = field(default_factory=list)


def scan(
    inputs: Sequence[str],
    *,
    language: str | None,
    languages: Mapping[str, str] | None = None,
    cache_dir: Path,
    exclude: Sequence[Path],
    progress: Callable[[int, int], None] | None = None,
) -> ScanResult:
    """`languages` replaces `language` for single inputs. `progress` gets the bytes passed and in all."""
    if not inputs:
        raise MosscapError("There are no inputs. Give a folder, a file, a glob or a manifest.")
    outputs, sidecars, cache = OutputFolders(exclude), SidecarReader(), ScanCache(cache_dir)
    found = {given: find_files(given, outputs) for given in inputs}
    files = [(file, given) for given, files in found.items() for file in files]
    inventory = Inventory(outputs, cache.gave_audio)
    manifests = _add_manifests(files, inventory, sidecars)
    item_for = {file.path: item for file, given in files if (item := inventory.add_file(file, given))}
    inventory.drop_second_microphones()

    result = ScanResult(refused=list(dict.fromkeys(inventory.refused)))
    wanted = sorted(inventory.files.values(), key=lambda item: item.file.path)
    stated = {
        given: (at, languages[given]) for at, given in enumerate(inputs) if languages and given in languages
    }
    total, done, without_audio = sum(map(_size, wanted)), 0, set()
    try:
        for item in wanted:
            _, typed = max((stated[given] for given in item.inputs if given in stated), default=(0, language))
            outcomes = list(_outcomes(item, _default_language(item.file, typed), cache, sidecars))
            result.entries.extend(outcome for outcome in outcomes if isinstance(outcome, Entry))
            result.refused.extend(outcome for outcome in outcomes if isinstance(outcome, RejectedInput))
            result.unused.extend(outcome for outcome in outcomes if isinstance(outcome, UnusedLabel))
            if item.rows is None and not outcomes:
                without_audio.add(item.file.path)
            if progress:
                progress(done := done + _size(item), total)
        result.unused[:] = sorted({*result.unused, *_unused_files(found, inventory, sidecars)})
        with_audio = {path for path, item in item_for.items() if item.file.path not in without_audio}
        _require_audio(found, manifests | with_audio | sidecars.used, result)
        cache.gave_audio |= _symlinked_folders(with_audio)
        cache.prune()
    finally:
        cache.save()
    return result


def _add_manifests(
    files: list[tuple[FoundFile, str]], inventory: Inventory, sidecars: SidecarReader
) -> set[str]:
    """In the order typed, but one that the user named outranks one that was only lying there."""
    audio = (file.path for file, _ in files if file.kind is FileType.AUDIO)
    sidecar_paths = {sidecar.path for path in audio for sidecar in sidecars.index.find(path)}
    return {
        file.path
        for file, given in sorted(files, key=lambda pair: pair[0].root is not None)
        if inventory.add_manifest(file, given, file.path in sidecar_paths)
    }


def _size(item: AudioSource) -> int:
    return item.file.stat.st_size if item.file.stat else 0


def _default_language(file: FoundFile, typed: str | None) -> Annotations:
    if typed:
        return {"language": normalize_language(typed), "language_from": "--language"}
    named = _language_of_folder(file.path.rpartition(os.sep)[0], file.root)
    return {"language": named, "language_from": "folder name"} if named else {}


def _outcomes(
    item: AudioSource, defaults: Annotations, cache: ScanCache, sidecars: SidecarReader
) -> Iterator[Outcome]:
    file = item.file
    if file.stat is None or item.rows == []:
        return
    name, path = printable_path(file.path), storable_path(file.path)
    merged = merge(item.rows) if item.rows else Merged({WHOLE_FILE: {}})
    yield from merged.refused
    yield from merged.unused
    try:
        if file.kind is FileType.SHARD:
            yield from _members(file, cache.archive(file.path, file.stat), defaults)
            return
        is_new_and_large = file.stat.st_size >= _LARGE_BYTES and not cache.knows(file.path, file.stat)
        if is_new_and_large and file.kind is FileType.AUDIO and not any(p.end_s for p in merged.parts):
            from mosscap_resources.audio.reading.reader import refuse_if_too_long

            refuse_if_too_long(AudioRef(path))
        content_id = cache.content_id(file.path, file.stat, file.kind is FileType.UNKNOWN and not item.named)
    except OSError as error:
        yield RejectedInput(name, RejectionReason.UNREADABLE, f"the file cannot be read: {error.strerror}")
        return
    except BadRecording as problem:
        yield RejectedInput(name, problem.reason, problem.detail)
        return
    for excerpt, given in (
        sidecars.fill(file.path, merged.parts, defaults.get("language")) if content_id else ()
    ):
        source = name + _fragment(excerpt)
        if isinstance(given, BadRecording):
            yield RejectedInput(source, given.reason, given.detail)
        else:
            audio = AudioRef(path, None, None, excerpt.start_s, excerpt.end_s)
            yield Entry(source, audio, content_id, channel=excerpt.channel, **defaults | given)


def _members(archive: FoundFile, table: ManifestTable, defaults: Annotations) -> Iterator[Outcome]:
    name, path = printable_path(archive.path), storable_path(archive.path)
    for row, member in ((row, row.member) for row in table.rows if row.member):
        source = f"{name}#{printable_path(member.name)}"
        try:
            if row.problem:
                raise BadRecording(row.reason, row.problem)
            annotations = defaults | with_origin(read_annotations(row.fields), name)
            yield Entry(source, AudioRef(path, member.offset, member.size), member.content_id, **annotations)
        except BadRecording as problem:
            yield RejectedInput(source, problem.reason, problem.detail)
    if table.damage:
        yield RejectedInput(name, RejectionReason.DAMAGED, table.damage)
    if table.rows:
        yield from (UnusedLabel(name, note) for note in table.notes)


def _fragment(excerpt: AudioExcerpt) -> str:
    if excerpt == WHOLE_FILE:
        return ""
    start, end = ("" if at is None else f"{at:f}".rstrip("0").rstrip(".") for at in excerpt[:2])
    times = [f"t={start},{end}".rstrip(",")] if start else []
    return "#" + "&".join(times + ([] if excerpt.channel is None else [f"channel={excerpt.channel}"]))


@lru_cache(maxsize=4096)
def _language_of_folder(folder: str, root: str | None) -> str | None:
    """From the input folder's own name downwards. Folders that disagree settle nothing."""
    if root is None or not Path(folder).is_relative_to(root):
        return None
    named = {folder_language(name) for name in Path(folder).relative_to(Path(root).parent).parts} - {None}
    return named.pop() if len(named) == 1 else None


def _unused_files(
    found: dict[str, list[FoundFile]], inventory: Inventory, sidecars: SidecarReader
) -> Iterator[UnusedLabel]:
    files = [file for files in found.values() for file in files]
    reasons = {file.path: _default_skip_cause(file.path) for file in files if file.kind in LABEL_TYPES}
    for root in {file.root for file in files if file.root and Path(file.root).name.lower() in AUDIO_FOLDERS}:
        with suppress(OSError):
            tables = (
                str(path) for path in Path(root).parent.iterdir() if file_type(path.name) is FileType.TABLE
            )
            reasons = dict.fromkeys(tables, "it lies outside the inputs. Name it too") | reasons
    for path, cause in (reasons | sidecars.skip_causes | inventory.skip_causes).items():
        if path not in inventory.used and path not in sidecars.used and not is_documentation(Path(path).name):
            yield UnusedLabel(printable_path(path), cause.rstrip("."))
    yield from (*inventory.notes, *sidecars.notes)


def _default_skip_cause(path: str) -> str:
    name = path.rpartition(os.sep)[2]
    if file_type(name) is FileType.OTHER_LABELS:
        return UNSUPPORTED_FORMAT
    if name.lower() in KALDI_FILES:
        return "it needs a usable wav.scp beside it"
    return "no recording among the inputs has its name"


def _require_audio(found: dict[str, list[FoundFile]], useful: set[str], result: ScanResult) -> None:
    """An unmounted drive looks like an empty folder, and must not pass for a corpus that was deleted."""
    for given, files in found.items():
        # A shell turns folder/* into names, cover art and transcripts among them.
        by_name = bool(files) and files[0].root is None
        if not any(file.path in useful for file in files) and not (by_name and useful):
            raise MosscapError(
                f"The input {printable_path(given)} holds no audio. {_no_audio_cause(files, result)}"
            )


def _no_audio_cause(files: list[FoundFile], result: ScanResult) -> str:
    names = {printable_path(file.path) for file in files}
    for source, _, detail in result.refused:
        if source in names:
            return detail if detail.startswith(source) else f"{source}: {detail}"
    for source, cause in result.unused:
        if source in names:
            return f"{source} was not used: {cause}. Give the recordings too, or their folder."
    return "It is no recording." if files and files[0].root is None else MISSING_ADVICE


def _symlinked_folders(with_audio: set[str]) -> set[str]:
    folders = {path.rpartition(os.sep)[0] for path in with_audio}
    above = {str(parent) for folder in folders for parent in Path(folder).parents}
    return set(filter(os.path.islink, folders | above))
