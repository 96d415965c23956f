"""Cuts and scores one language's sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from mosscap_assets.graph.lineage import Lineage
from mosscap_assets.graph.model_work import Job, fill
from mosscap_assets.graph.outcome import Outcome
from mosscap_assets.graph.schemas import PARTS
from mosscap_assets.project import Project
from mosscap_assets.raw_audio.rows import audio_ref
from mosscap_assets.settings.model import Settings
from mosscap_resources.records import Wave
from mosscap_resources.scorers.catalog import SCORES
from mosscap_resources.scorers.registry import SCORERS
from mosscap_resources.store.store import Store
from mosscap_resources.workers.pool import Advance, Workers

SENTENCES_AT_ONCE = 128
SCHEMA = PARTS["sentence_scores"]


@dataclass(frozen=True)
class SentenceScorer:
    """The `scorer` resource: the chosen scorer, fed with sentences from many recordings at once."""

    settings: Settings

    def prepare(self, languages: list[str]) -> None:
        SCORERS[self.settings.scoring.scorer].prepare(self.settings.scorer_settings)

    def __call__(self, store: Store, shard: pl.DataFrame, advance: Advance) -> pl.DataFrame:
        aligned = shard.select("recording_id", key="aligned_key", part="aligned_part")
        sentences = store.read("alignments", aligned).filter(pl.col("rejected").is_null())
        cuts = _cuts(shard, sentences)
        scored = [pl.DataFrame(schema=SCHEMA)]
        shard_s = float(shard["work"].sum())
        while batch := list(islice(cuts, SENTENCES_AT_ONCE)):
            scored.append(self._score(batch))
            advance(shard_s * len(batch) / sentences.height)
        advance(0 if sentences.height else shard_s)
        return pl.concat(scored)

    def _score(self, batch: list[tuple[str, str, Wave]]) -> pl.DataFrame:
        name = self.settings.scoring.scorer
        recording_ids, sentence_ids, waves = zip(*batch, strict=True)
        scored = SCORERS[name].load(self.settings.scorer_settings, self.settings.compute).score(waves)
        columns = {
            "recording_id": recording_ids,
            "sentence_id": sentence_ids,
            "scorer": [name] * len(batch),
            **dict(zip(SCORES, scored.values.T, strict=True)),
            "p_male": scored.p_male,
            "located_burst": scored.burst,
        }
        return pl.DataFrame(columns, schema=SCHEMA, nan_to_null=True)


def materialize(project: Project, workers: Workers, scorer: SentenceScorer, language: str) -> Outcome:
    lineage = Lineage(project)
    lineage.ready("sentence_scores", [language])
    aligned = project.store.index("alignments", language).rename(
        {"key": "aligned_key", "part": "aligned_part"}
    )
    wanted = lineage.wanted("sentence_scores", language).join(
        aligned, on="recording_id", maintain_order="left"
    )
    job = Job("sentence_scores", language, scorer, f"Scoring ({language})")
    return fill(project, workers, job, wanted.with_columns(work="duration_s"), lineage.recipes[job.stage])


def _cuts(shard: pl.DataFrame, sentences: pl.DataFrame) -> Iterator[tuple[str, str, Wave]]:
    from mosscap_resources.audio.decode import read_spans

    by_recording = sentences.partition_by("recording_id", as_dict=True)
    for row in shard.iter_rows(named=True):
        if (own := by_recording.get((row["recording_id"],))) is None:
            continue
        waves = read_spans(audio_ref(row), tuple(row["mix"]), own.select("cut_start_s", "cut_end_s").rows())
        for sentence_id, wave in zip(own["sentence_id"], waves, strict=True):
            yield row["recording_id"], sentence_id, wave
