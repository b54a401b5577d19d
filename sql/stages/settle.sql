-- Make what is undefined NULL and what is rounding noise zero, and find the degrees of freedom.
WITH joined AS (
  SELECT
    *,
    CAST(coalesce(raw_used, 0) AS BIGINT) AS n_used,
    :from_folds AS from_folds,
    -- No more observations carry an estimate than there are independent units.
    least(size, :n_units) AS support,
    1e-10 * CASE
      WHEN scale <> 't' AND declared_high - declared_low < 'Infinity'::DOUBLE THEN declared_high - declared_low
      ELSE magnitude
    END AS noise
  FROM results JOIN declarations USING (metric)
), estimated AS (
  SELECT
    *,
    CASE
      WHEN n_used = 0 OR NOT abs(raw_estimate) < 'Infinity'::DOUBLE THEN NULL
      WHEN :is_difference AND abs(raw_estimate) <= noise THEN 0
      WHEN abs(raw_estimate - declared_low) <= noise / 1000 THEN declared_low
      WHEN abs(raw_estimate - declared_high) <= noise / 1000 THEN declared_high
      ELSE raw_estimate
    END AS estimate,
    CASE WHEN from_folds THEN :between_folds ELSE raw_variance END AS any_variance
  FROM joined
), settled AS (
  SELECT
    *,
    CASE
      WHEN estimate IS NULL OR NOT has_se OR NOT any_variance < 'Infinity'::DOUBLE THEN NULL
      WHEN support < 2 AND scale <> 'wilson' AND NOT from_folds THEN NULL
      -- A mean far from zero can have a real SE that is tiny beside it.
      WHEN any_variance <= power(noise * CASE WHEN :is_difference OR scale <> 't' THEN 1 ELSE 1e-4 END, 2) THEN 0
      WHEN any_variance > 0 AND scale <> 't' AND estimate IN (declared_low, declared_high) THEN 0
      ELSE any_variance
    END AS variance,
    CASE
      WHEN :is_perfect_share THEN 0
      WHEN estimate BETWEEN declared_low AND declared_high THEN declared_low
      ELSE '-Infinity'::DOUBLE
    END AS low,
    CASE
      WHEN :is_perfect_share THEN 1
      WHEN estimate BETWEEN declared_low AND declared_high THEN declared_high
      ELSE 'Infinity'::DOUBLE
    END AS high,
    CASE
      WHEN from_folds THEN greatest(:n_folds - 1, 1)
      WHEN is_normal THEN 1e8
      ELSE greatest(floor(support) - 1, 1)
    END AS df,
    estimate IS NOT NULL AND (support < min_size OR n_used < :min_rows) AS is_small,
    CAST(:n_missing AS BIGINT) AS n_missing
  FROM estimated
)
SELECT * FROM settled
