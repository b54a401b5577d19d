-- Attach t's critical value. Small df are whole numbers, so each is worked out once.
WITH small_df AS (
  SELECT df, :newton AS exact_critical FROM (SELECT CAST(k AS DOUBLE) AS df FROM (SELECT unnest(range(1, :large)) AS k) AS ks) AS dfs
), with_critical AS (
  SELECT *, coalesce(exact_critical, :series) AS critical FROM settled LEFT JOIN small_df USING (df)
)
SELECT * FROM with_critical
