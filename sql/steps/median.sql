-- The median of `x`. Its influence needs the density there, which comes from the spacing of the two order
-- statistics that bound a 95% interval.
WITH ordered AS (
  SELECT
    g, x,
    row_number() OVER (PARTITION BY g ORDER BY x) AS place,
    count(*) OVER (PARTITION BY g) AS n
  FROM cases
), bracketed AS (
  SELECT *, greatest(round((n + 1) / 2 - 0.98e0 * sqrt(n)), 1) AS depth FROM ordered
), estimates AS (
  SELECT
    g,
    max(n) AS n_used,
    avg(CASE WHEN abs(place - (n + 1) / 2) < 1 THEN x END) AS value,
    -- One over (n times the density).
    (max(x) - min(x)) / nullif(max(n + 1 - 2 * depth), 0) AS step
  FROM bracketed
  WHERE place BETWEEN depth AND n + 1 - depth
  GROUP BY g
), influences AS (
  SELECT g, unit, CASE WHEN x > value THEN step WHEN x < value THEN -step ELSE 0 * step END / 2 AS value
  FROM cases JOIN estimates USING (g)
)
SELECT * FROM estimates
