"""From what the user typed to one entry a recording. Nothing is decoded here."""

# Paths stay strings here: pathlib is too slow to run on each of a million files.
# ruff: noqa: PTH116, PTH117

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.files import FileVersion, file_version, shown, storable_path
from mosscap_resources.keys import KEY_LENGTH
from mosscap_resources.languages import folder_language, normalize_language
from mosscap_resources.records import AudioRef, Entry
from mosscap_resources.sources.cache import ScanCache
from mosscap_resources.sources.formats.fields import (
    WHOLE_FILE,
    Annotations,
    Excerpt,
    read_annotations,
    read_words,
)
from mosscap_resources.sources.formats.file_types import FileType
from mosscap_resources.sources.formats.shards import ShardIndex, index_shard
from mosscap_resources.sources.inventory import Inventory, Item, Refusal
from mosscap_resources.sources.manifest import read_manifest
from mosscap_resources.sources.sidecars import Sidecars
from mosscap_resources.sources.walk import Found, OwnFolders, find_files


@dataclass(frozen=True, slots=True)
class Scan:
    entries: list[Entry]
    """By path, then by place in the file."""
    refused: list[Refusal]


def scan(
    inputs: Sequence[str],
    *,
    language: str | None,
    cache_dir: Path,
    exclude: Sequence[Path],
    progress: Callable[[int, int], None] | None = None,
) -> Scan:
    """`progress` is given the bytes passed so far and their total."""
    if not inputs:
        raise MosscapError("There are no inputs. Give a folder, a file, a glob or a manifest.")
    language = normalize_language(language) if language else None
    own, sidecars, cache = OwnFolders(exclude), Sidecars(), ScanCache(cache_dir)
    found = {given: find_files(given, own) for given in inputs}
    inventory = Inventory(own, sidecars, cache.gave_audio)
    files = sorted((file for files in found.values() for file in files), key=_named_first)
    manifests = {file.path for file in files if inventory.add_manifest(file)}
    item_for = {file.path: item for file in files if (item := inventory.add_file(file))}
    inventory.settle()

    result = Scan([], list(dict.fromkeys(inventory.refused)))
    wanted = sorted(inventory.files.values(), key=lambda item: item.file.path)
    total, done, silent = sum(map(_size, wanted)), 0, set()
    try:
        for item in wanted:
            outcomes = list(_outcomes(item, language, cache, sidecars))
            result.entries.extend(outcome for outcome in outcomes if isinstance(outcome, Entry))
            result.refused.extend(outcome for outcome in outcomes if isinstance(outcome, Refusal))
            if item.excerpts and not outcomes:
                silent.add(item.file.path)
            if progress:
                progress(done := done + _size(item), total)
        sounding = {path for path, item in item_for.items() if item.file.path not in silent}
        _require_audio(found, manifests | sounding, result.refused)
        cache.gave_audio |= _linked_folders(files, sounding)
        cache.forget_unused()
    finally:
        cache.save()
    return result


