-- AUROC and step-wise average precision of `score` against the 0/1 `truth`. Both follow from the positives'
-- tie groups. Influences are scaled so that AUROC's variance comes out as DeLong's.
WITH tallied AS NOT MATERIALIZED (
  SELECT g, weight, truth FROM cases
), sizes AS (
  SELECT g, CAST(sum(weight) AS DOUBLE) AS n, sum(weight * truth) AS pos, sum(weight * (1 - truth)) AS neg
  FROM tallied
  GROUP BY g
), runs AS (
  SELECT g, score, sum(weight * truth) AS tied_pos, sum(weight * (1 - truth)) AS tied_neg FROM cases GROUP BY g, score
), cuts AS (
  -- With the cut at this score, `called` rows are called positive, and `hits` of them rightly.
  SELECT g, score, tied_pos, tied_neg, sum(tied_pos + tied_neg) OVER by_score AS called, sum(tied_pos) OVER by_score AS hits
  FROM runs
  WINDOW by_score AS (PARTITION BY g ORDER BY score DESC)
), ties AS (
  SELECT * FROM cuts WHERE tied_pos > 0
), sums AS (
  SELECT
    g,
    sum(tied_pos * (called - hits - tied_neg / 2)) AS wrong_pairs,
    fsum(tied_pos * hits / called) AS precisions,
    sum(tied_pos * hits / called / called) AS top_pull
  FROM ties
  GROUP BY g
), estimates AS (
  SELECT
    *,
    n AS n_used,
    1 - wrong_pairs / pos / nullif(neg, 0) AS auroc,
    least(pos, neg) AS auroc_size,
    precisions / pos AS auprc,
    pos AS auprc_size
  FROM sizes LEFT JOIN sums USING (g)
), pulls AS (
  -- A row changes the precision at every cut at or below its score.
  SELECT
    g, score AS cut, tied_pos, tied_neg, called, hits,
    sum(tied_pos * hits / called / called) OVER from_below AS neg_pull,
    sum(tied_pos * (called - hits) / called / called) OVER from_below + hits / called AS pos_pull
  FROM ties
  WINDOW from_below AS (PARTITION BY g ORDER BY hits DESC)
), placed AS (
  SELECT g, unit, weight, truth, score, sum(weight * truth) OVER (PARTITION BY g ORDER BY score DESC) AS row_hits FROM cases
), influences AS (
  -- Each row meets the lowest tie group of positives at or above it, if there is one.
  SELECT
    placed.g, unit, weight,
    sqrt((n - 1) / n) * CASE
      WHEN truth = 1 THEN (1 - (called - hits - tied_neg / 2) / nullif(neg, 0) - auroc) / sqrt(pos * greatest(pos - 1, 1))
      ELSE ((row_hits - CASE WHEN score = cut THEN tied_pos / 2 ELSE 0 END) / nullif(pos, 0) - auroc)
        / sqrt(neg * greatest(neg - 1, 1))
    END AS auroc,
    CASE
      WHEN truth = 1 THEN pos_pull - auprc
      WHEN score = cut THEN -neg_pull
      ELSE coalesce(tied_pos * hits / called / called - neg_pull, -top_pull)
    END / nullif(pos, 0) AS auprc
  FROM placed
  JOIN estimates ON estimates.g = placed.g
  LEFT JOIN pulls ON pulls.g = placed.g AND hits = row_hits
)
SELECT * FROM estimates
