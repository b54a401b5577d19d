-- The paired test. With no spread there is no t statistic, and the sign test stands in.
WITH tested AS (
  SELECT
    *,
    variance = 0 AND estimate = 0 AS is_identical,
    CASE
      WHEN variance > 0 THEN least(:two_sided, 1)
      WHEN variance = 0 AND estimate <> 0 THEN least(power(0.5e0, support - 1), 1)
    END AS p_value
  FROM (SELECT *, estimate / nullif(sqrt(variance), 0) AS t FROM limited) AS statistic
)
SELECT * FROM tested
