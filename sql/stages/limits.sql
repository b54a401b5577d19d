-- Add an interval that stays inside [low, high].
SELECT
  *,
  CASE WHEN :below IS NOT NULL THEN least(greatest(:below, low), :estimate) END AS :lower,
  CASE WHEN :above IS NOT NULL THEN greatest(least(:above, high), :estimate) END AS :upper
FROM (
  SELECT *, :limit_below AS :below, :limit_above AS :above
  FROM (
    SELECT
      *,
      -- Wilson's z^2 / n, with the effective n, where Wilson's interval applies: to proportions, and to any
      -- bounded result that shows no spread, whose interval must still show how few rows it rests on.
      CASE
        WHEN NOT has_se OR high - low = 'Infinity'::DOUBLE THEN NULL
        WHEN coalesce(:variance, 0) = 0 THEN :flat_critical * :flat_critical / greatest(:support, 1)
        WHEN scale = 'wilson' THEN critical * critical
          * greatest(1 / :size, :variance / nullif((:estimate - low) * (high - :estimate), 0))
      END AS :pull
    FROM :rows
  ) AS pulled
) AS unclamped
