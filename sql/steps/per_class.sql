-- Metrics of the confusion matrix's diagonal and margins, over the classes that occur in each group.
WITH cells AS (
  SELECT g, truth, prediction, CAST(sum(weight) AS DOUBLE) AS n FROM cases GROUP BY g, truth, prediction
), margins AS (
  SELECT g, class, sum(hits) AS hits, sum(actual) AS actual, sum(called) AS called
  FROM (
    SELECT g, truth AS class, CASE WHEN truth = prediction THEN n ELSE 0 END AS hits, n AS actual, 0 AS called FROM cells
    UNION ALL
    SELECT g, prediction, 0, 0, n FROM cells
  ) AS both_sides
  GROUP BY g, class
), classes AS (
  SELECT *, hits / nullif(actual, 0) AS recall, 2 * hits / (actual + called) AS f1, actual + called AS mass FROM margins
), sums AS (
  SELECT
    g,
    sum(actual) AS n_used,
    count(recall) AS true_classes,
    count(*) AS all_classes,
    CASE WHEN count(recall) > 1 THEN avg(recall) END AS balanced_accuracy,
    -- The rows that a plain proportion would need to be as precise as a mean over these classes.
    power(count(recall), 2) / sum(1 / nullif(actual, 0)) AS balanced_accuracy_size,
    avg(f1) AS f1_macro,
    power(count(*), 2) / sum(2 / mass) AS f1_macro_size,
    sum(actual * f1) / sum(actual) AS f1_weighted,
    sum(hits) AS all_hits,
    sum(hits) * sum(actual) - sum(actual * called) AS agreement,
    nullif(power(sum(actual), 2) - sum(actual * actual), 0) AS truth_spread,
    nullif(power(sum(actual), 2) - sum(called * called), 0) AS called_spread
  FROM classes
  GROUP BY g
), estimates AS (
  SELECT *, agreement / sqrt(truth_spread * called_spread) AS mcc FROM sums
), influences AS (
  -- `t` is the row's true class and `p` its predicted one.
  SELECT
    cases.g, unit, weight,
    (CAST(truth = prediction AS DOUBLE) - t.recall) / t.actual / true_classes AS balanced_accuracy,
    ((2 * CAST(truth = prediction AS DOUBLE) - t.f1) / t.mass - p.f1 / p.mass) / all_classes AS f1_macro,
    (
      t.f1 - f1_weighted + t.actual * (2 * CAST(truth = prediction AS DOUBLE) - t.f1) / t.mass - p.actual * p.f1 / p.mass
    ) / n_used AS f1_weighted,
    (CAST(truth = prediction AS DOUBLE) * n_used + all_hits - t.called - p.actual) / sqrt(truth_spread * called_spread)
      - mcc * ((n_used - t.actual) / truth_spread + (n_used - p.called) / called_spread) AS mcc
  FROM cases
  JOIN classes AS t ON t.g = cases.g AND t.class = truth
  JOIN classes AS p ON p.g = cases.g AND p.class = prediction
  JOIN estimates ON estimates.g = cases.g
)
SELECT * FROM estimates
