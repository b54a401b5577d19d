-- The two-sided critical value of t for small df, by Newton's method on log(tail) against log(t).
-- `tail` is t_two_sided at `guess`. The density's constant is approximate, which slows the steps a little
-- and does not move the root.
list_reduce(
  list_transform(
    range(CASE WHEN :df > 2 + :z * :z THEN 3 ELSE 6 END),
    lambda step: :z * (1 + ((:z * :z + 1) / 4 + ((5 * :z * :z + 16) * :z * :z + 3) / 96 / (:df + 1)) / :df)
  ),
  lambda guess, unused: list_transform([:tail], lambda tail: guess * power(
    tail / :alpha,
    tail * power(1 + guess * guess / :df, (:df + 1) / 2) * sqrt(:df * pi()) * (:df + 1)
      / (2 * guess * :df * power((:df + 2) * (:df + 1) / 4 + 0.125e0, 0.25e0))
  ))[1]
)
