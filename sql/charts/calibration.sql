-- The share of positives in each tenth of the probability scale, with Wilson's interval.
WITH bins AS (
  SELECT :keys, class, avg(score) AS predicted, avg(is_positive) AS observed, count(*) AS n
  FROM (:rows) AS scored
  GROUP BY :keys, class, least(floor(score * 10), 9)
), spread AS (
  SELECT *, (n * observed + :z * :z / 2) / (n + :z * :z) AS centre,
    :z * sqrt(n * observed * (1 - observed) + :z * :z / 4) / (n + :z * :z) AS reach
  FROM bins
)
SELECT :keys, class, predicted, observed, n, centre - reach AS lower, centre + reach AS upper
FROM spread
ORDER BY :keys, class, predicted
