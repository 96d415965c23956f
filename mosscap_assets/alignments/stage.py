"""Stores one language's sentences."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import polars as pl

from mosscap_assets.alignment.align import align
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.model_work import Job, fill
from mosscap_assets.graph.outcome import Outcome
from mosscap_assets.graph.schemas import PARTS
from mosscap_assets.project import Project
from mosscap_assets.raw_audio.rows import Row, recording
from mosscap_assets.settings.model import Settings
from mosscap_resources.asr.registry import prepare_asr
from mosscap_resources.errors import BadRecording
from mosscap_resources.store.store import Store
from mosscap_resources.voices.speakers import prepare_speakers
from mosscap_resources.workers.pool import Advance, Workers


@dataclass(frozen=True)
class Transcriber:
    """The `asr` resource: the chosen back end, with voice activity and speaker detection."""

    settings: Settings

    def prepare(self, languages: list[str]) -> None:
        prepare_asr(self.settings.asr, languages)
        prepare_speakers(self.settings.speakers)

    def __call__(self, store: Store, shard: pl.DataFrame, advance: Advance) -> pl.DataFrame:
        settings = self.settings
        recordings = [recording(row) for row in shard.iter_rows(named=True)]
        results = align(
            recordings, settings.alignment, settings.asr, settings.speakers, settings.compute, advance
        )
        rows = [row for recording_id, result in results for row in _rows(recording_id, result)]
        return pl.DataFrame(rows, schema=PARTS["alignments"])


def materialize(project: Project, workers: Workers, asr: Transcriber, language: str) -> Outcome:
    lineage = Lineage(project)
    wanted = lineage.wanted("alignments", language).with_columns(work="duration_s")
    job = Job("alignments", language, asr, f"Transcribing ({language})")
    return fill(project, workers, job, wanted, lineage.recipes["alignments"])


def _rows(recording_id: str, result: list[Sentence] | BadRecording) -> Iterator[Row]:
    if not result:
        result = BadRecording("no_speech", "no speech was found")
    if isinstance(result, BadRecording):
        yield {"recording_id": recording_id, "rejected": result.reason, "detail": result.detail}
        return
    seen: Counter[str] = Counter()
    for sentence in result:
        # The span is in the id, so a correction can never land on other audio.
        sentence_id = f"{recording_id}-{sentence.start_s * 1000:08.0f}-{sentence.end_s * 1000:08.0f}"
        seen[sentence_id] += 1
        if seen[sentence_id] > 1:  # unspoken passages of a transcript have no length, and can coincide
            sentence_id += f"-{seen[sentence_id]}"
        yield {"recording_id": recording_id, "sentence_id": sentence_id, **asdict(sentence)}
