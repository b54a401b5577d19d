-- AUROC and step-wise average precision of `score` against the 0/1 `truth`.
-- Every row is ranked once. The rest works on the positives' tie groups, and the negatives enter as counts
-- between those. Influences are scaled so that AUROC's variance comes out as DeLong's.
WITH sizes AS (
  SELECT g, CAST(count(*) AS DOUBLE) AS n, sum(truth) AS pos, count(*) - sum(truth) AS neg FROM cases GROUP BY g
), ranked AS (
  SELECT g, truth, rank() OVER by_score - 1 AS above, cume_dist() OVER by_score AS share
  FROM cases
  WINDOW by_score AS (PARTITION BY g ORDER BY score DESC)
), positives AS (
  SELECT
    g, above, share,
    rank() OVER by_place - 1 AS pos_above,
    cume_dist() OVER by_place AS pos_share,
    lag(share, 1, 0) OVER by_place AS previous_share
  FROM ranked
  WHERE truth = 1
  WINDOW by_place AS (PARTITION BY g ORDER BY above)
), ties AS (
  -- With the cut at this group, `called` rows are called positive, and `hits` of them rightly.
  SELECT
    g, above, pos, neg,
    round(share * n) AS called,
    round(pos_share * pos) AS hits,
    round(pos_share * pos) - pos_above AS tied_pos,
    above - round(previous_share * n) AS neg_before
  FROM positives JOIN sizes USING (g)
  WHERE previous_share < share
), atoms AS (
  SELECT
    *,
    called - above - tied_pos AS tied_neg,
    1 - (called - hits - (called - above - tied_pos) / 2) / nullif(neg, 0) AS placement,
    -- A row changes the precision at every cut at or below its score.
    sum(tied_pos * hits / called / called) OVER from_below AS neg_pull,
    sum(tied_pos * (called - hits) / called / called) OVER from_below + hits / called AS pos_pull
  FROM ties
  WINDOW from_below AS (PARTITION BY g ORDER BY above DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
), sums AS (
  SELECT
    g,
    fsum(tied_pos * placement) AS placements,
    fsum(tied_pos * hits / called) AS precisions,
    sum(tied_pos * (1 - placement) * (1 - placement)) AS pos_squares,
    sum(
      neg_before * power(1 - (hits - tied_pos) / pos, 2) + tied_neg * power(1 - (hits - tied_pos / 2) / pos, 2)
    ) AS neg_squares,
    sum(tied_pos * pos_pull) AS pulls,
    sum(tied_pos * pos_pull * pos_pull + (neg_before + tied_neg) * neg_pull * neg_pull) AS pull_squares,
    max(neg_pull) AS top_pull
  FROM atoms
  GROUP BY g
), estimates AS (
  SELECT
    *,
    n AS n_used,
    placements / pos AS auroc,
    least(pos, neg) AS auroc_size,
    precisions / pos AS auprc,
    pos AS auprc_size
  FROM sizes LEFT JOIN sums USING (g)
), variances AS (
  SELECT
    g,
    (pos_squares / pos - power(1 - auroc, 2)) / nullif(pos - 1, 0)
      + (neg_squares / nullif(neg, 0) - power(1 - auroc, 2)) / nullif(neg - 1, 0) AS auroc_variance,
    (pull_squares - 2 * auprc * pulls + auprc * auprc * pos) / pos / pos * n / nullif(n - 1, 0) AS auprc_variance
  FROM estimates
), placed AS (
  SELECT g, unit, truth, rank() OVER by_score - 1 AS row_above, sum(truth) OVER by_score AS row_hits
  FROM cases
  WINDOW by_score AS (PARTITION BY g ORDER BY score DESC)
), influences AS (
  -- Each row meets the lowest tie group of positives at or above it, if there is one.
  SELECT
    placed.g, unit,
    sqrt((n - 1) / n) * CASE
      WHEN truth = 1 THEN (placement - auroc) / sqrt(estimates.pos * greatest(estimates.pos - 1, 1))
      ELSE ((row_hits - CASE WHEN row_above = above THEN tied_pos / 2 ELSE 0 END) / nullif(estimates.pos, 0) - auroc)
        / sqrt(estimates.neg * greatest(estimates.neg - 1, 1))
    END AS auroc,
    CASE
      WHEN truth = 1 THEN pos_pull - auprc
      WHEN row_above = above THEN -neg_pull
      ELSE coalesce(tied_pos * hits / called / called - neg_pull, -top_pull)
    END / nullif(estimates.pos, 0) AS auprc
  FROM placed
  JOIN estimates ON estimates.g = placed.g
  LEFT JOIN atoms ON atoms.g = placed.g AND hits = row_hits
)
SELECT * FROM estimates
