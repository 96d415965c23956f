"""Whether captions say what was done to a sentence, and how much they say, through default runs.

Usage: python benchmarks/quality.py DATA delivery

One sentence in five of some readings is slowed, sped up, raised, lowered, made louder or softer. RESULTS.md
says what was tuned on these recordings.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path

import numpy as np
import parselmouth
import polars as pl
import soundfile
from parselmouth.praat import call

from benchmarks.running import MOSSCAP, measured
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.audio.decode import load_audio

RATE = 16_000
CHANGES = {
    "pace-": lambda wave: stretched(wave, 0.7),
    "pace+": lambda wave: stretched(wave, 1.4),
    "pitch+": lambda wave: transposed(wave, 4.5),
    "pitch-": lambda wave: transposed(wave, -4.5),
    "loudness+": lambda wave: wave * 10 ** (9 / 20),
    "loudness-": lambda wave: wave * 10 ** (-9 / 20),
}
EVERY = 5
"""Each reading is copied this many times, so that each of its sentences is changed once."""
SENTENCES = """
SELECT parse_filename(source, true) AS name, s.start_s, s.end_s, s.caption, s.rejected, s.clip_id
FROM sentences s ORDER BY source, s.start_s
"""


def stretched(wave: np.ndarray, speed: float) -> np.ndarray:
    return call(parselmouth.Sound(wave, RATE), "Lengthen (overlap-add)", 60, 600, 1 / speed).values[0]


def transposed(wave: np.ndarray, semitones: float) -> np.ndarray:
    """As the speaker would do it. Resampling would move the formants too, and so make another person."""
    manipulation = call(parselmouth.Sound(wave, RATE), "To Manipulation", 0.01, 60, 600)
    pitch = call(manipulation, "Extract pitch tier")
    call(pitch, "Multiply frequencies", 0, len(wave) / RATE, 2 ** (semitones / 12))
    call([pitch, manipulation], "Replace pitch tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0]


def readings(speech: Path) -> dict[str, tuple[str, np.ndarray]]:
    """The LibriVox readings, and each EmoDB actor's neutral sentences in a row."""
    rows = [json.loads(line) for line in (speech / "manifest.jsonl").read_text("utf-8").splitlines()]
    takes: dict[tuple[str, str], list[np.ndarray]] = {}
    for row in rows:
        if row["set"] == "librivox" or (row["set"], row.get("emotion")) == ("emodb", "neutral"):
            name = Path(row["audio"]).stem if row["set"] == "librivox" else row["speaker"]
            wave = load_audio(speech / row["audio"])
            takes.setdefault((name, row["language"]), []).extend([wave, np.zeros(round(0.7 * RATE))])
    # Room for 9 dB more.
    return {name: (language, 0.3 * np.concatenate(own)) for (name, language), own in takes.items()}


def run(folder: Path, recordings: dict[str, tuple[str, np.ndarray]]) -> pl.DataFrame:
    """Each sentence, with the slots of its caption and its clip's instruction."""
    for name, (language, wave) in recordings.items():
        (folder / "audio" / language).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / "audio" / language / f"{name}.flac", wave, RATE)
    measured([*MOSSCAP, "run", folder / "audio", "-p", folder])
    with GRAPH.connect(folder) as connection:
        rows = connection.sql(SENTENCES).pl().to_dicts()
        stored = connection.sql("SELECT clip FROM stored_captions WHERE clip NOTNULL").fetchall()
    clips = {clip["id"]: clip for clip in (json.loads(text) for (text,) in stored)}
    lines = {name: iter(clip["sentences"]) for name, clip in clips.items()}
    for row in rows:
        line = next(lines[row["clip_id"]]) if row["clip_id"] else {}
        row["slots"] = [*line.get("delivery", []), *line.get("emotions", [])]
        row["concepts"] = [slot.rpartition(":")[0] for slot in row["slots"]]
        clip = clips.get(row["clip_id"], {})
        row["only_gender"] = clip.get("who", "").count(" ") == 1 and not {"voice", "pace"} & clip.keys()
    return pl.DataFrame(rows, infer_schema_length=None)


def changed_copies(
    originals: dict, sentences: pl.DataFrame
) -> tuple[dict, list[tuple[str, float, float, str]]]:
    """The copies, and each changed sentence's copy, span and change."""
    copies, changed, changes, places = {}, [], cycle(CHANGES), count()
    for name, (language, wave) in originals.items():
        own = sentences.filter(
            pl.col("rejected").is_null(), pl.col("end_s") - pl.col("start_s") > 1, name=name
        )
        for _ in range(EVERY):
            pieces, done, copy = [], 0, f"{name}-{(place := next(places))}"
            for start_s, end_s in own.select("start_s", "end_s").rows()[place % EVERY :: EVERY]:
                first, stop, change = round(start_s * RATE), round(end_s * RATE), next(changes)
                pieces += [wave[done:first], CHANGES[change](wave[first:stop])]
                length = sum(map(len, pieces))
                changed.append((copy, (length - len(pieces[-1])) / RATE, length / RATE, change))
                done = stop
            copies[copy] = language, np.concatenate([*pieces, wave[done:]])
    return copies, changed


def share(what: str, cases: list[bool], bar: str = "") -> tuple[str, str, str]:
    return what, f"{np.mean(cases):.0%} ({sum(cases)} of {len(cases)})", bar


def report(data: Path) -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from figures(data, Path(scratch))


def figures(data: Path, folder: Path) -> Iterator[tuple[str, str, str]]:
    originals = readings(data / "speech")
    meetings = [*(data / "speech" / "ami").glob("*.flac"), *(data / "voices" / "ami").glob("*.ogg")]
    talk = {f"meeting-{path.stem}": ("en", load_audio(path)) for path in meetings}
    plain = run(folder / "plain", originals | talk)
    copies, changed = changed_copies(originals, plain)
    after = run(folder / "changed", copies).with_row_index()
    found: dict[str, list[bool]] = {change: [] for change in CHANGES}
    touched: set[int] = set()
    for name, start_s, end_s, change in changed:
        shared = pl.min_horizontal("end_s", end_s) - pl.max_horizontal("start_s", start_s)
        over = after.filter(shared > 0.1, name=name).sort(shared)
        touched |= set(over["index"])
        found[change].append(over.height > 0 and change in over["concepts"][-1])
    untouched = after.filter(~pl.col("index").is_in(touched), pl.col("rejected").is_null())[
        "concepts"
    ].to_list()
    yield share(
        "Changes captioned in the right direction",
        [case for each in found.values() for case in each],
        "≥ 90%",
    )
    for change, cases in found.items():
        yield share(f"{change}: captioned", cases)
        yield share(f"{change}: on untouched sentences", [change in each for each in untouched], "≤ 10%")
    kept = plain.filter(pl.col("rejected").is_null())
    kinds = {"meetings": ("^meeting", "20-60%"), "LibriVox readings": ("^(?:en_sonnet|de_simpl)", "≤ 50%")}
    for kind, (names, bar) in kinds.items():
        own = kept.filter(pl.col("name").str.contains(names))
        yield share(f"Sentences captioned in the {kind}", own["caption"].is_not_null().to_list(), bar)
    yield share("Instructions that hold only gender", kept.unique("clip_id")["only_gender"].to_list(), "≤ 5%")
    rungs = Counter(slot.rpartition(":")[2][0] for slots in kept["slots"] for slot in slots)
    yield "Phrases on each rung, mildest first", ", ".join(str(rungs[each]) for each in "1234"), "mild first"
