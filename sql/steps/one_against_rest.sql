-- The mean over classes of each class's AUROC against the rest. `scores` is a list with one score for each
-- class, and `truth` is the true class's place in it, from 1. Influences are scaled as for DeLong's variance.
WITH sizes AS (
  -- A class with no true row in a group has no AUROC there, and need not be ranked.
  SELECT g, truth AS class, CAST(count(*) AS DOUBLE) AS pos FROM cases GROUP BY g, truth
), classes AS MATERIALIZED (
  SELECT
    *,
    CAST(row_number() OVER (ORDER BY g, class) AS INT) AS contest,
    sqrt((n - 1) / n / pos / greatest(pos - 1, 1)) AS pos_scale,
    sqrt((n - 1) / n / nullif(n - pos, 0) / greatest(n - pos - 1, 1)) AS neg_scale
  FROM sizes JOIN (SELECT g, sum(pos) AS n FROM sizes GROUP BY g) AS totals USING (g)
), numbered AS (
  SELECT g, unit, truth, scores, row_number() OVER (PARTITION BY g) AS place FROM cases
), entries AS (
  SELECT contest, place, unit, truth = class AS is_positive, scores[CAST(class AS INT)] AS score
  FROM numbered JOIN classes USING (g)
), among_all AS (
  SELECT contest, place, unit, is_positive, rank() OVER by_score AS first_place, cume_dist() OVER by_score AS share
  FROM entries
  WINDOW by_score AS (PARTITION BY contest ORDER BY score)
), among_like AS (
  SELECT
    contest, place, unit, is_positive, share,
    first_place - rank() OVER by_score AS unlike_below,
    cume_dist() OVER by_score AS like_share
  FROM among_all
  WINDOW by_score AS (PARTITION BY contest, is_positive ORDER BY first_place)
), placed AS (
  -- A placement is the share of the other side that a row is ranked rightly against. Ties earn half.
  SELECT
    g, place, unit, is_positive, contest, pos_scale, neg_scale,
    CASE
      WHEN is_positive THEN (unlike_below + share * n - like_share * pos) / 2 / nullif(n - pos, 0)
      ELSE 1 - (unlike_below + share * n - like_share * (n - pos)) / 2 / pos
    END AS placement
  FROM among_like JOIN classes USING (contest)
), by_row AS MATERIALIZED (
  SELECT
    g, unit,
    max(CASE WHEN is_positive THEN contest END) AS contest,
    max(CASE WHEN is_positive THEN placement END) AS placement,
    sum(placement * CASE WHEN is_positive THEN pos_scale ELSE neg_scale END) AS pull
  FROM placed
  GROUP BY g, place, unit
), areas AS (
  SELECT contest, favg(placement) AS auroc FROM by_row GROUP BY contest
), estimates AS (
  SELECT
    g,
    max(n) AS n_used,
    count(auroc) AS n_classes,
    avg(auroc) AS value,
    least(power(count(auroc), 2) / sum(1 / nullif(least(pos, n - pos), 0)) / 2, max(n)) AS value_size,
    sum(auroc * neg_scale) AS all_negative
  FROM classes JOIN areas USING (contest)
  GROUP BY g
), centres AS (
  -- What `pull` would be if each of the row's placements were its class's AUROC.
  SELECT contest, n_classes, all_negative + auroc * (pos_scale - neg_scale) AS centre
  FROM classes JOIN areas USING (contest) JOIN estimates USING (g)
), influences AS (
  SELECT g, unit, (pull - centre) / nullif(n_classes, 0) AS value FROM by_row JOIN centres USING (contest)
)
SELECT * FROM estimates
