-- What quality control dropped, per salient emotion and for whispers. Filters tend to reject whispers and sobs.
WITH marked AS (
    SELECT sentence_id, emotion FROM gated_emotions
    UNION ALL
    SELECT sentence_id, '(whisper)'
    FROM sentence_scores JOIN stored_captions USING (sentence_id) JOIN baseline_stats USING (baseline)
    WHERE score = 'S_WHIS' AND S_WHIS > median + 1.5 * spread
)
SELECT coalesce(emotion, '(none)') AS emotion, count(*) AS sentences, count(rejected) AS dropped,
       round(100 * count(rejected) / count(*), 1) AS dropped_percent, mode(rejected) AS commonest_reason
FROM stored_captions SEMI JOIN sentence_scores USING (sentence_id) LEFT JOIN marked USING (sentence_id)
GROUP BY ALL
ORDER BY dropped_percent DESC, emotion;
