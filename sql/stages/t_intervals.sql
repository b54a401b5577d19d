-- Give each replicate the critical value for its own degrees of freedom. Small df may all differ, so exact
-- values are found on a fine grid of log(df), and a parabola through the nearest three is exact to 1e-8.
WITH knots AS (
  SELECT knot, list_transform([exp((knot - 1) / 256), exp(knot / 256), exp((knot + 1) / 256)], lambda df: ln(:newton)) AS logs
  FROM (SELECT DISTINCT round(256 * ln(in_df)) AS knot FROM :rows WHERE in_df > 0 AND in_df < :large) AS needed
), placed AS NOT MATERIALIZED (
  SELECT *, CASE WHEN in_df > 0 AND in_df < :large THEN 256 * ln(in_df) END AS spot FROM :rows
), with_critical AS NOT MATERIALIZED (
  SELECT
    placed.*,
    CASE
      WHEN in_df >= :large THEN :series
      ELSE exp(logs[2] + (spot - knot) * ((logs[3] - logs[1]) + (spot - knot) * (logs[3] - 2 * logs[2] + logs[1])) / 2)
    END AS critical
  FROM placed LEFT JOIN knots ON knot = round(spot)
)
SELECT * FROM with_critical
