-- 100 * (the reference's variance of `error` / this method's - 1). Each variance uses its method's own rows,
-- and the ids that they share make the two move together.
WITH moments AS (
  SELECT g, count(*) AS n, favg(error) AS centre, covar_samp(error, error) AS spread FROM cases GROUP BY g
), spreads AS (
  SELECT g, n, centre, CASE WHEN spread > power(1e-14 * centre, 2) THEN spread END AS spread FROM moments
), scales AS MATERIALIZED (
  SELECT *, 1 / spread / nullif(n - 1, 0) AS unit_pull, 1 / n AS share, g = baseline AS is_base
  FROM spreads JOIN baselines USING (g)
), pulls AS NOT MATERIALIZED (
  -- Each row's influence on the logarithm of its variance.
  SELECT g, baseline, is_base, id, unit, error, (error - centre) * (error - centre) * unit_pull - share AS pull
  FROM cases JOIN scales USING (g)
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
  SELECT estimates.g, unit, 100 * ratio * pull FROM pulls JOIN estimates ON pulls.g = estimates.baseline
), influences AS (
  -- Where the two sides cancel, what is left is rounding noise.
  SELECT g, unit, CASE WHEN abs(sum(value)) < 1e-10 * sum(abs(value)) THEN 0 ELSE sum(value) END AS value
  FROM both_sides
  GROUP BY g, unit
), pairs AS (
  SELECT
    own.g,
    count(*) AS n_pairs,
    sum((base.pull - own.pull) * (base.pull - own.pull)) AS paired_squares,
    sum(own.pull * own.pull) AS own_squares,
    sum(base.pull * base.pull) AS base_squares,
    covar_samp(own.error, base.error)
      / nullif(power(covar_samp(own.error, own.error) * covar_samp(base.error, base.error), 0.5e0), 0) AS correlation
  FROM pulls AS own JOIN pulls AS base ON base.g = own.baseline AND base.id = own.id
  WHERE base.is_base AND NOT own.is_base
  GROUP BY own.g
), unpaired AS (
  SELECT g, baseline FROM estimates LEFT JOIN pairs USING (g)
  WHERE g <> baseline AND coalesce(n_pairs, 0) < greatest(n_used, base_n)
), squares AS (
  -- Mostly every row has its partner, and then this pass is never made.
  SELECT g, sum(pull * pull) AS squares
  FROM pulls JOIN (SELECT g FROM unpaired UNION SELECT baseline FROM unpaired) AS needed USING (g)
  GROUP BY g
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
  LEFT JOIN squares AS own ON own.g = estimates.g
  LEFT JOIN squares AS base ON base.g = baseline
  LEFT JOIN pairs ON pairs.g = estimates.g
)
SELECT * FROM estimates
