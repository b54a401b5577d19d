-- The mean over classes of Dice, which is F1, on counts pooled over images. `hits` is a list with each class's
-- tp, and `masses` with its 2 tp + fp + fn. A class that no image of the group has is left out.
WITH numbered AS MATERIALIZED (
  SELECT g, unit, hits, masses, row_number() OVER () AS place FROM cases
), cells AS MATERIALIZED (
  SELECT *
  FROM (
    SELECT g, place, unnest(range(len(hits))) AS class, unnest(hits) AS hit, unnest(masses) AS mass FROM numbered
  ) AS every_class
  WHERE mass > 0
), classes AS (
  SELECT g, class, 2 * sum(hit) / sum(mass) AS dice, sum(mass) AS class_mass, count(*) AS images
  FROM cells
  GROUP BY g, class
), means AS (
  SELECT g, avg(dice) AS value, count(*) AS n_classes, power(count(*), 2) / sum(1e0 / images) AS class_images
  FROM classes
  GROUP BY g
), estimates AS (
  SELECT g, n_used, value, n_classes, least(class_images, n_used) AS value_size
  FROM (SELECT g, count(*) AS n_used FROM numbered GROUP BY g) AS sizes LEFT JOIN means USING (g)
), by_image AS (
  SELECT place, sum((2 * hit - dice * mass) / class_mass) AS pull FROM cells JOIN classes USING (g, class) GROUP BY place
), influences AS (
  SELECT g, unit, coalesce(pull, 0) / n_classes AS value
  FROM (SELECT g, place, unit FROM numbered) AS units LEFT JOIN by_image USING (place) JOIN estimates USING (g)
)
SELECT * FROM estimates
