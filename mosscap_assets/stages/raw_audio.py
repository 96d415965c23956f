"""Finds the inputs, hashes their content, and settles each recording's length and language."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import polars as pl

from mosscap_assets.engine.input_stage import USABLE, InputAnalysis, InputStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.project import Project
from mosscap_resources.asr.registry import detector_identity, prepare_detector
from mosscap_resources.audio.duplicates import find_originals
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import asked_at_once_s, together
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.listing import listing
from mosscap_resources.sources.scan import scan
from mosscap_resources.sources.unused import save_unused
from mosscap_resources.store.recordings import (
    ENTRY_COLUMNS,
    INFO_COLUMNS,
    Row,
    audio_info,
    audio_ref,
    entry_row,
    text_columns,
)
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.workers.base import Advance

ALIGNMENT_INPUTS = ("language", "text", "words", "turns", "speaker", "speaker_count", "cues", "other_texts")
CAPTION_INPUTS = ("gender", "age", "scene", "persona", "bandwidth_hz")
_METADATA = [fact for fact in (*ALIGNMENT_INPUTS, *CAPTION_INPUTS, "domain") if fact in ENTRY_COLUMNS]
_MISSING_METADATA = pl.sum_horizontal(pl.col(_METADATA).is_null())
INSPECTIONS = StoreTable(
    "inspections",
    pl.Schema({**text_columns("recording_id", "rejected", "detail"), **INFO_COLUMNS}),
)
LANGUAGES = StoreTable("languages", pl.Schema(text_columns("recording_id", "language", "rejected", "detail")))


def _find(project: Project) -> pl.DataFrame:
    inputs = project.settings.inputs
    if not inputs.paths:
        raise MosscapError(
            f"{project.folder} has no inputs yet. Name some: mosscap run AUDIO -p {project.folder}"
        )
    with progress_bar("Listing inputs", 1, "MB") as bar:

        def show(done: int, total: int) -> None:
            bar.total = total / 1e6
            bar.update(done / 1e6 - bar.n)

        found = scan(
            inputs.paths,
            language=inputs.language or None,
            languages=inputs.languages,
            cache_dir=project.store.folder / "hashes",
            exclude=project.own_folders,
            progress=show,
        )
    save_unused(project.store.folder, found.unused)
    refused = ({"source": row.source, "rejected": row.reason, "detail": row.detail} for row in found.refused)
    table = pl.DataFrame([*map(entry_row, found.entries), *refused], schema=ENTRY_COLUMNS)
    return _reject_duplicates(table).sort("path", "member_offset", "span_start_s", "channel", "source")


def _reject_duplicates(table: pl.DataFrame) -> pl.DataFrame:
    """Of byte-identical inputs, keep the one that the user said most about."""
    table = table.sort(_MISSING_METADATA, *_METADATA, "source")
    is_copy = pl.col("recording_id").is_not_null() & ~pl.col("recording_id").is_first_distinct()
    original = pl.col("source").first().over("recording_id")
    return table.with_columns(
        rejected=pl.when(is_copy).then(pl.lit(RejectionReason.DUPLICATE)).otherwise("rejected"),
        detail=pl.when(is_copy).then("the same audio as " + original).otherwise("detail"),
    )


def _mark_near_duplicates(project: Project, table: pl.DataFrame) -> pl.DataFrame:
    """A take's original is the copy that the user said most about, then the fullest in sound."""
    if (copies := project.settings.inputs.copies) == "ignore":
        return table
    bytes_per_s = pl.coalesce("member_size", "file_size") / pl.col("duration_s")
    # Lossless copies sound alike, and the shortest has had nothing added.
    is_lossless = pl.col("source").str.contains(r"(?i)\.(wav|flac|aiff?|w64|wv)$")
    fullness = pl.when(is_lossless).then(-pl.col("duration_s")).otherwise(bytes_per_s)
    takes = (
        table.with_row_index("row")
        .filter(USABLE & pl.col("fingerprint").is_not_null())
        .sort(_MISSING_METADATA, -(pl.col("bandwidth_hz") // 2000), ~is_lossless, -fullness, "recording_id")
    )
    originals = takes.select("recording_id", "source")[find_originals(takes["fingerprint"].to_list())]
    notes = takes.select("row", "recording_id", copy_of=originals["recording_id"])
    if copies == "reject":
        notes = notes.with_columns(
            rejected=pl.lit(RejectionReason.DUPLICATE), detail="the same take as " + originals["source"]
        )
    notes = notes.filter(pl.col("copy_of") != pl.col("recording_id"))
    return table.with_row_index("row").update(notes, on="row").drop("row")


@dataclass(frozen=True)
class Inspect:
    compute: ComputeSettings

    def prepare(self, languages: Sequence[str]) -> None:
        """Decoding needs no model."""

    def __call__(self, batch: Batch, advance: Advance) -> pl.DataFrame:
        from mosscap_resources.audio.decode import inspect_audio

        def inspect(row: Row) -> Row:
            return asdict(inspect_audio(audio_ref(row), row["channel"]))

        return _each(batch, INSPECTIONS, inspect, lambda _: 0, advance, self.compute)


@dataclass(frozen=True)
class DetectLanguage:
    compute: ComputeSettings

    def prepare(self, languages: Sequence[str]) -> None:
        prepare_detector()

    def __call__(self, batch: Batch, advance: Advance) -> pl.DataFrame:
        from mosscap_resources.asr.language_id.detection import MAX_HELD_S, detect_language

        def detect(row: Row) -> Row:
            if language := detect_language(audio_ref(row), audio_info(row), self.compute):
                return {"language": language}
            raise BadRecording(RejectionReason.NO_SPEECH)

        return _each(
            batch, LANGUAGES, detect, lambda row: min(row["duration_s"], MAX_HELD_S), advance, self.compute
        )


def _each(
    batch: Batch,
    table: StoreTable,
    examine: Callable[[Row], Row],
    held_s: Callable[[Row], float],
    advance: Advance,
    compute: ComputeSettings,
) -> pl.DataFrame:
    """`held_s` is how much of a recording stays in memory while it waits for a model."""

    def outcome(row: Row) -> Row:
        try:
            return {"recording_id": row["recording_id"], **examine(row)}
        except BadRecording as error:
            return {"recording_id": row["recording_id"], "rejected": error.reason, "detail": error.detail}
        finally:
            advance(1)

    groups = in_batches(batch.recordings.iter_rows(named=True), held_s, asked_at_once_s(compute))
    rows = [row for group in groups for row in together(outcome, group, compute)]
    return pl.DataFrame(rows, schema=table.columns)


_LEADING = "recording_id, source, language, duration_s, sample_rate, truncated"
_HIDDEN = "rejected, detail, fingerprint, file_size, file_mtime_ns"

RAW_AUDIO = InputStage[Project](
    name="raw_audio",
    description="One row is a recording: its content hash, decoded length and language. Adds the partitions.",
    version=2,
    settings=("inputs",),
    files=lambda _: {"the language detector": detector_identity()},
    columns=pl.Schema({**ENTRY_COLUMNS, **INFO_COLUMNS, **text_columns("copy_of")}),
    find=_find,
    fingerprint=lambda project: listing(project.settings.inputs.paths, project.own_folders),
    analyses=(
        InputAnalysis(
            INSPECTIONS,
            "Reading",
            needed=pl.lit(True),
            key_inputs=lambda _: None,
            task=lambda project: Inspect(project.settings.compute),
            settle=_mark_near_duplicates,
        ),
        InputAnalysis(
            LANGUAGES,
            "Finding languages",
            needed=pl.col("language").is_null(),
            key_inputs=lambda _: detector_identity(),
            task=lambda project: DetectLanguage(project.settings.compute),
        ),
    ),
    view_select=f"{_LEADING}, * EXCLUDE ({_LEADING}, {_HIDDEN})",
    view_where="rejected IS NULL",
    rejections="""
        SELECT source, NULL::VARCHAR, rejected, detail, recording_id, duration_s
        FROM stored_raw_audio WHERE rejected IS NOT NULL
    """,
)
