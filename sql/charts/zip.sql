-- Intervals in the order of how nearly they miss the truth, thinned to evenly spaced centiles.
WITH intervals AS (
  SELECT :keys, in_lower - in_truth AS lower, in_upper - in_truth AS upper,
    in_truth BETWEEN in_lower AND in_upper AS covers,
    abs(in_estimate - in_truth)
      / CASE WHEN in_estimate > in_truth THEN in_estimate - in_lower ELSE in_upper - in_estimate END AS strain
  FROM (:rows) AS replicates
  WHERE in_lower IS NOT NULL AND in_upper IS NOT NULL AND in_truth IS NOT NULL
), ranked AS (
  SELECT *, row_number() OVER (PARTITION BY :keys ORDER BY covers DESC, strain, lower, upper) AS place,
    count(*) OVER (PARTITION BY :keys) AS n
  FROM intervals
)
SELECT :keys, 100 * place / n AS centile, lower, upper, covers
FROM ranked
WHERE place * :lines // n > (place - 1) * :lines // n
ORDER BY :keys, centile
