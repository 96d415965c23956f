"""Turns the inputs that the user typed into one entry for each recording. Nothing is decoded here."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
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
from mosscap_resources.sources.merging import merge, with_origin
from mosscap_resources.sources.path_pattern import SETTING, PathPattern
from mosscap_resources.sources.result import ScanResult
from mosscap_resources.sources.sidecars import UNSUPPORTED_FORMAT, SidecarReader
from mosscap_resources.sources.walk import MISSING_ADVICE, FoundFile, OutputFolders, find_files
from mosscap_resources.system.files import printable_path, storable_path
from mosscap_resources.text.languages import folder_language, normalize_language

# Smaller files are hashed sooner than their header is read.
_LARGE_BYTES = 128 << 20
_DOCUMENTATION = re.compile(r"read.?me|licen[cs]e|copying|change(s|log)|requirements|notice", re.IGNORECASE)

Defaults = Callable[[str], Annotations]


def scan(
    inputs: Sequence[str],
    *,
    language: str | None,
    languages: Mapping[str, str] | None = None,
    pattern: PathPattern | None = None,
    cache_dir: Path,
    exclude: Sequence[Path],
    progress: Callable[[int, int], None] | None = None,
) -> ScanResult:
    """`languages` replaces `language` for single inputs. `progress` gets the bytes passed and in all."""
    if not inputs:
        raise MosscapError("There are no inputs. Give a folder, a file, a glob or a manifest.")
    result = ScanResult()
    outputs, sidecars, cache = OutputFolders(exclude), SidecarReader(result), ScanCache(cache_dir)
    found = {given: find_files(given, outputs) for given in inputs}
    files = [(file, given) for given, files in found.items() for file in files]
    inventory = Inventory(outputs, cache.gave_audio, result)
    manifests = _add_manifests(files, inventory, sidecars)
    source_of = {file.path: source for file, given in files if (source := inventory.add_file(file, given))}
    inventory.drop_second_microphones()
    # A file that several inputs reach is rejected once.
    result.refused = list(dict.fromkeys(result.refused))

    sources = sorted(inventory.files.values(), key=lambda source: source.file.path)
    stated = {
        given: (at, languages[given]) for at, given in enumerate(inputs) if languages and given in languages
    }
    total, done, without_audio = sum(map(_size, sources)), 0, set()
    try:
        for source in sources:
            _, typed = max((stated[name] for name in source.inputs if name in stated), default=(0, language))
            count = len(result.entries) + len(result.refused)
            defaults = partial(_defaults, _default_language(source.file, typed), pattern, result)
            _add_entries(source, defaults, cache, sidecars, result)
            if source.rows is None and len(result.entries) + len(result.refused) == count:
                without_audio.add(source.file.path)
            if progress:
                progress(done := done + _size(source), total)
        _add_unused_files([file for file, _ in files], inventory, sidecars, result)
        result.unused = sorted(set(result.unused))
        with_audio = {path for path, source in source_of.items() if source.file.path not in without_audio}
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


def _size(source: AudioSource) -> int:
    return source.file.stat.st_size if source.file.stat else 0


def _default_language(file: FoundFile, typed: str | None) -> Annotations:
    if typed:
        return {"language": normalize_language(typed), "language_from": "--language"}
    named = _language_of_folder(file.path.rpartition(os.sep)[0], file.root)
    return {"language": named, "language_from": "folder name"} if named else {}


def _defaults(
    language: Annotations, pattern: PathPattern | None, result: ScanResult, source: str
) -> Annotations:
    """What holds for a recording unless its manifest says otherwise. Raises BadRecording."""
    if pattern is None:
        return language
    if (fields := pattern.fields(source)) is None:
        result.add_unused(source, f"its path does not match {SETTING}, so it gets no labels from it")
    return language | with_origin(read_annotations(fields or {}), SETTING)


def _add_entries(
    source: AudioSource, defaults_of: Defaults, cache: ScanCache, sidecars: SidecarReader, result: ScanResult
) -> None:
    file = source.file
    if file.stat is None or source.rows == []:
        return
    name, path = printable_path(file.path), storable_path(file.path)
    parts = merge(source.rows, result) if source.rows else {WHOLE_FILE: {}}
    try:
        if file.kind is FileType.SHARD:
            _add_members(file, cache.archive(file.path, file.stat), defaults_of, result)
            return
        is_new_and_large = file.stat.st_size >= _LARGE_BYTES and not cache.knows(file.path, file.stat)
        if is_new_and_large and file.kind is FileType.AUDIO and not any(part.end_s for part in parts):
            from mosscap_resources.audio.reading.reader import refuse_if_too_long

            refuse_if_too_long(AudioRef(path))
        if_media = file.kind is FileType.UNKNOWN and not source.named
        if not (content_id := cache.content_id(file.path, file.stat, if_media)):
            return
        defaults = defaults_of(name)
    except OSError as error:
        result.reject(name, RejectionReason.UNREADABLE, f"the file cannot be read: {error.strerror}")
        return
    except BadRecording as problem:
        result.reject(name, problem.reason, problem.detail)
        return
    for excerpt, given in sidecars.fill(file.path, parts, defaults.get("language")):
        shown = name + _fragment(excerpt)
        if isinstance(given, BadRecording):
            result.reject(shown, given.reason, given.detail)
        else:
            audio = AudioRef(path, None, None, excerpt.start_s, excerpt.end_s)
            entry = Entry(shown, audio, content_id, channel=excerpt.channel, **defaults | given)
            result.entries.append(entry)


def _add_members(archive: FoundFile, table: ManifestTable, defaults_of: Defaults, result: ScanResult) -> None:
    name, path = printable_path(archive.path), storable_path(archive.path)
    for row, member in ((row, row.member) for row in table.rows if row.member):
        shown = f"{name}#{printable_path(member.name)}"
        try:
            if row.problem:
                raise BadRecording(row.reason, row.problem)
            defaults = defaults_of(shown)
            annotations = defaults | with_origin(read_annotations(row.fields), name)
            audio = AudioRef(path, member.offset, member.size)
            result.entries.append(Entry(shown, audio, member.content_id, **annotations))
        except BadRecording as problem:
            result.reject(shown, problem.reason, problem.detail)
    if table.damage:
        result.reject(name, RejectionReason.DAMAGED, table.damage)
    if table.rows:
        result.add_unused(name, *table.notes)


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


def _add_unused_files(
    files: list[FoundFile], inventory: Inventory, sidecars: SidecarReader, result: ScanResult
) -> None:
    causes = {file.path: _default_skip_cause(file.path) for file in files if file.kind in LABEL_TYPES}
    # A user who names only LJSpeech's wavs folder probably wants the manifest beside it too.
    for root in {file.root for file in files if file.root and Path(file.root).name.lower() in AUDIO_FOLDERS}:
        with suppress(OSError):
            for sibling in Path(root).parent.iterdir():
                if file_type(sibling.name) is FileType.TABLE:
                    causes.setdefault(str(sibling), "it lies outside the inputs. Name it too")
    used = inventory.used | sidecars.used
    for path, cause in (causes | sidecars.skip_causes | inventory.skip_causes).items():
        name = Path(path).name
        if not (path in used or _DOCUMENTATION.match(name) or sidecars.index.layouts.is_bookkeeping(name)):
            result.add_unused(path, cause.rstrip("."))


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
