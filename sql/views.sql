-- The views that join several stages. Each stage's own views, and `rejections`, follow from its declaration.

CREATE OR REPLACE VIEW clips AS
SELECT clip_id, recording_id, speaker, clip_start_s AS start_s, clip_end_s AS end_s, tokens, instruction
FROM stored_captions WHERE clip_start_s IS NOT NULL;

-- Every sentence, kept or not, with what became of it. `heard` and `label` are its text and speaker uncorrected.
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

-- One row per sentence and score that the scorer produced.
CREATE OR REPLACE VIEW z_scores AS
SELECT sentence_id, score, value, b.median, b.spread, (value - b.median) / b.spread AS z
FROM (SELECT sentence_id, TRY_CAST(COLUMNS(* EXCLUDE (sentence_id)) AS FLOAT) FROM sentence_scores)
     UNPIVOT (value FOR score IN (COLUMNS(* EXCLUDE (sentence_id))))
JOIN stored_captions USING (sentence_id)
JOIN baseline_stats b USING (baseline, score);

-- What the export calls each speaker of each recording, beside their names in the project.
CREATE OR REPLACE VIEW pseudonyms AS
SELECT DISTINCT c.speaker AS exported_speaker, c.source AS exported_source, c.label AS speaker, r.source, recording_id
FROM current_files('export_choices') c JOIN raw_audio r USING (recording_id);

-- The results of `mosscap evaluate`: a row for each evaluation and concept, and one for each take.
CREATE OR REPLACE VIEW obedience AS FROM current_files('obedience');
CREATE OR REPLACE VIEW evaluation_takes AS FROM current_files('evaluation_takes');
