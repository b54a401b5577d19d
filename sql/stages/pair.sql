-- Set each method beside the reference. Both keep an input only where the other side has it for that id.
-- `swap` is 1, or in a permutation -1 for the units whose sides change places.
WITH rivals AS (
  SELECT DISTINCT :rival_keys, :method AS rival
  FROM source
  WHERE :method IS DISTINCT FROM (SELECT method FROM reference)
), sides AS (
  SELECT :carried, :method, :swap AS sign, (SELECT method FROM reference) AS partner
  FROM source
  WHERE :method IS DISTINCT FROM (SELECT method FROM reference)
  UNION ALL
  SELECT :carried, rival, -:swap, rival
  -- Without the OFFSET, DuckDB moves each input past the join in turn, which takes a minute for 100 of them.
  FROM (SELECT * FROM source WHERE :method = (SELECT method FROM reference) OFFSET 0) AS source
  JOIN rivals ON :same_cell
), partners AS (
  SELECT :place, :method AS partner, id, :presence
  FROM source
  GROUP BY :repeats
), paired AS MATERIALIZED (
  SELECT :kept, :method, sides.id, sign, sign = 1 OR partners.id IS NULL AS is_counted, :shared
  FROM sides LEFT JOIN partners
    ON :same_place AND sides.id = partners.id AND sides.partner IS NOT DISTINCT FROM partners.partner
)
SELECT * FROM paired
