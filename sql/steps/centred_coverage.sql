-- The share of intervals that hold the mean error. `below` and `above` are the limits less the truth.
WITH centres AS (
  SELECT g, favg(error) AS centre FROM cases GROUP BY g
), hits AS NOT MATERIALIZED (
  SELECT g, unit, CAST(below <= centre AND centre <= above AS DOUBLE) + 0 * centre AS hit
  FROM cases JOIN centres USING (g)
), estimates AS (
  SELECT g, count(*) AS n_used, avg(hit) AS value FROM hits GROUP BY g
), influences AS (
  SELECT g, unit, (hit - value) / n_used AS value FROM hits JOIN estimates USING (g)
)
SELECT * FROM estimates
