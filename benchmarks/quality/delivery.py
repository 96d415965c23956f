"""Whether captions say what was done to a sentence, and how much they say, through default runs.

One sentence in five of some readings is slowed, sped up, raised, lowered, made louder or softer. RESULTS.md
says what was tuned on these recordings.
"""

import json
from collections import Counter
from itertools import chain, count, cycle
from pathlib import Path

import numpy as np
import parselmouth
import polars as pl
import soundfile
from parselmouth.praat import call

from benchmarks.figures import Figures, share
from benchmarks.running import mosscap, query
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.fitting.shipped.corpus import all_takes, read_takes
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE

CHANGES = {
    "pace-": lambda wave: stretched(wave, 0.7),
    "pace+": lambda wave: stretched(wave, 1.4),
    "pitch+": lambda wave: transposed(wave, 4.5),
    "pitch-": lambda wave: transposed(wave, -4.5),
    "loudness+": lambda wave: wave * 10 ** (9 / 20),
    "loudness-": lambda wave: wave * 10 ** (-9 / 20),
}
FORM = "{rate:.0%} ({count} of {total})"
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
    takes: dict[tuple[str, str], list[np.ndarray]] = {}
    for take in read_takes(speech, "librivox", "emodb"):
        if take.emotion in (None, "neutral"):
            name = take.speaker if take.emotion else take.path.stem
            parts = takes.setdefault((name, take.language), [])
            parts += [load_audio(take.path), np.zeros(round(0.7 * RATE))]
    # The gain leaves room for 9 dB more.
    return {name: (language, 0.3 * np.concatenate(own)) for (name, language), own in takes.items()}


def run(folder: Path, recordings: dict[str, tuple[str, np.ndarray]]) -> pl.DataFrame:
    """Each sentence, with the slots of its caption and its clip's instruction."""
    for name, (language, wave) in recordings.items():
        (folder / "audio" / language).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / "audio" / language / f"{name}.flac", wave, RATE)
    mosscap("run", folder / "audio", "-p", folder)
    rows = query(folder, SENTENCES)
    stored = query(folder, "SELECT clip FROM stored_captions WHERE clip NOTNULL")
    clips = {clip["id"]: clip for clip in (json.loads(row["clip"]) for row in stored)}
    lines = {name: iter(clip["sentences"]) for name, clip in clips.items()}
    for row in rows:
        line = next(lines[row["clip_id"]]) if row["clip_id"] else {}
        row["slots"] = [*line.get("delivery", []), *line.get("emotions", [])]
        row["concepts"] = list(map(concept_of, row["slots"]))
        clip = clips.get(row["clip_id"], {})
        row["only_gender"] = clip.get("who", "").count(" ") == 1 and not {"voice", "pace"} & clip.keys()
    return pl.DataFrame(rows, infer_schema_length=None)


def changed_copies(
    originals: dict, sentences: pl.DataFrame
) -> tuple[dict, list[tuple[str, float, float, str]]]:
    """The copies, and each changed sentence's copy, span and change."""
    # Praat draws random numbers to stretch unvoiced sound, which would move the figures from run to run.
    parselmouth.praat.run("random_initializeWithSeedUnsafelyButPredictably(0)")
    copies, changed, kinds, places = {}, [], cycle(CHANGES), count()
    usable = sentences.filter(pl.col("rejected").is_null(), pl.col("end_s") - pl.col("start_s") > 1)
    for name, (language, wave) in originals.items():
        own = usable.filter(name=name)
        for _ in range(EVERY):
            pieces, done, copy = [], 0, f"{name}-{(place := next(places))}"
            for start_s, end_s in own.select("start_s", "end_s").rows()[place % EVERY :: EVERY]:
                first, stop, change = round(start_s * RATE), round(end_s * RATE), next(kinds)
                pieces += [wave[done:first], CHANGES[change](wave[first:stop])]
                length = sum(map(len, pieces))
                changed.append((copy, (length - len(pieces[-1])) / RATE, length / RATE, change))
                done = stop
            copies[copy] = language, np.concatenate([*pieces, wave[done:]])
    return copies, changed


def changes(data: Path, folder: Path) -> Figures:
    originals = readings(data / "speech")
    talk = {f"meeting-{take.path.stem}": ("en", load_audio(take.path)) for take in all_takes(data, "ami")}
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
    untouched = after.filter(~pl.col("index").is_in(touched), pl.col("rejected").is_null())
    yield "Changes captioned in the right direction", share(chain(*found.values()), FORM), "≥ 90%"
    for change, cases in found.items():
        yield f"{change}: captioned", share(cases, FORM), ""
        invented = untouched["concepts"].list.contains(change)
        yield f"{change}: on untouched sentences", share(invented, FORM), "≤ 10%"
    kept = plain.filter(pl.col("rejected").is_null())
    kinds = {"meetings": ("^meeting", "20-60%"), "LibriVox readings": ("^(?:en_sonnet|de_simpl)", "≤ 50%")}
    for kind, (names, bar) in kinds.items():
        own = kept.filter(pl.col("name").str.contains(names))
        yield f"Sentences captioned in the {kind}", share(own["caption"].is_not_null(), FORM), bar
    yield "Instructions that hold only gender", share(kept.unique("clip_id")["only_gender"], FORM), "≤ 5%"
    rungs = Counter(slot.rpartition(":")[2][0] for slots in kept["slots"] for slot in slots)
    yield "Phrases on each rung, mildest first", ", ".join(str(rungs[each]) for each in "1234"), "mild first"


SECTIONS = (changes,)
