-- The views that join several stages. Each stage's own views, and `rejections`, follow from its declaration.

-- One row is a clip: the span of audio that training rows are made from.
CREATE OR REPLACE VIEW clips AS
SELECT clip_id, recording_id, speaker, clip_start_s AS start_s, clip_end_s AS end_s, tokens, instruction
FROM stored_captions WHERE clip_start_s IS NOT NULL;

-- One row is a sentence, kept or rejected. `heard` and `label` are its text and speaker before any correction.
CREATE OR REPLACE VIEW sentences AS
SELECT a.sentence_id, a.recording_id, r.source, r.language, coalesce(c.speaker, a.speaker) AS speaker,
       a.start_s, a.end_s, a.cut_start_s, a.cut_end_s, a.pause_after_s,
       coalesce(c.text, a.text) AS text, a.text AS heard, c.clip_id, c.caption, c.phrases, c.instruction, c.baseline,
       if(c.sentence_id IS NULL, a.rejected, c.rejected) AS rejected, c.concepts, c.burst_note, a.speaker AS label,
       if(c.rejected IS NULL, c.origin, NULL) AS origin
FROM stored_alignments a
JOIN raw_audio r USING (recording_id)
LEFT JOIN stored_captions c USING (sentence_id)
WHERE a.sentence_id IS NOT NULL;

-- One row is a score of a sentence, compared with the baseline.
CREATE OR REPLACE VIEW z_scores AS
SELECT sentence_id, score, value, b.median, b.spread, (value - b.median) / b.spread AS z
FROM (
    -- Joined first, since there are a hundred times as many rows afterwards.
    SELECT * FROM (SELECT sentence_id, TRY_CAST(COLUMNS(* EXCLUDE (sentence_id)) AS FLOAT) FROM sentence_scores)
    JOIN (SELECT sentence_id, baseline FROM stored_captions) USING (sentence_id)
) UNPIVOT (value FOR score IN (COLUMNS(* EXCLUDE (sentence_id, baseline))))
JOIN baseline_stats b USING (baseline, score);

-- One row is a speaker of a recording: their names in the export and in the project.
CREATE OR REPLACE VIEW pseudonyms AS
SELECT DISTINCT c.speaker AS exported_speaker, c.source AS exported_source, c.label AS speaker, r.source, recording_id
FROM current_files('export_choices') c JOIN raw_audio r USING (recording_id);

-- One row is the result for a concept in an evaluation.
CREATE OR REPLACE VIEW obedience AS FROM current_files('obedience');

-- One row is the audio that a model generated for a prompt of an evaluation.
CREATE OR REPLACE VIEW evaluation_takes AS FROM current_files('evaluation_takes');
