name: elpd_loo
description: Leave-one-out log predictive density, summed over the training set.
needs: [loo]
fields:
  elpd: {role: estimate, direction: higher}
  p_loo: {role: estimate}
  se: {role: estimate}
  pareto_k_max: {role: diagnostic}
