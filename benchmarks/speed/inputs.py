"""What finding and decoding inputs costs: python -m benchmarks.speed.inputs DATA [PART...]"""

import io
import json
import struct
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from benchmarks.running import run_parts
from mosscap_resources.audio.decode import inspect_audio, read_for_playback
from mosscap_resources.records import AudioRef, Entry, Span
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
PARQUET_PASS = """
import pathlib, re, sys, time
from mosscap_resources.audio.reading.storage import open_bytes
from mosscap_resources.sources.scan import scan
path, start = pathlib.Path(sys.argv[1]), time.process_time()
entries = scan([str(path)], language=None, cache_dir=path.parent / "cache", exclude=[]).entries
for entry in entries:
    with open_bytes(entry.audio) as data:
        assert data.read(4) == b"RIFF" and data.size == entry.audio.member_size
peak = int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) >> 10
print(f"{len(entries):,} rows, {path.stat().st_size >> 20:,} MB:", end=" ")
print(f"{time.process_time() - start:.1f} CPU seconds, peak memory {peak} MB")
"""


@contextmanager
def reported(label: str, count: int) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds = time.process_time() - start
    print(f"{label}: {seconds:.1f} CPU seconds, {1000 * seconds / count:.2f} ms each", flush=True)


def entries(path: Path, scratch: Path) -> list[Entry]:
    return scan([str(path)], language=None, cache_dir=scratch / "cache", exclude=[]).entries


def many_files(data: Path, scratch: Path) -> None:
    names = [f"{index // 1000}/{index}.wav" for index in range(FILES)]
    for name in names:
        path = scratch / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    manifest = scratch / "many.jsonl"
    rows = ({"audio": f"files/{name}", "text": name} for name in names)
    manifest.write_text("\n".join(map(json.dumps, rows)))
    entries(scratch / "files", scratch)
    for label, path in (("files", scratch / "files"), ("manifest rows", manifest)):
        with reported(f"Scanning {FILES:,} {label} again", FILES):
            entries(path, scratch)


def short_clips(data: Path, scratch: Path) -> None:
    clips = sorted((data / "speech/emodb").glob("*.flac"))
    with tarfile.open(scratch / "shard.tar.gz", "w:gz", compresslevel=1) as shard:
        for index in range(MEMBERS):
            shard.add(clips[index % len(clips)], f"{index}.flac")
    loose = [AudioRef(str(clips[index % len(clips)])) for index in range(MEMBERS)]
    packed = [entry.audio for entry in entries(scratch / "shard.tar.gz", scratch)]
    for label, refs in (("files", loose), ("members of a .tar.gz", packed)):
        with reported(f"Inspecting {MEMBERS:,} short FLAC {label}", MEMBERS):
            for ref in refs:
                inspect_audio(ref)


def long_recording(data: Path, scratch: Path) -> None:
    sonnet = (data / "speech/librivox/en_sonnet1.mp3").read_bytes()
    path = scratch / "long.mp3"
    for copies in (14, 136):
        path.write_bytes(sonnet * copies)
        subprocess.run([sys.executable, "-c", PEAK_MEMORY, path], check=True)
    for label in ("first", "second"):
        with reported(f"Inspecting {SPANS} spans of 8 s across that MP3, {label} pass", SPANS):
            for start in range(0, 24 * SPANS, 24):
                inspect_audio(AudioRef(str(path), start_s=start, end_s=start + 8))


def timed_labels(data: Path, scratch: Path) -> None:
    """A span and a turn or cue every 3.6 s. The scan reads no sound, so the file holds none."""
    for hours in (1, 10, 100):
        starts = [3.6 * index for index in range(1000 * hours)]
        clock = [f"{int(s // 3600):02}:{int(s // 60 % 60):02}:{s % 60:06.3f}" for s in starts]
        labels = {
            "rttm": (f"SPEAKER a 1 {start:.1f} 3 <NA> <NA> anna <NA> <NA>\n" for start in starts),
            "srt": (f"1\n{start} --> {end}\nHas never been surpassed.\n\n" for start, end in pairwise(clock)),
        }
        for suffix, lines in labels.items():
            (folder := scratch / f"{suffix}-{hours}").mkdir()
            (folder / "a.wav").write_text("a")
            (folder / f"a.{suffix}").write_text("".join(lines))
            spans = "".join(f"a.wav,{start:.1f},{start + 3.5:.1f}\n" for start in starts)
            (folder / "spans.csv").write_text("audio,start,end\n" + spans)
            with reported(f"{hours} h of .{suffix} against {len(starts):,} spans", len(starts)):
                found = entries(folder, scratch)
            assert all(entry.turns or entry.cues for entry in found[:-1]) and len(found) == len(starts)


def audiobook(data: Path, scratch: Path) -> None:
    with av.open(data / "speech/librivox/en_sonnet1.mp3") as source:
        frames = list(source.decode(audio=0))[:400]
    for hours in (1, 10):
        path = scratch / f"{hours}.m4b"
        with av.open(path, "w") as book:
            stream = book.add_stream("aac", rate=44_100, layout="mono", bit_rate=16_000)
            packets = [bytes(packet) for frame in frames for packet in stream.encode(frame)]
            for index in range(hours * 3600 * 44_100 // 1024):
                packet = av.Packet(packets[index % len(packets)])
                packet.stream, packet.time_base = stream, Fraction(1, 44_100)
                packet.pts = packet.dts = 1024 * index
                book.mux(packet)
        end_s = hours * 3600 - 10
        with reported(f"The first sentence played, at the end of a {hours} h M4B", 1):
            played = read_for_playback(AudioRef(str(path)), (1.0,), Span(end_s, end_s + 5), 32_000)
        assert len(played) == 160_000
        with reported(f"Inspecting {SPANS} spans of 8 s across it", SPANS):
            for start in np.linspace(0, end_s, SPANS):
                inspect_audio(AudioRef(str(path), start_s=start, end_s=start + 8))


def too_long(data: Path, scratch: Path) -> None:
    """Sparse files, with the header of a WAV written to a pipe."""
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 16_000, 32_000, 2, 16)
    for hours in (101, 1010):
        with (path := scratch / f"{hours}.wav").open("wb") as file:
            file.write(b"RIFF\xff\xff\xff\xffWAVE" + form + b"data\xff\xff\xff\xff")
            file.truncate(44 + hours * 3600 * 32_000)
        with reported(f"Refusing a WAV of {hours} hours", 1):
            [refusal] = scan([str(path)], language=None, cache_dir=scratch / "cache", exclude=[]).refused
        assert refusal.reason == "too_long"


def parquet(data: Path, scratch: Path) -> None:
    """The worst case: one row group, in the pages that pyarrow writes by default."""
    clip = io.BytesIO()
    soundfile.write(clip, np.random.default_rng(0).uniform(-1, 1, 32_000), 16_000, format="WAV")
    rows = [{"audio": {"bytes": clip.getvalue(), "path": "a.wav"}, "text": "Hello."}] * 1024
    chunk = pa.Table.from_pylist(rows)
    for chunks in (3, 30):
        path = scratch / f"{chunks}.parquet"
        pq.write_table(pa.concat_tables([chunk] * chunks), path, use_dictionary=False)
        subprocess.run([sys.executable, "-c", PARQUET_PASS, path], check=True)
        path.unlink()


if __name__ == "__main__":
    run_parts(__doc__, many_files, short_clips, long_recording, timed_labels, audiobook, too_long, parquet)
