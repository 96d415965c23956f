-- The 50 captioned sentences furthest from the baseline. `top_z` is the z of their most unusual score.
WITH distances AS (
    -- Fourth powers let the few most unusual scores decide. Unlike a top three, a sum can spill to disk.
    SELECT sentence_id, sum(z * z * z * z) AS distance, max(abs(z)) AS top_z FROM z_scores
    WHERE score NOT IN ('RCQL', 'BKGN', 'EXPL', 'GEND', 'AGEV', 'REGS')
    GROUP BY sentence_id
)
SELECT sentence_id, round(top_z, 2) AS top_z, caption, text
FROM distances JOIN captions USING (sentence_id)
WHERE caption IS NOT NULL
ORDER BY distance DESC, sentence_id
LIMIT 50;
