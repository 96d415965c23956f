-- The 50 captioned sentences furthest from the baseline. `top_z` is the z of their most unusual score.
WITH scores AS (
    -- A list for each sentence. The view z_scores would have a hundred times as many rows.
    SELECT sentence_id, list_value(*COLUMNS(* EXCLUDE (sentence_id))) AS scores
    FROM (SELECT sentence_id, TRY_CAST(COLUMNS(* EXCLUDE (sentence_id)) AS FLOAT) FROM sentence_scores)
), baselines AS (
    SELECT baseline, list(place ORDER BY place) AS places, list(median ORDER BY place) AS medians,
           list(spread ORDER BY place) AS spreads
    FROM baseline_stats JOIN (
        SELECT column_name AS score, row_number() OVER () AS place
        FROM (DESCRIBE SELECT * EXCLUDE (sentence_id) FROM sentence_scores)
    ) USING (score)
    WHERE score NOT IN ('RCQL', 'BKGN', 'EXPL', 'GEND', 'AGEV', 'REGS')
    GROUP BY baseline
), deviations AS (
    SELECT sentence_id,
           list_transform(list_select(scores, places), lambda value, i: abs(value - medians[i]) / spreads[i]) AS zs
    FROM scores
    JOIN (SELECT sentence_id, baseline FROM captions WHERE caption IS NOT NULL) USING (sentence_id)
    JOIN baselines USING (baseline)
), furthest AS (
    -- Fourth powers let the few most unusual scores decide.
    SELECT sentence_id, list_sum([z * z * z * z FOR z IN zs]) AS distance, list_max(zs) AS top_z
    FROM deviations ORDER BY distance DESC, sentence_id LIMIT 50
)
SELECT sentence_id, round(top_z, 2) AS top_z, caption, text
FROM furthest JOIN captions USING (sentence_id)
ORDER BY distance DESC, sentence_id;
