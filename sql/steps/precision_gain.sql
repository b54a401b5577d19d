-- 100 * (the reference's variance of `error` / this method's - 1). Each variance uses its method's own rows,
-- and the ids that they share make the two move together.
WITH moments AS (
  SELECT g, count(*) AS n, favg(error) AS centre, covar_samp(error, error) AS spread FROM cases GROUP BY g
), spreads AS (
  SELECT g, n, centre, CASE WHEN spread > power(1e-14 * centre, 2) THEN spread END AS spread FROM moments
), pulls AS NOT MATERIALIZED (
  -- Each row's influence on the logarithm of its variance.
  SELECT g, id, unit, error, ((error - centre) * (error - centre) / spread * n / nullif(n - 1, 0) - 1) / n AS pull
  FROM cases JOIN spreads USING (g)
), estimates AS (
  SELECT
    own.g, own.n AS n_used, baseline, base.n AS base_n,
    base.spread / own.spread AS ratio,
    CASE WHEN abs(base.spread / own.spread - 1) < 1e-10 THEN 0 ELSE 100 * (base.spread / own.spread - 1) END AS value,
    CASE WHEN own.g = baseline THEN 'the reference method' END AS value_note
  FROM spreads AS own
  LEFT JOIN baselines ON baselines.g = own.g
  LEFT JOIN spreads AS base ON base.g = baseline
), both_sides AS (
  SELECT g, unit, -100 * ratio * pull AS value FROM pulls JOIN estimates USING (g)
  UNION ALL
  SELECT estimates.g, unit, 100 * ratio * pull FROM pulls JOIN estimates ON pulls.g = baseline
), influences AS (
  -- Where the two sides cancel, what is left is rounding noise.
  SELECT g, unit, CASE WHEN abs(sum(value)) < 1e-10 * sum(abs(value)) THEN 0 ELSE sum(value) END AS value
  FROM both_sides
  GROUP BY g, unit
), pairs AS (
  SELECT
    baselines.g,
    count(*) AS n_pairs,
    sum(power(base.pull - own.pull, 2)) AS paired_squares,
    sum(own.pull * own.pull) AS own_squares,
    sum(base.pull * base.pull) AS base_squares,
    covar_samp(own.error, base.error)
      / nullif(power(covar_samp(own.error, own.error) * covar_samp(base.error, base.error), 0.5e0), 0) AS correlation
  FROM pulls AS own
  JOIN baselines ON baselines.g = own.g AND baselines.g <> baseline
  JOIN pulls AS base ON base.g = baseline AND base.id = own.id
  GROUP BY baselines.g
), squares AS (
  SELECT g, sum(pull * pull) AS squares FROM pulls GROUP BY g
), variances AS (
  SELECT
    estimates.g,
    CASE WHEN estimates.g = baseline OR abs(correlation) > 1 - 1e-14 THEN 1 ELSE coalesce(correlation, 0) END AS correlation,
    CASE WHEN estimates.g = baseline THEN 0 WHEN least(n_used, base_n) > 2 THEN power(100 * ratio, 2) * n_used / (n_used - 1) * (
      CASE WHEN paired_squares > 1e-20 THEN paired_squares ELSE 0 END
        + CASE WHEN n_pairs = n_used THEN 0 ELSE own.squares - coalesce(own_squares, 0) END
        + CASE WHEN n_pairs = base_n THEN 0 ELSE base.squares - coalesce(base_squares, 0) END
    ) END AS value_variance
  FROM estimates
  JOIN squares AS own ON own.g = estimates.g
  JOIN squares AS base ON base.g = baseline
  LEFT JOIN pairs ON pairs.g = estimates.g
)
SELECT * FROM estimates
