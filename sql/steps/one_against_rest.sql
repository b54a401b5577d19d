-- The mean over classes of each class's AUROC against the rest. `scores` is a list with one score for each
-- class, and `truth` is the true class's place in it, from 1.
WITH numbered AS MATERIALIZED (
  SELECT g, unit, truth, scores, row_number() OVER (PARTITION BY g) AS place FROM cases
), classes AS (
  -- A class with no true row in a group has no AUROC there, and need not be ranked.
  SELECT g AS home, truth AS class, CAST(row_number() OVER (ORDER BY g, truth) AS INT) AS g
  FROM (SELECT DISTINCT g, truth FROM cases) AS seen
), ranking_cases AS NOT MATERIALIZED (
  SELECT classes.g, place AS unit, 1 AS weight, CAST(truth = class AS DOUBLE) AS truth, scores[CAST(class AS INT)] AS score
  FROM numbered JOIN classes ON home = numbered.g
), estimates AS (
  SELECT
    home AS g,
    max(n_used) AS n_used,
    count(auroc) AS n_classes,
    avg(auroc) AS value,
    least(power(count(auroc), 2) / sum(1 / nullif(auroc_size, 0)) / 2, max(n_used)) AS value_size
  FROM ranking_estimates JOIN classes USING (g)
  GROUP BY home
), by_row AS (
  SELECT home AS g, unit AS place, sum(auroc) AS pull FROM ranking_influences JOIN classes USING (g) GROUP BY home, unit
), influences AS (
  SELECT g, unit, pull / nullif(n_classes, 0) AS value
  FROM by_row JOIN (SELECT g, place, unit FROM numbered) AS units USING (g, place) JOIN estimates USING (g)
)
SELECT * FROM estimates
