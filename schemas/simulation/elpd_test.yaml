name: elpd_test
description: Log predictive density, summed over the test set.
needs: [log_lik]
fields:
  value: {role: estimate, direction: higher}
  n_obs: {role: count}
