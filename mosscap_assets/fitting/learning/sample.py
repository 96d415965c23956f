"""A project's labelled sentences, with a sample of the others."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mosscap_assets.captioning.clips.quality import rejection_reason
from mosscap_assets.captioning.labels.features import LabelFeatures, label_features
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.labels.supplied import read_labels
from mosscap_assets.captioning.lexicon import concept_of, slot_for
from mosscap_assets.captioning.lexicon.wording import LITERAL, meaning_of
from mosscap_assets.captioning.sentence_table import SPEAKER_PREFIX, Origin
from mosscap_assets.corrections.review_log import read_review_log
from mosscap_assets.corrections.sentences import apply_corrections, resolve
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.project import Project
from mosscap_assets.stages.captions import CAPTIONS, labelled_sentences
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import recording_id_in
from mosscap_resources.scorers.base import Embeds
from mosscap_resources.scorers.catalog import EMOTIONS
from mosscap_resources.scorers.emotion_classes import NAMED_SCORE

SAMPLE_S, SAMPLE_RECORDINGS = 4 * 3600, 20
"""For each supplied label, and for none, this many seconds or recordings are read, whichever is more."""
UNLABELLED_SENTENCES, SENTENCES_OF_A_LABEL = 3000, 1000


@dataclass(frozen=True)
class Sample:
    """No correction is applied to it, so it serves while the user goes on labelling."""

    sentences: pl.DataFrame
    """A sentence table, with `person`, `source` and the emotion that the scorer `heard`."""
    features: LabelFeatures
    scorer: Embeds

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.sentences[rows], self.features.take(rows), self.scorer)


def read_sample(lineage: Lineage[Project]) -> Sample:
    project = lineage.project
    if not isinstance(scorer := project.settings.scorer, Embeds):
        raise MosscapError('Labels can only be learnt with scoring.scorer = "probe".')
    accepted = [name for name, each in read_review_log(project.folder).items() if each.accepted is not None]
    corrections = [c for c in project.corrections.sentences if c.emotion or c.caption is not None]
    reviewed = {*(c.recording_id for c in corrections), *map(recording_id_in, accepted)}
    # Ids are hashes, so the first ones are a fair sample, and the same one each time.
    scored = [language for language in lineage.languages if SENTENCE_SCORES.is_current(lineage, language)]
    recordings = lineage.recordings.filter(pl.col("language").is_in(scored)).sort("recording_id")
    is_first = (pl.col("duration_s").cum_sum() < SAMPLE_S) | (pl.int_range(pl.len()) < SAMPLE_RECORDINGS)
    label = read_labels(recordings.select("supplied_emotion"), project.label_reader).list.join(",")
    is_drawn = is_first.over("label", pl.col("supplied_caption").is_null())
    recordings = recordings.with_columns(label=label).filter(
        is_drawn | pl.col("recording_id").is_in(reviewed)
    )
    tables = [labelled_sentences(lineage, batch) for batch in CAPTIONS.batches(lineage, recordings)]
    if not any(table["embedding"].count() for table in tables):
        raise MosscapError(
            f"Nothing has been scored with the saved settings. Run: mosscap run -p {project.folder}"
        )

    sentences = pl.concat(tables).drop_nulls("embedding")
    sentences = sentences.join(recordings["recording_id", "source"], "recording_id", maintain_order="left")
    is_named = pl.col(SPEAKER_PREFIX + "mean_features").is_not_null()
    sentences = sentences.with_columns(
        rejected=rejection_reason(project.settings.quality),
        person=pl.when(is_named).then("speaker").otherwise(pl.format("{}/{}", "recording_id", "speaker")),
        lot=np.random.default_rng(0).permutation(sentences.height),
        heard=pl.coalesce(pl.when(pl.col(name) > NAMED_SCORE).then(pl.lit(name)) for name in EMOTIONS),
    )
    lot = pl.col("lot").rank().over("origin", "labels")
    most = pl.when(origin=Origin.SCORER).then(UNLABELLED_SENTENCES).otherwise(SENTENCES_OF_A_LABEL)
    is_reviewed = pl.col("sentence_id").is_in([*accepted, *resolve(sentences, corrections).by_sentence])
    rows = sentences.select(((lot <= most) | is_reviewed).arg_true()).to_series().to_numpy()
    return Sample(sentences, label_features(sentences), scorer).take(rows)


def labels_of(sample: Sample, project: Project) -> list[str | None]:
    """Each sentence's one slot or NEUTRAL, as supplied, corrected or accepted in review."""
    lexicon, log = project.lexicon, read_review_log(project.folder)
    classes = lexicon.classes

    def one_of(concepts: list[str | None], *, is_complete: bool) -> str | None:
        # A phrase of the user's own may be any emotion.
        named = sorted(classes.intersection(concepts))
        if len(named) == 1:
            return slot_for(named.pop())
        return NEUTRAL if is_complete and not named and all(concepts) else None

    def label(
        name: str, slots: list[str] | None, caption: list[str] | None, origin: str, heard: str | None
    ) -> str | None:
        if slots or (slots is not None and caption is None):
            own = [slot for slot in slots if concept_of(slot) in classes] or slots or [NEUTRAL]
            return own[0] if len(own) == 1 else None
        if caption is not None:
            meanings = [meaning_of(LITERAL + phrase, lexicon) for phrase in caption]
            return one_of(meanings, is_complete=origin == Origin.CORRECTED)
        # The user never saw an emotion that the gate held back.
        accepted = log[name].accepted if name in log else None
        return None if accepted is None else one_of([*accepted], is_complete=not heard)

    corrected = apply_corrections(sample.sentences, project.corrections.sentences, project.label_reader)
    rows = corrected.select("drop", "sentence_id", "labels", "caption_override", "origin", "heard")
    return [None if drop else label(*row) for drop, *row in rows.iter_rows()]
