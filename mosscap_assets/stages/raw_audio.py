"""Finds the inputs, hashes their content, and settles each recording's length and language."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from mosscap_assets.captioning.sentence_table import RECORDING_COLUMNS
from mosscap_assets.corrections.replacements import INPUTS_TABLE, with_earlier_ids, with_replaced
from mosscap_assets.engine.input_stage import USABLE, InputAnalysis, InputStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.project import Project
from mosscap_resources.asr.registry import detector_identity, prepare_detector
from mosscap_resources.audio.duplicates import find_originals
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.inference.client import Job, ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import DECODER_VERSION, AudioRef, Recording
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.cache import ScanCache
from mosscap_resources.sources.fingerprint import fingerprint_inputs
from mosscap_resources.sources.path_pattern import PathPattern
from mosscap_resources.sources.result import save_unused
from mosscap_resources.sources.scan import scan
from mosscap_resources.store.recordings import (
    ENTRY_COLUMNS,
    INFO_COLUMNS,
    audio_refs,
    entry_row,
    recordings_in,
    text_columns,
)
from mosscap_resources.store.store import SCAN_CACHE_FOLDER
from mosscap_resources.store.tables import StoreTable, conform
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.workers.base import Advance

ALIGNMENT_INPUTS = ("language", "text", "words", "turns", "speaker", "speaker_count", "cues", "other_texts")
CAPTION_INPUTS = tuple(RECORDING_COLUMNS)
_METADATA = [fact for fact in (*ALIGNMENT_INPUTS, *CAPTION_INPUTS, "domain") if fact in ENTRY_COLUMNS]
_MISSING_METADATA = pl.sum_horizontal(pl.col(_METADATA).is_null())
_BYTES = pl.coalesce("member_size", "file_size")
_SPAN_S = pl.col("span_end_s") - pl.col("span_start_s").fill_null(0)
INSPECTIONS = StoreTable(
    "inspections",
    pl.Schema({**text_columns("recording_id", "rejected", "detail"), **INFO_COLUMNS}),
)
LANGUAGES = StoreTable("languages", pl.Schema(text_columns("recording_id", "language", "rejected", "detail")))


def _find(project: Project) -> pl.DataFrame:
    inputs = project.settings.inputs
    if not inputs.paths:
        raise MosscapError(
            f"{project.folder} has no inputs yet. Name some: mosscap run AUDIO -p {project.folder}",
            in_ui=f"{project.folder} has no inputs yet. Name some as inputs.paths in mosscap.toml.",
        )
    with progress_bar("Listing inputs", 1, "MB") as bar:

        def show(done: int, total: int) -> None:
            bar.total = total / 1e6
            bar.update(done / 1e6 - bar.n)

        found = scan(
            inputs.paths,
            language=inputs.language or None,
            languages=inputs.languages,
            pattern=PathPattern(inputs.pattern) if inputs.pattern else None,
            cache_dir=project.store.folder / SCAN_CACHE_FOLDER,
            exclude=project.own_folders,
            progress=show,
        )
    save_unused(project.store.folder, found.unused)
    refused = ({"source": row.source, "rejected": row.reason, "detail": row.detail} for row in found.refused)
    table = pl.DataFrame([*map(entry_row, found.entries), *refused], schema=ENTRY_COLUMNS)
    return _reject_duplicates(table).sort("path", "member_offset", "span_start_s", "channel", "source")


def _reject_duplicates(table: pl.DataFrame) -> pl.DataFrame:
    """Of byte-identical inputs, keep the one with the most metadata."""
    table = table.sort(_MISSING_METADATA, *_METADATA, "source")
    is_copy = pl.col("recording_id").is_not_null() & ~pl.col("recording_id").is_first_distinct()
    original = pl.col("source").first().over("recording_id")
    return table.with_columns(
        rejected=pl.when(is_copy).then(pl.lit(RejectionReason.DUPLICATE)).otherwise("rejected"),
        detail=pl.when(is_copy).then("the same audio as " + original).otherwise("detail"),
    )


def _relate(project: Project, table: pl.DataFrame) -> pl.DataFrame:
    """Settles which inputs are earlier ones in another form, and which are copies of each other."""
    store, corrections = project.store, project.written_corrections
    corrected = {entry.recording_id for entry in (*corrections.sentences, *corrections.speakers)} - {""}
    before = pl.concat([RAW_AUDIO.columns.to_frame(), *store.all_published(RAW_AUDIO.name)])
    if lost := corrected - set(before.filter(pl.col("recording_id").is_in(list(corrected)))["recording_id"]):
        # A recording that was taken out in an earlier run is still known by its inspection.
        stored = store.stored(INSPECTIONS.name).filter(pl.col("recording_id").is_in(list(lost)))
        if stored.height:
            before = pl.concat([before, conform(store.read(INSPECTIONS.name, stored), RAW_AUDIO.columns)])
    table = _mark_near_duplicates(project, with_earlier_ids(table, before))
    return with_replaced(table, before, corrected)


def _mark_near_duplicates(project: Project, table: pl.DataFrame) -> pl.DataFrame:
    """A take's original is the copy with the most metadata, then the widest bandwidth."""
    if (copies := project.settings.inputs.copies) == "ignore":
        return table
    bytes_per_s = _BYTES / pl.col("duration_s")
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


