-- The variance of a target when rows share a unit (a cluster, or an id across methods or folds):
-- G / (G - 1) times the sum of squares of the units' summed influences. Columns come in one set a metric,
-- or else `tags` names the metric.
WITH metric_weights AS (
  SELECT g, target, :tags, :weights FROM weights GROUP BY g, target, :tags
), unit_totals AS (
  SELECT target, unit, :tags, :totals FROM influences JOIN metric_weights USING (g, :tags) GROUP BY target, unit, :tags
), units AS (
  :units
), unit_moments AS (
  SELECT target, :tags, :spreads FROM units GROUP BY target, :tags
), unit_spreads AS (
  :branches
)
SELECT * FROM unit_spreads
