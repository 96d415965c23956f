"""Times everything after the models on large synthetic stores, and a run with nothing to do.

    python -m benchmarks.speed.scale DATA [PART...]

The stores hold LAION's real score vectors with noise added. No audio is decoded: clips are empty files that
count as already cut, as they are after any edit of the wording.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl
import tomlkit

from benchmarks.running import in_own_process, measured, mosscap, query, run_parts, timed
from mosscap_assets.project import Project
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.alignments import Transcribe
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.stages.raw_audio import Inspect
from mosscap_assets.stages.sentence_scores import Score
from mosscap_assets.training_prompts.export import choices, origins, write
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_resources.scorers.base import EMBEDDING_SIZE
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS, RANGES
from mosscap_resources.store.store import Store, with_keys
from mosscap_resources.store.tables import StoreTable, create_tables
from mosscap_resources.workers.pool import Workers

SENTENCE_S = 5.0
TEXT = "This is a sentence of about the usual length for a reader."
MEASURED = {"pace": (4.8, 0.5), "pitch": (8.0, 1.5), "range": (7.0, 1.5), "loudness": (-22.0, 2.5)}
"""Mean and standard deviation."""
COUNT_AUDIO_READS = """
import sys
from mosscap_assets.cli.main import app
reads = []
sys.addaudithook(lambda event, args: event == "open" and str(args[0]).endswith(".wav") and reads.append(1))
app(sys.argv[1:], standalone_mode=False)
print(len(reads))
"""


def invented(task, rows):
    """Stands in for a task that reads audio while a store is built."""
    return patch.multiple(
        task, prepare=lambda *_: None, __call__=lambda _, batch, *__: rows(batch.recordings)
    )


def build(data: Path, folder: Path, files: int, each: int) -> Path:
    for number in range(files):
        path = folder / "audio" / f"{number // 1000}" / f"{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))
    settings = {
        "inputs": {"paths": ["audio"], "language": "en"},
        "baseline": {"source": "corpus"},
        "workers": {"shard_minutes": 60},
    }
    settings_file().save(folder, settings)
    project = Project.open(folder)
    GRAPH.set_up(project)
    real = [json.loads(line) for line in (data / "scores" / "clip_scores.jsonl").read_text().splitlines()]
    names, random = [*DIMENSIONS, "genuineness"], np.random.default_rng(0)
    vectors = np.array([[(row | row["voicenet"])[name] for name in names] for row in real])

    def spans(shard):
        start = pl.col("n") * SENTENCE_S + 0.3
        return (
            shard.select("recording_id")
            .join(pl.DataFrame({"n": range(each)}), how="cross", maintain_order="left_right")
            .select(
                "recording_id",
                sentence_id=pl.format("{}-{}", "recording_id", "n"),
                start_s=start,
                end_s=start + 4.4,
                cut_start_s=start - 0.2,
                cut_end_s=start + 4.6,
                text=pl.lit(TEXT),
                speaker=pl.lit("voice-1"),
                pause_after_s=0.6,
                clean_cut_after=True,
            )
        )

    def scores(shard):
        ids = spans(shard).select("recording_id", "sentence_id", scorer=pl.lit("probe"))
        values = np.repeat(random.choice(vectors, shard.height), each, 0)
        values += random.normal(0, 0.6, values.shape)
        columns = {name: np.clip(column, *RANGES[name]) for name, column in zip(names, values.T, strict=True)}
        columns |= {
            name: np.minimum(random.exponential(0.8, ids.height), 4) * (random.random(ids.height) < 0.1)
            for name in EMOTIONS
        }
        columns |= {name: random.normal(*normal, ids.height) for name, normal in MEASURED.items()}
        embeddings = (
            random.normal(0, 7, (ids.height, EMBEDDING_SIZE)) + 3 * (np.arange(ids.height) % 2)[:, None]
        )
        return ids.hstack(pl.DataFrame(columns | {"embedding": list(map(bytes, embeddings.astype(np.int8)))}))

    def lengths(shard):
        return shard.select(
            "recording_id", duration_s=each * SENTENCE_S, sample_rate=24000, mix=[1.0], truncated=False
        )

    def touch(export, clips, *_):
        for name in clips["audio"]:
            (export / name).parent.mkdir(parents=True, exist_ok=True)
            (export / name).touch()

    run = Workers.run
    here = patch.object(Workers, "run", lambda *given: run(*given[:4]))  # no other process has the stand-ins
    with here, invented(Inspect, lengths), invented(Transcribe, spans), invented(Score, scores):
        for stage in GRAPH.stages:
            stage.materialize(GRAPH.lineage(project), "en")

    with patch.object(write, "cut_clips", touch):
        GRAPH.stages[-1].output.write(GRAPH.lineage(project))
    return folder


def built(data: Path, scratch: Path, files: int, each: int) -> Path:
    folder = scratch / f"{files}x{each}"
    if not folder.exists():
        in_own_process(build, data, folder, files, each)
        mosscap("run", "-p", folder, "--set=augment.seed=1")
    return folder


def recaption(data: Path, scratch: Path) -> None:
    folder = built(data, scratch, 1000, 100)
    with GRAPH.connect(folder) as connection:
        bare = timed(
            connection.view("sentence_scores").write_parquet, str(scratch / "rewritten.parquet")
        ).seconds
    lexicon = folder / "lexicon.toml"
    edited = lexicon.read_text("utf-8").replace('"flat, measured read"', '"plain, level read"')
    lexicon.write_text(edited, "utf-8")
    run = mosscap("run", "-p", folder)
    print(
        f"Lexicon edit, 100,000 sentences: {run.seconds:.1f} s, {run.seconds / bare:.0f}x a bare rewrite "
        f"of {bare:.2f} s (bar: 20x, or 15 s)"
    )


def labels(data: Path, scratch: Path) -> None:
    """Every other sentence's embedding is shifted, so that there is a class to learn."""
    folder = built(data, scratch, 1000, 100)
    rows = query(folder, "SELECT sentence_id, text AS was FROM alignments ORDER BY md5(sentence_id) LIMIT 30")
    entries = [row | {"emotion": ("neutral", "bored")[int(row["sentence_id"][-1]) % 2]} for row in rows]
    (folder / "corrections.toml").write_text(tomlkit.dumps({"correction": entries}), "utf-8")
    reworded = mosscap("run", "-p", folder, "--set=captions.top_k=2")
    fitted, applied = mosscap("fit", "-p", folder, "--apply"), mosscap("run", "-p", folder)
    print(
        f"Learning 30 labels in 100,000 sentences: {fitted.seconds:.1f} s. Applying them: "
        f"{applied.seconds:.1f} s, {applied.seconds / reworded.seconds:.2f}x another edit of the captions"
    )
    for name in ("corrections.toml", "learnt.json"):
        (folder / name).unlink()
    mosscap("run", "-p", folder, "--set=captions.top_k=3")


