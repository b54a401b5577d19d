-- A quicker way to the ranking step's `ties` and variances, for single rows with many distinct scores.
-- `rank()` costs a third of `sum() OVER`, and a window with no ORDER BY of its own streams over the rows as
-- they come. DuckDB keeps a subquery's order for such a window; `ties` checks that it did.
WITH offsets AS (
  SELECT
    g, n,
    CAST(sum(n) OVER (ORDER BY g) - n AS BIGINT) AS rows_before,
    sum(pos) OVER (ORDER BY g) - pos AS pos_before
  FROM sizes
), ranked AS (
  SELECT g, is_positive, score, rank() OVER by_score - 1 AS above, cume_dist() OVER by_score AS share
  FROM (SELECT g, truth = 1 AS is_positive, score FROM cases) AS narrow
  WINDOW by_score AS (PARTITION BY g ORDER BY score DESC)
), positives AS (
  -- `place` and `through` count on from group to group.
  SELECT g, score, rows_before + above AS place, rows_before + CAST(share * n AS BIGINT) AS through, rows_before, pos_before
  FROM ranked JOIN offsets USING (g)
  WHERE is_positive
  ORDER BY place
), numbered AS (
  SELECT *, row_number() OVER () AS pos_through, lead(place) OVER () AS next_place FROM positives
), tie_ends AS (
  SELECT
    g, score,
    CAST(through - rows_before AS DOUBLE) AS called,
    pos_through - pos_before AS hits,
    CAST(pos_through - lag(pos_through, 1, 0) OVER () AS DOUBLE) AS tied_pos,
    through - place AS tied,
    place - greatest(lag(through, 1, 0) OVER (), rows_before) AS neg_before
  FROM numbered
  WHERE CASE WHEN next_place < place THEN error('DuckDB lost the order of a subquery') ELSE next_place IS DISTINCT FROM place END
), ties AS (
  SELECT
    *,
    tied - tied_pos AS tied_neg,
    sum(tied_pos * hits / called) OVER so_far AS precisions_through,
    sum(tied_pos * hits / called * (1 - hits / called)) OVER so_far AS spreads_through
  FROM tie_ends
  WINDOW so_far AS (ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
), squares AS (
  -- Summed over the rows, the product of two cuts' pulls depends on the higher cut alone. So the squared
  -- influences need no row's own, only two running sums, less what earlier groups put into them.
  SELECT
    g,
    sum(tied_pos * (called - hits - tied_neg / 2) * (called - hits - tied_neg / 2)) AS pos_squares,
    sum(neg_before * below * below + tied_neg * (below - tied_pos / 2) * (below - tied_pos / 2)) AS neg_squares,
    sum(tied_pos * precision * (1 - precision)) AS spreads,
    sum(tied_pos * precision * precision - tied_pos * tied_pos * precision * (1 - precision) / called)
      + 2 * fsum(tied_pos / called * (spreads_through + (1 - precision) * precisions_through))
      - 2 * fsum(tied_pos / called) * min(spreads_through - tied_pos * precision * (1 - precision))
      - 2 * fsum(tied_pos / called * (1 - precision)) * min(precisions_through - tied_pos * precision) AS pull_squares
  FROM (SELECT *, hits / called AS precision, pos - hits + tied_pos AS below FROM ties JOIN sizes USING (g)) AS terms
  GROUP BY g
), variances AS (
  SELECT
    g,
    (pos_squares / pos / neg / neg - power(1 - auroc, 2)) / nullif(pos - 1, 0)
      + (neg_squares / neg / pos / pos - power(1 - auroc, 2)) / nullif(neg - 1, 0) AS auroc_variance,
    (pull_squares - pos * auprc * auprc - 2 * auprc * spreads) / pos / pos * n / nullif(n - 1, 0) AS auprc_variance
  FROM estimates JOIN squares USING (g)
)
SELECT * FROM variances
