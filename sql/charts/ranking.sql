-- Points of the ROC and precision-recall curves. :rows has the keys, class, is_positive and score.
WITH tied AS (
  SELECT :keys, class, score, sum(is_positive) AS positives, sum(1 - is_positive) AS negatives
  FROM (:rows) AS scored
  GROUP BY :keys, class, score
), running AS (
  SELECT :keys, class, sum(positives) OVER above AS tp, sum(negatives) OVER above AS fp,
    sum(positives) OVER curve AS all_positives, sum(negatives) OVER curve AS all_negatives
  FROM tied
  WINDOW curve AS (PARTITION BY :keys, class),
    above AS (PARTITION BY :keys, class ORDER BY score DESC ROWS UNBOUNDED PRECEDING)
), thinned AS (
  -- Both counts only grow, so these are the first and last true points of each short stretch.
  SELECT :keys, class, all_positives, all_negatives,
    unnest([min(tp), max(tp)]) AS tp, unnest([min(fp), max(fp)]) AS fp
  FROM running
  WHERE all_positives > 0 AND all_negatives > 0
  GROUP BY :keys, class, all_positives, all_negatives, floor((tp / all_positives + fp / all_negatives) * :stretches)
)
SELECT DISTINCT :keys, class, tp + fp AS n_called, fp / all_negatives AS false_positive_rate,
  tp / all_positives AS recall, tp / (tp + fp) AS precision
FROM thinned
ORDER BY :keys, class, n_called
