-- A target's estimate is the mean over its folds of (the method minus the reference), where there are
-- folds and sides. `weights` says what each group contributes to that.
WITH fold_sizes AS (
  :fold_units
), fold_terms AS (
  SELECT *, CASE WHEN raw_used > 0 AND abs(raw_estimate) < 'Infinity'::DOUBLE THEN sign * raw_estimate END AS term
  FROM parts JOIN (SELECT g, target, fold, sign FROM groups) AS places USING (g) JOIN fold_sizes USING (g)
), by_fold AS (
  SELECT
    metric, target, fold,
    CASE WHEN count(term) = :sides THEN sum(term) END AS fold_estimate,
    coalesce(sum(raw_variance), 'NaN'::DOUBLE) AS fold_variance,
    sum(CASE WHEN sign = 1 THEN raw_used END) AS fold_used,
    min(size) AS fold_size,
    least(min(raw_used), min(fold_units)) AS fold_draws,
    max(magnitude) AS fold_magnitude,
    :described
  FROM fold_terms
  GROUP BY metric, target, fold
), pooled AS (
  SELECT
    metric, target,
    avg(fold_estimate) AS raw_estimate,
    sum(fold_variance) FILTER (WHERE fold_estimate IS NOT NULL)
      / nullif(power(count(fold_estimate), 2), 0) AS independent_variance,
    coalesce(sum(fold_used) FILTER (WHERE fold_estimate IS NOT NULL), sum(fold_used)) AS raw_used,
    sum(fold_size) FILTER (WHERE fold_estimate IS NOT NULL) AS size,
    max(fold_magnitude) FILTER (WHERE fold_estimate IS NOT NULL) AS magnitude,
    min(fold_draws) FILTER (WHERE fold_estimate IS NOT NULL) AS fewest_draws,
    covar_samp(fold_estimate, fold_estimate) AS between_folds,
    count(fold_estimate) AS n_folds,
    count(*) AS all_folds,
    :described
  FROM by_fold
  GROUP BY metric, target
), weights AS (
  SELECT metric, g, target, share * :emphasis / n_folds AS weight
  FROM (
    SELECT metric, g, target, fold, sign * coalesce(sqrt(fold_units / nullif(fold_units - 1, 0)), 1) AS share
    FROM fold_terms
  ) AS shares
  JOIN by_fold USING (metric, target, fold)
  JOIN pooled USING (metric, target)
  WHERE fold_estimate IS NOT NULL
)
SELECT * FROM pooled
