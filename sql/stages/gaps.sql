-- Each level against the size-weighted mean of the other levels' estimates. Sums over all levels, less the
-- level's own term, keep the cost linear in the levels.
WITH levels AS (
  SELECT
    *,
    CASE WHEN estimate IS NOT NULL THEN CAST(n_used AS DOUBLE) END AS n,
    -- The sum over the other levels of their size times their covariance with this one.
    CASE WHEN variance > 0 AND NOT from_folds THEN coalesce(:cross, 0) ELSE 0 END AS shared,
    -- A bounded level without spread is tested as if half a row had gone each way.
    CASE
      WHEN has_se AND coalesce(variance, 0) = 0 AND high - low < 'Infinity'::DOUBLE
      THEN ((estimate - low) * support + (high - low) / 2) * ((high - estimate) * support + (high - low) / 2)
        / power(support + 1, 3)
      ELSE variance
    END AS test_variance
  FROM settled
), totals AS (
  SELECT
    *,
    nullif(sum(n) OVER family - n, 0) AS others_n,
    coalesce(sum(n * estimate) OVER earlier, 0) + coalesce(sum(n * estimate) OVER later, 0) AS others_total,
    -- Levels too small for a variance are taken to vary as the rest do.
    nullif(sum(n + 0 * variance) OVER family - coalesce(n + 0 * variance, 0), 0) AS known_n,
    sum(n * n * variance) OVER family - coalesce(n * n * variance, 0) AS known_squares,
    nullif(sum(n + 0 * test_variance) OVER family - coalesce(n + 0 * test_variance, 0), 0) AS tested_n,
    sum(n * n * test_variance) OVER family - n * n * test_variance AS tested_squares,
    sum(power(n * n * test_variance, 2) / df) OVER earlier AS earlier_fourths,
    sum(power(n * n * test_variance, 2) / df) OVER later AS later_fourths,
    sum(n * shared) OVER family - 2 * n * shared AS others_shared,
    sum(size + 0 * n) OVER family - size AS others_size,
    sum(support + 0 * n) OVER family - support AS others_support,
    max(df + 0 * n) OVER family AS largest_df
  FROM levels
  WINDOW
    family AS (PARTITION BY :cell, slice, subgroup, metric),
    earlier AS (PARTITION BY :cell, slice, subgroup, metric ORDER BY target ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    later AS (PARTITION BY :cell, slice, subgroup, metric ORDER BY target ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
), others AS (
  SELECT
    *,
    CASE WHEN others_n > 0 THEN least(greatest(others_total / others_n, low), high) END AS others_estimate,
    abs(known_squares / known_n + others_shared / others_n) / others_n AS others_variance,
    abs(tested_squares / tested_n + others_shared / others_n) / others_n AS others_test_variance,
    shared / others_n AS covariance,
    coalesce(
      power(tested_squares, 2) / nullif(coalesce(earlier_fourths, 0) + coalesce(later_fourths, 0), 0), largest_df
    ) AS others_df
  FROM totals
), inside AS (
  -- The test runs on the interval's scale, which cannot take an estimate at the end of the range.
  SELECT
    *,
    CASE
      WHEN scale <> 't' AND high - low < 'Infinity'::DOUBLE AND estimate IN (low, high)
      THEN (estimate * support + (low + high) / 2) / (support + 1) ELSE estimate
    END AS a,
    CASE
      WHEN scale <> 't' AND high - low < 'Infinity'::DOUBLE AND others_estimate IN (low, high)
      THEN (others_estimate * others_support + (low + high) / 2) / (others_support + 1) ELSE others_estimate
    END AS b
  FROM others
), ends AS (
  SELECT
    *,
    scale <> 't' AND low > '-Infinity'::DOUBLE AND a > low AND b > low AS from_low,
    scale <> 't' AND high < 'Infinity'::DOUBLE AND a < high AND b < high AS from_high
  FROM inside
), linked AS (
  SELECT
    *,
    CASE WHEN from_low OR from_high
      THEN CASE WHEN from_low THEN ln((a - low) / (b - low)) ELSE 0 END
        - CASE WHEN from_high THEN ln((high - a) / (high - b)) ELSE 0 END
      ELSE a - b
    END AS distance,
    CASE WHEN from_low OR from_high
      THEN CASE WHEN from_low THEN 1 / (a - low) ELSE 0 END + CASE WHEN from_high THEN 1 / (high - a) ELSE 0 END
      ELSE 1
    END AS a_slope,
    CASE WHEN from_low OR from_high
      THEN CASE WHEN from_low THEN 1 / (b - low) ELSE 0 END + CASE WHEN from_high THEN 1 / (high - b) ELSE 0 END
      ELSE 1
    END AS b_slope
  FROM ends
), spread AS (
  SELECT
    *,
    -- A small level's own variance is often too low by luck, so its rows are taken to vary at least as the others' do.
    CASE WHEN test_variance IS NOT NULL THEN greatest(
      a_slope * a_slope * test_variance,
      CASE WHEN n < :min_rows THEN b_slope * b_slope * tested_squares / tested_n / n END
    ) END AS a_part,
    b_slope * b_slope * others_test_variance AS b_part,
    CASE WHEN abs(estimate - others_estimate) <= noise THEN 0 ELSE estimate - others_estimate END AS gap,
    CASE
      WHEN variance + others_variance - 2 * covariance <= noise * noise + 1e-14 * (variance + others_variance) THEN 0
      ELSE variance + others_variance - 2 * covariance
    END AS gap_variance
  FROM linked
), statistic AS (
  SELECT
    *,
    -- Pulling a perfect level inward must not make it look worse than the rest.
    CASE WHEN distance * gap > 0 THEN distance ELSE 0 END
      / nullif(sqrt(abs(a_part + b_part - 2 * a_slope * b_slope * covariance)), 0) AS t,
    -- Welch and Satterthwaite; levels that share units have no more df than the larger.
    least(
      coalesce(power(a_part + b_part, 2) / nullif(a_part * a_part / df + b_part * b_part / others_df, 0), df),
      CASE WHEN abs(covariance) > 1e-10 * gap_variance THEN largest_df ELSE 1e8 END
    ) AS gap_df,
    coalesce(covariance / nullif(sqrt(variance * others_variance), 0), 0) AS correlation
  FROM spread
), tested AS (
  SELECT
    *,
    :critical AS critical,
    CASE WHEN t IS NOT NULL AND (gap <> 0 OR gap_variance > 0) THEN least(:two_sided, 1) END AS p_value
  FROM statistic
)
SELECT * FROM tested
