-- Exported hours per language and speaker. Detected voices are numbered within each recording.
SELECT language,
       if(regexp_full_match(c.speaker, 'voice-\d+'), source || ' ' || c.speaker, c.speaker) AS speaker,
       count(*) AS clips, round(sum(tokens) / 12.5 / 3600, 4) AS hours
FROM clips c SEMI JOIN training_prompts USING (clip_id) JOIN raw_audio USING (recording_id)
GROUP BY 1, 2
ORDER BY language, hours DESC, 2;