class Inspect:
    def prepare(self, languages: Sequence[str]) -> None:
        """Decoding needs no model."""

    def __call__(self, batch: Batch, client: ModelClient, advance: Advance) -> pl.DataFrame:
        from mosscap_resources.audio.decode import inspect_audio

        def inspect(given: tuple[str, AudioRef, int | None]) -> dict[str, Any]:
            with _result_row(given[0], advance) as row:
                row |= asdict(inspect_audio(*given[1:]))
            return row

        rows = batch.recordings
        inputs = zip(rows["recording_id"], audio_refs(rows), rows["channel"], strict=True)
        return pl.DataFrame(list(client.map(inspect, inputs)), schema=INSPECTIONS.columns)


@dataclass(frozen=True)
class DetectLanguage:
    compute: ComputeSettings

    def prepare(self, languages: Sequence[str]) -> None:
        prepare_detector()

    def __call__(self, batch: Batch, client: ModelClient, advance: Advance) -> pl.DataFrame:
        from mosscap_resources.asr.language_id import MAX_HELD_S, detect_language

        def detect(recording: Recording) -> Job[dict[str, Any]]:
            with _result_row(recording.recording_id, advance) as row:
                if not (
                    language := (yield from detect_language(recording.audio, recording.info, self.compute))
                ):
                    raise BadRecording(RejectionReason.NO_SPEECH)
                row["language"] = language
            return row

        recordings = recordings_in(batch.recordings)
        rows = client.run_batched(detect, recordings, lambda each: min(each.info.duration_s, MAX_HELD_S))
        return pl.DataFrame(list(rows), schema=LANGUAGES.columns)


@contextmanager
def _result_row(recording_id: str, advance: Advance) -> Iterator[dict[str, Any]]:
    """A row for the block to fill. It gets the rejection instead if the block raises BadRecording."""
    row = {"recording_id": recording_id}
    try:
        yield row
    except BadRecording as error:
        row |= {"rejected": error.reason, "detail": error.detail}
    advance(1)


_LEADING = "recording_id, source, language, duration_s, sample_rate, truncated"
_HIDDEN = "rejected, detail, fingerprint, sound_id, replaces, file_size, file_mtime_ns"

RAW_AUDIO: InputStage[Project] = InputStage(
    name=INPUTS_TABLE,
    description="One row is a recording: its source, decoded length, language and supplied labels.",
    version=4,
    settings=("inputs",),
    files=lambda _: {"the language detector": detector_identity()},
    columns=pl.Schema({**ENTRY_COLUMNS, **INFO_COLUMNS, **text_columns("copy_of", "replaces")}),
    find=_find,
    fingerprint=lambda project: fingerprint_inputs(project.settings.inputs.paths, project.own_folders),
    clean_cache=lambda project, inputs: ScanCache(project.store.folder / SCAN_CACHE_FOLDER).keep_only(
        set(inputs["content_id"]), set(inputs.drop_nulls("member_offset")["path"])
    ),
    analyses=(
        InputAnalysis(
            INSPECTIONS,
            "Reading",
            needed=pl.lit(True),
            key_inputs=lambda _: DECODER_VERSION,
            task=lambda _: Inspect(),
            settle=_relate,
            may_crash=True,
            # Ten seconds of an MP3 take about as long as opening a file.
            size=1 + pl.coalesce(_SPAN_S, _BYTES / 16_000, 0) / 10,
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