def million(data: Path, scratch: Path) -> None:
    small, large = (
        mosscap("run", "-p", built(data, scratch, files, 100), "--set=baseline.statistic=mean")
        for files in (1000, 10_000)
    )
    print(
        f"Baseline to JSONL, 1M sentences against 100,000: {large.seconds / small.seconds:.1f}x the time "
        f"({large.seconds:.0f} s, {small.seconds:.0f} s; bar 40 s), {large.peak_gb:.1f} GB in the main "
        "process"
    )


def idle(data: Path, scratch: Path) -> None:
    small, large = (
        measured([sys.executable, "-c", COUNT_AUDIO_READS, "run", "-p", built(data, scratch, files, 1)])
        for files in (10_000, 100_000)
    )
    print(
        f"Nothing to do, 100,000 files against 10,000: {large.seconds / small.seconds:.1f}x the time "
        f"({large.seconds:.1f} s, {small.seconds:.1f} s), {large.output.split()[-1]} audio files opened"
    )


def choosing_seconds(sentences: int, each: int, how: str) -> tuple[float, float]:
    """CPU seconds for the split and for references, with a clip for each sentence, the dearest case.

    Recordings of one sentence have named speakers, and longer ones a detected voice of their own.
    """
    n, recording = pl.col("n"), pl.col("n") // each
    speaker = pl.format("speaker {}", n // 50) if each == 1 else pl.lit("voice-1")
    rows = pl.DataFrame({"n": range(sentences)}).select(
        clip_id=n.hash().cast(pl.String),
        recording_id=recording.cast(pl.String),
        language_code=pl.when(n // 1000 % 10 == 0).then(pl.lit("de")).otherwise(pl.lit("en")),
        speaker=speaker,
        clip_start_s=n % each * SENTENCE_S,
        clip_end_s=n % each * SENTENCE_S + 4.8,
        frames=60,
        audio=n.cast(pl.String),
        emotions=pl.when(n % 10 == 0).then(pl.concat_list((n % 70).cast(pl.String))),
        gender=pl.when(n // 100 % 2 == 0).then(pl.lit("female")).otherwise(pl.lit("male")),
        variant=0,
        spare=False,
        corrected=False,
    )
    voices = rows["recording_id", "speaker"].unique(maintain_order=True)
    vectors = np.random.default_rng(0).normal(size=(voices.height, 96 if each > 1 else 1))
    prints = pl.Series(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).arr.to_list()
    recordings = voices.with_columns(
        *(pl.col("recording_id").alias(name) for name in ("content_id", "source")),
        *(pl.lit(None, pl.Int64).alias(name) for name in ("channel", "span_start_s")),
        copy_of=pl.lit(None, pl.String),
    )
    with duckdb.connect() as connection:
        connection.register("stored_training_prompts", rows)
        connection.register(
            "stored_alignments", voices.with_columns(voiceprint=pl.when(each > 1).then(prints))
        )
        start = time.process_time()
        clips = origins.described_clips(connection, recordings)
        clips = choices.choose(connection, clips, ExportSettings(validation_share=0.05, split=how))
    return time.process_time() - start, timed(choices.with_references, clips, 0.5, 0).cpu_seconds


def splits(data: Path, scratch: Path) -> None:
    choosing_seconds(10_000, 2, "auto")  # for its imports
    for each, how in ((100, "by_speaker"), (1, "within_speakers")):
        small, large = (choosing_seconds(sentences, each, how) for sentences in (100_000, 1_000_000))
        for name, few, many in zip((f"Split {how}", "References"), small, large, strict=True):
            print(
                f"{name}, {each} to a recording, 1M sentences against 100,000: {many / few:.1f}x the CPU "
                f"time ({many:.1f} s, {few:.2f} s)"
            )


def clean(data: Path, scratch: Path) -> None:
    """The rewriting of `mosscap clean`, where each part holds 1,000 results and one is not current."""
    for parts in (100, 400, 1000):
        store, indexes = Store(Path(tempfile.mkdtemp(dir=scratch))), []
        create_tables(store, [StoreTable("stage", pl.Schema({"recording_id": pl.String}))])
        for part in range(parts):
            rows = pl.DataFrame({"recording_id": [f"{part}-{each}" for each in range(1000)]})
            indexes.append(store.add("stage", with_keys(rows, ["recording_id"]), rows)[1:])
        store.publish("stage", "en", pl.concat(indexes), {})
        seconds = timed(store.compact, "stage").cpu_seconds + timed(store.sweep, "stage").cpu_seconds
        assert store.stored("stage").height == parts * 999
        print(f"{parts:>5} parts: {seconds:5.1f} CPU s, {1000 * seconds / parts:.1f} ms a part")


if __name__ == "__main__":
    run_parts(__doc__, recaption, labels, million, idle, splits, clean)
