name: mae
description: Mean absolute error of the predicted mean, on the test set.
needs: [predictions]
fields:
  value: {role: estimate, range: [0, null], direction: lower}
  n_obs: {role: count}
