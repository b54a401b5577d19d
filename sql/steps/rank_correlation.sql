-- Spearman's correlation of `x` and `y`, on mid-ranks centred to lie in -1/2..1/2. A row's influence also
-- counts how it moves the other rows' ranks.
WITH counted_up AS (
  SELECT
    g, unit, weight,
    CAST(sum(weight) OVER (PARTITION BY g) AS DOUBLE) AS n,
    sum(weight) OVER (PARTITION BY g ORDER BY x) AS x_up_to,
    sum(weight) OVER (PARTITION BY g ORDER BY x RANGE BETWEEN CURRENT ROW AND CURRENT ROW) AS x_tied,
    sum(weight) OVER (PARTITION BY g ORDER BY y) AS y_up_to,
    sum(weight) OVER (PARTITION BY g ORDER BY y RANGE BETWEEN CURRENT ROW AND CURRENT ROW) AS y_tied
  FROM cases
), ranks AS (
  SELECT
    g, unit, weight,
    (x_up_to - x_tied / 2) / n - 0.5e0 AS u, power(x_tied / n, 2) AS u_ties,
    (y_up_to - y_tied / 2) / n - 0.5e0 AS v, power(y_tied / n, 2) AS v_ties
  FROM counted_up
), sums AS (
  SELECT
    g,
    sum(weight) AS n_used,
    fsum(weight * u * v) / sum(weight) AS uv,
    nullif(fsum(weight * u * u) / sum(weight), 0) AS uu,
    nullif(fsum(weight * v * v) / sum(weight), 0) AS vv
  FROM ranks
  GROUP BY g
), estimates AS (
  SELECT *, uv / sqrt(uu * vv) AS value FROM sums
), shifted AS (
  SELECT
    *,
    sum(weight * v) OVER (PARTITION BY g ORDER BY u RANGE BETWEEN CURRENT ROW AND CURRENT ROW) / 2
      - sum(weight * v) OVER (PARTITION BY g ORDER BY u)
      + sum(weight * u) OVER (PARTITION BY g ORDER BY v RANGE BETWEEN CURRENT ROW AND CURRENT ROW) / 2
      - sum(weight * u) OVER (PARTITION BY g ORDER BY v) AS shift
  FROM ranks
), influences AS (
  SELECT
    g, unit, weight,
    (
      (u * v + shift / n_used - 3 * uv) / sqrt(uu * vv)
        - value * (((1 - u_ties) / 4 - 3 * uu) / uu + ((1 - v_ties) / 4 - 3 * vv) / vv) / 2
    ) / n_used AS value
  FROM shifted JOIN estimates USING (g)
)
SELECT * FROM estimates
