name: r2_test
description: One minus residual over total sum of squares, on the test set.
needs: [predictions]
fields:
  value: {role: estimate, range: [null, 1], direction: higher}
  n_obs: {role: count}
  undefined: {role: diagnostic, aggregation: none}
