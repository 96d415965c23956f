"""What finding and decoding inputs costs: python benchmarks/inputs.py DATA"""

import json
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.records import AudioRef, Entry
from mosscap_resources.sources.scan import scan

FILES = 100_000
MEMBERS = 2_000
SPANS = 300
PEAK_MEMORY = """
import pathlib, re, sys
from mosscap_resources.audio.decode import AudioRef, inspect_audio, stream_audio
ref = AudioRef(sys.argv[1])
minutes = sum(map(len, stream_audio(ref, inspect_audio(ref).mix))) / 960_000
peak = int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) >> 10
print(f"Peak memory decoding {minutes:.0f} minutes: {peak} MB")
"""


@contextmanager
def timed(label: str, count: int) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds = time.process_time() - start
    print(f"{label}: {seconds:.1f} CPU seconds, {1000 * seconds / count:.2f} ms each", flush=True)


def entries(path: Path, scratch: Path) -> list[Entry]:
    return scan([str(path)], language=None, cache_dir=scratch / "cache", exclude=[]).entries


def many_files(scratch: Path) -> None:
    names = [f"{index // 1000}/{index}.wav" for index in range(FILES)]
    for name in names:
        path = scratch / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    manifest = scratch / "many.jsonl"
    manifest.write_text(
        "".join(json.dumps({"audio": f"files/{name}", "text": name}) + "\n" for name in names)
    )
    entries(scratch / "files", scratch)
    for label, path in (("files", scratch / "files"), ("manifest rows", manifest)):
        with timed(f"Scanning {FILES:,} {label} again", FILES):
            entries(path, scratch)


def short_clips(data: Path, scratch: Path) -> None:
    clips = sorted((data / "speech/emodb").glob("*.flac"))
    with tarfile.open(scratch / "shard.tar.gz", "w:gz", compresslevel=1) as shard:
        for index in range(MEMBERS):
            shard.add(clips[index % len(clips)], f"{index}.flac")
    loose = [AudioRef(str(clips[index % len(clips)])) for index in range(MEMBERS)]
    packed = [entry.audio for entry in entries(scratch / "shard.tar.gz", scratch)]
    for label, refs in (("files", loose), ("members of a .tar.gz", packed)):
        with timed(f"Inspecting {MEMBERS:,} short FLAC {label}", MEMBERS):
            for ref in refs:
                inspect_audio(ref)


def long_recording(data: Path, scratch: Path) -> None:
    sonnet = (data / "speech/librivox/en_sonnet1.mp3").read_bytes()
    path = scratch / "long.mp3"
    for copies in (14, 136):
        path.write_bytes(sonnet * copies)
        subprocess.run([sys.executable, "-c", PEAK_MEMORY, path], check=True)
    for label in ("first", "second"):
        with timed(f"Inspecting {SPANS} spans of 8 s across that MP3, {label} pass", SPANS):
            for start in range(0, 24 * SPANS, 24):
                inspect_audio(AudioRef(str(path), start_s=start, end_s=start + 8))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        many_files(Path(folder))
        short_clips(Path(sys.argv[1]), Path(folder))
        long_recording(Path(sys.argv[1]), Path(folder))