def listing(inputs: Sequence[str], exclude: Sequence[Path]) -> tuple[str, float]:
    """A fingerprint of the inputs, and when the newest changed. Only manifests given as inputs are read."""
    own, sidecars = OwnFolders(exclude), Sidecars()
    stats: dict[str, os.stat_result | None] = {}
    for file in (file for given in inputs for file in find_files(given, own)):
        stats[file.path] = file.stat
        if file.root is None:
            audio = _named_by(file_version(file.path)) if file.kind is FileType.TABLE else (file.path,)
            for path in (*audio, *(beside for named in audio for beside in sidecars.paths(named).values())):
                with suppress(OSError, ValueError):
                    stats[path] = os.stat(path)
    fingerprint, newest, now = hashlib.sha256(), 0.0, time.time()
    for path, stat in sorted(stats.items()):
        if stat:
            fingerprint.update(ascii((path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
            # Copies often keep the original's mtime, which may even lie in the future.
            newest = max(newest, min(stat.st_ctime, now), stat.st_mtime if stat.st_mtime <= now else 0)
    return fingerprint.hexdigest()[:KEY_LENGTH], newest


@lru_cache(maxsize=16)
def _named_by(manifest: FileVersion) -> tuple[str, ...]:
    with suppress(MosscapError, OSError):
        return tuple({row.path for row in read_manifest(manifest[0]) if os.path.isabs(row.path)})
    return ()


def _named_first(file: Found) -> tuple[bool, str]:
    """A manifest that the user named outranks one that was only lying there."""
    return not (file.root is None and file.kind is FileType.TABLE), file.path if file.root is None else ""


def _size(item: Item) -> int:
    return item.file.stat.st_size if item.file.stat else 0


def _outcomes(
    item: Item, language: str | None, cache: ScanCache, sidecars: Sidecars
) -> Iterator[Entry | Refusal]:
    file = item.file
    if file.stat is None or not item.excerpts:
        return
    language = language or _language_of_folder(file.path.rpartition(os.sep)[0], file.root)
    name, path = shown(file.path), storable_path(file.path)
    try:
        if file.kind is FileType.SHARD:
            yield from _members(file, cache.shard_index(file.path, file.stat, index_shard), language)
            return
        content_id = cache.content_id(file.path, file.stat, file.kind is FileType.UNKNOWN and not item.named)
    except OSError as error:
        yield Refusal(name, "unreadable", f"the file cannot be read: {error.strerror}")
        return
    if not content_id:
        return
    for excerpt in sorted(item.excerpts, key=lambda part: (part.start_s or 0, part.end_s or 0)):
        source = name + _time_label(excerpt)
        try:
            given = sidecars.annotations(file.path, excerpt, item.excerpts[excerpt])
            annotations: Annotations = {"language": language} | given
            yield Entry(source, AudioRef(path, None, None, *excerpt), content_id, **annotations)
        except BadRecording as problem:
            yield Refusal(source, problem.reason, problem.detail)


def _members(shard: Found, index: ShardIndex, language: str | None) -> Iterator[Entry | Refusal]:
    name, path = shown(shard.path), storable_path(shard.path)
    for member in index["members"]:
        source = f"{name}#{shown(member['name'])}"
        try:
            if member["problem"]:
                raise BadRecording(*member["problem"])
            annotations: Annotations = {"language": language} | read_annotations(member["fields"])
            words = read_words(member["fields"].get("words"), WHOLE_FILE)
            audio = AudioRef(path, member["offset"], member["size"])
            yield Entry(source, audio, member["content_id"], words=words, **annotations)
        except BadRecording as problem:
            yield Refusal(source, problem.reason, problem.detail)
    if index["damage"]:
        yield Refusal(name, "damaged", index["damage"])


def _time_label(excerpt: Excerpt) -> str:
    start, end = ("" if at is None else f"{at:f}".rstrip("0").rstrip(".") for at in excerpt)
    return "" if excerpt == WHOLE_FILE else f"#t={start},{end}".rstrip(",")


@lru_cache(maxsize=4096)
def _language_of_folder(folder: str, root: str | None) -> str | None:
    """From the input folder's own name downwards. Folders that disagree settle nothing."""
    if root is None or not Path(folder).is_relative_to(root):
        return None
    named = {folder_language(name) for name in Path(folder).relative_to(Path(root).parent).parts} - {None}
    return named.pop() if len(named) == 1 else None


def _require_audio(found: dict[str, list[Found]], useful: set[str], refused: list[Refusal]) -> None:
    """An unmounted drive looks like an empty folder, and must not pass for a corpus that was deleted."""
    for given, files in found.items():
        # A shell turns folder/* into names, cover art and transcripts among them.
        by_name = bool(files) and files[0].root is None
        if not any(file.path in useful for file in files) and not (by_name and useful):
            names = {shown(file.path) for file in files}
            cause = next((f"{r.source}: {r.detail}" for r in refused if r.source in names), None)
            advice = cause or "Check the path, or mount its drive."
            raise MosscapError(f"The input {shown(given)} holds no audio. {advice}")


def _linked_folders(files: list[Found], sounding: set[str]) -> set[str]:
    folders = {file.path.rpartition(os.sep)[0] for file in files if file.path in sounding}
    above = {str(parent) for folder in folders for parent in Path(folder).parents}
    return set(filter(os.path.islink, folders | above))
