-- The variance of a target when rows share a unit (a cluster, or an id across methods or folds):
-- G / (G - 1) times the sum of squares of the units' summed influences. Columns come in one set a metric.
WITH metric_weights AS (
  SELECT g, target, :weights FROM weights GROUP BY g, target
), unit_totals AS (
  SELECT target, unit, :totals FROM influences JOIN metric_weights USING (g) GROUP BY target, unit
), units AS (
  :units
), unit_moments AS (
  SELECT target, :spreads FROM units GROUP BY target
), unit_spreads AS (
  :branches
)
SELECT * FROM unit_spreads
