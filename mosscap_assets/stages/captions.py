"""Applies corrections and quality control, groups sentences into clips, and words their captions."""

from collections import defaultdict

import polars as pl

from mosscap_assets.captioning.captioner import CAPTIONS_SCHEMA
from mosscap_assets.captioning.clips.bursts import place_bursts
from mosscap_assets.captioning.clips.quality import rejection_reason, with_lasting_music
from mosscap_assets.captioning.labels.learnt import with_learnt_labels
from mosscap_assets.captioning.labels.supplied import with_supplied_labels
from mosscap_assets.corrections.sentences import apply_corrections, overrule_rejections
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.recording_stage import TableStage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.stage import Check
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.baseline_stats import BASELINE_STATS, baseline_of
from mosscap_assets.stages.gated_emotions import GATED_EMOTIONS
from mosscap_assets.stages.named_speakers import NAMED_SPEAKERS, corrected_speaker_keys, speakers_sentences
from mosscap_assets.stages.raw_audio import CAPTION_INPUTS, RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.system.hashing import digest


def labelled_sentences(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    """The batch's sentence table with the labels that its recordings came with."""
    project, sentences = lineage.project, with_lasting_music(speakers_sentences(lineage, batch))
    return with_supplied_labels(sentences, project.label_reader, project.lexicon)


def checked_sentences(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    """The batch's sentence table, after corrections, learnt labels, quality control and burst placement."""
    project = lineage.project
    sentences = labelled_sentences(lineage, batch)
    corrected = apply_corrections(sentences, project.corrections.sentences, project.label_reader)
    if project.learnt:
        corrected = with_learnt_labels(corrected, project.learnt, project.lexicon)
    judged = overrule_rejections(corrected.with_columns(rejected=rejection_reason(project.settings.quality)))
    return overrule_rejections(place_bursts(judged, project.lexicon, project.settings.captions))


def _caption(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    sentences = checked_sentences(lineage, batch)
    if sentences.is_empty():
        return pl.DataFrame()
    captioner = lineage.project.captioner(baseline_of(lineage, batch))
    return captioner.caption(sentences, batch.rows(GATED_EMOTIONS.name)).with_columns(
        speaker=sentences["speaker"], baseline=pl.lit(batch.shared(BASELINE_STATS.name))
    )


def _correction_keys(project: Project) -> dict[str, str]:
    by_recording = defaultdict(list)
    for recording_id, key in corrected_speaker_keys(project).items():
        by_recording[recording_id].append(key)
    for correction in project.corrections.sentences:
        by_recording[correction.recording_id].append(digest(correction))
    return {recording_id: digest(sorted(keys)) for recording_id, keys in by_recording.items()}


CAPTIONS = TableStage[Project](
    name="captions",
    description="One row is a kept sentence: its clip, inline phrases and instruction.",
    version=5,
    reads=(GATED_EMOTIONS, NAMED_SPEAKERS, BASELINE_STATS, SENTENCE_SCORES, ALIGNMENTS, RAW_AUDIO),
    input_columns=CAPTION_INPUTS,
    settings=("quality", "captions", "labels"),
    files=lambda project: {
        "the lexicon": project.lexicon.key,
        "the corrections": digest(project.corrections),
        "the learnt labels": project.learnt and digest(project.learnt),
    },
    by_recording={"the corrections": _correction_keys},
    columns=pl.Schema({**CAPTIONS_SCHEMA, **text_columns("speaker", "baseline")}),
    work=_caption,
    checks=(
        Check(
            "kept_plus_rejected_equals_input",
            "Each sentence is kept or rejected exactly once; each recording has sentences or a rejection.",
            """
            WITH outcomes AS (
                SELECT recording_id, sentence_id FROM captions WHERE sentence_id IN (
                    SELECT sentence_id FROM sentence_scores
                    -- Only these have no scores, and the user may have kept one.
                    UNION ALL SELECT sentence_id FROM stored_alignments WHERE rejected IS NOT NULL
                )
                UNION ALL SELECT recording_id, sentence_id FROM rejections WHERE stage <> 'raw_audio'
            ), kept_or_rejected AS (
                SELECT recording_id, sentence_id, count(*) AS outcomes FROM outcomes GROUP BY ALL
            )
            SELECT r.recording_id, a.sentence_id, coalesce(outcomes, 0) AS outcomes
            FROM recordings r
            LEFT JOIN stored_alignments a USING (recording_id)
            LEFT JOIN kept_or_rejected k
                ON k.recording_id = r.recording_id AND k.sentence_id IS NOT DISTINCT FROM a.sentence_id
            WHERE outcomes IS DISTINCT FROM 1
            """,
        ),
    ),
    view_select="sentence_id, recording_id, clip_id, caption, text, phrases, instruction, baseline, origin",
    view_where="rejected IS NULL",
    rejections="""
        SELECT source, sentence_id, c.rejected, c.text, c.recording_id, end_s - start_s
        FROM stored_captions c
        JOIN alignments USING (sentence_id) JOIN raw_audio r ON r.recording_id = c.recording_id
        WHERE c.rejected IS NOT NULL
    """,
)
