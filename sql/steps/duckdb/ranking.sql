-- A quicker way to the ranking step's `ties` and variances, for single rows with many distinct scores.
-- `rank()` costs a third of `sum() OVER`, and a window with no ORDER BY of its own streams over the rows as
-- they come. DuckDB keeps a subquery's order for such a window; `tie_ends` checks that it did.
WITH offsets AS (
  SELECT g, n, CAST(sum(pos) OVER (ORDER BY g) - pos AS BIGINT) AS pos_before FROM sizes
), ranked AS (
  SELECT g, is_positive, score, rank() OVER by_score - 1 AS above, cume_dist() OVER by_score AS share
  FROM (SELECT g, truth = 1 AS is_positive, score FROM cases) AS narrow
  WINDOW by_score AS (PARTITION BY g ORDER BY score DESC)
), positives AS (
  -- `place` holds both the group and the rows above, because narrow rows sort faster.
  SELECT (CAST(g AS BIGINT) << 32) + above AS place, score, CAST(share * n AS UINTEGER) AS called, pos_before
  FROM ranked JOIN offsets USING (g)
  WHERE is_positive
  ORDER BY place
), numbered AS (
  SELECT *, row_number() OVER () AS pos_through, lead(place) OVER () AS next_place FROM positives
), tie_ends AS (
  SELECT
    CAST(place >> 32 AS INT) AS g, score,
    CAST(called AS DOUBLE) AS called,
    CAST(pos_through - pos_before AS DOUBLE) AS hits,
    CAST(pos_through - lag(pos_through, 1, 0) OVER () AS DOUBLE) AS tied_pos,
    CAST(place & 4294967295 AS DOUBLE) AS above
  FROM numbered
  WHERE CASE WHEN next_place < place THEN error('DuckDB lost the order of a subquery') ELSE next_place IS DISTINCT FROM place END
), ties AS (
  SELECT *, called - above - tied_pos AS tied_neg, hits / called AS precision, tied_pos / called AS reach FROM tie_ends
), running AS (
  SELECT
    *,
    called - hits - tied_neg * 0.5e0 AS outranked,
    sum(tied_pos * precision) OVER so_far AS precisions_through,
    sum(tied_pos * precision * (1 - precision)) OVER so_far AS spreads_through
  FROM ties
  WINDOW so_far AS (ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
), sums AS (
  -- Summed over the rows, the product of two cuts' pulls depends on the higher cut alone. So the squared
  -- influences need no row's own, only two running sums, less what earlier groups put into them.
  SELECT
    g,
    sum(tied_pos * outranked) AS wrong_pairs,
    fsum(tied_pos * precision) AS precisions,
    sum(reach * precision) AS top_pull,
    sum(tied_pos * outranked * outranked) AS pos_squares,
    -- The negatives' squares, summed by parts, fall this far short of 2 * pos * wrong_pairs.
    sum(tied_pos * ((2 * hits - tied_pos) * outranked + tied_pos * tied_neg * 0.25e0)) AS neg_shortfall,
    sum(tied_pos * precision * (1 - precision)) AS spreads,
    fsum(
      tied_pos * precision * (precision - reach * (1 - precision))
        + 2 * reach * (spreads_through + (1 - precision) * precisions_through)
    )
      - 2 * fsum(reach) * min(spreads_through - tied_pos * precision * (1 - precision))
      - 2 * fsum(reach * (1 - precision)) * min(precisions_through - tied_pos * precision) AS pull_squares
  FROM running
  GROUP BY g
), variances AS (
  SELECT
    g,
    -- A class's only row has no influence.
    coalesce((pos_squares / pos / neg / neg - power(1 - auroc, 2)) / nullif(pos - 1, 0), 0)
      + coalesce(((2 * pos * wrong_pairs - neg_shortfall) / neg / pos / pos - power(1 - auroc, 2)) / nullif(neg - 1, 0), 0)
      + 0 * auroc AS auroc_variance,
    (pull_squares - pos * auprc * auprc - 2 * auprc * spreads) / pos / pos * n / nullif(n - 1, 0) AS auprc_variance
  FROM estimates
)
SELECT * FROM variances
