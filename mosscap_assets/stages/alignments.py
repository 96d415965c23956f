"""Turns recordings into timed sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.model_outputs import ModelOutputs
from mosscap_assets.alignment.sentence import ALIGNMENT_COLUMNS, Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.engine.recording_stage import ModelStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Check, Resource
from mosscap_assets.project import Project
from mosscap_assets.stages.raw_audio import ALIGNMENT_INPUTS, RAW_AUDIO
from mosscap_resources.asr.registry import (
    AsrSettings,
    asr_identity,
    detector_identity,
    prepare_asr,
)
from mosscap_resources.diarization.diarizer import diarizer_identity, prepare_diarizer
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import DECODER_VERSION, Span, sentence_id_of
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.store.recordings import is_unchanged, recordings_in, text_columns
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.workers.base import Advance

MODEL_OUTPUTS = StoreTable(
    "model_outputs", pl.Schema({**text_columns("recording_id", "name"), "value": pl.Binary})
)


@dataclass(frozen=True)
class Transcribe:
    alignment: AlignmentSettings
    asr: AsrSettings
    speakers: SpeakerSettings
    compute: ComputeSettings

    def prepare(self, languages: Sequence[str]) -> None:
        prepare_asr(self.asr, languages)
        prepare_diarizer(self.speakers)

    def __call__(self, batch: Batch, client: ModelClient, advance: Advance) -> pl.DataFrame:
        recordings = list(recordings_in(batch.recordings, with_transcripts=True))
        models = self.asr, self.speakers, self.compute
        outputs = {each.recording_id: ModelOutputs() for each in recordings}
        for recording_id, name, value in batch.cached(MODEL_OUTPUTS).iter_rows():
            outputs[recording_id].stored[name] = value
        results = align(recordings, self.alignment, *models, client, advance, batch.store.scratch(), outputs)
        rows = [row for recording_id, result in results for row in _rows(recording_id, result)]
        unchanged = (each.recording_id for each in recordings if is_unchanged(each))
        new = [
            (recording_id, *each) for recording_id in unchanged for each in outputs[recording_id].new.items()
        ]
        batch.add_to_cache(MODEL_OUTPUTS, pl.DataFrame(new, MODEL_OUTPUTS.columns, orient="row"))
        return pl.DataFrame(rows, schema=ALIGNMENTS.columns)


def _rows(recording_id: str, result: list[Sentence] | BadRecording) -> Iterator[dict[str, Any]]:
    if not result:
        result = BadRecording(RejectionReason.NO_SPEECH)
    if isinstance(result, BadRecording):
        yield {"recording_id": recording_id, "rejected": result.reason, "detail": result.detail}
        return
    seen: Counter[str] = Counter()
    for sentence in result:
        sentence_id = sentence_id_of(recording_id, Span(sentence.start_s, sentence.end_s))
        seen[sentence_id] += 1
        if seen[sentence_id] > 1:  # unspoken passages of a transcript have no length, and can coincide
            sentence_id += f"-{seen[sentence_id]}"
        yield {"recording_id": recording_id, "sentence_id": sentence_id, **asdict(sentence)}


def _task(project: Project) -> Transcribe:
    settings = project.settings
    return Transcribe(settings.alignment, settings.asr, settings.speakers, settings.compute)


def _models(project: Project, language: str = "en") -> dict[str, object]:
    settings = project.settings
    return {
        "the speaker model": diarizer_identity(settings.speakers, settings.compute),
        "the ASR model": asr_identity(settings.asr, settings.compute, language),
        "the language detector": detector_identity(),
    }


ALIGNMENTS = ModelStage[Project](
    name="alignments",
    description="One row is a sentence: its words, times, speaker and the measured silences in and after it.",
    version=5,
    reads=(RAW_AUDIO,),
    input_columns=ALIGNMENT_INPUTS,
    settings=("asr", "alignment", "speakers", "compute.precision"),
    files=_models,
    # Only the model that hears this language counts, so a new Whisper leaves English alone.
    key_inputs=lambda project, language: (project.settings.alignment, *_models(project, language).values()),
    resources=(Resource("asr", "Speech recognition and speaker detection.", lambda _: ("asr", "speakers")),),
    columns=pl.Schema({**text_columns("recording_id", "sentence_id"), **ALIGNMENT_COLUMNS}),
    label="Transcribing",
    task=_task,
    cache=MODEL_OUTPUTS,
    cache_inputs=lambda project, language: (_models(project, language)["the ASR model"], DECODER_VERSION),
    checks=(
        Check(
            "times_in_order",
            "Each sentence lies inside its cut and its recording, and after the sentence before it.",
            """
            SELECT sentence_id, start_s, end_s, cut_start_s, cut_end_s, duration_s
            FROM alignments SEMI JOIN recordings USING (recording_id) JOIN raw_audio USING (recording_id)
            QUALIFY NOT (
                0 <= cut_start_s AND cut_start_s <= start_s AND start_s < end_s AND end_s <= cut_end_s
                AND cut_end_s <= duration_s + 0.002
                AND start_s >= lag(end_s, 1, 0) OVER (PARTITION BY recording_id ORDER BY start_s)
            )
            """,
        ),
    ),
    view_select="* EXCLUDE (rejected, detail, voiceprint)",
    view_where="rejected IS NULL",
    rejections="""
        SELECT source, sentence_id, a.rejected, coalesce(a.detail, a.text), recording_id,
               coalesce(end_s - start_s, duration_s)
        FROM stored_alignments a JOIN raw_audio USING (recording_id)
        WHERE a.rejected IS NOT NULL
          AND NOT EXISTS (FROM captions c WHERE c.sentence_id = a.sentence_id)  -- kept in review
    """,
)
