name: rmse_loo
description: Root mean squared error of the PSIS leave-one-out mean.
needs: [loo, epred]
fields:
  value: {role: estimate, range: [0, null], direction: lower}
  elpd: {role: estimate, direction: higher}
  pareto_k_max: {role: diagnostic}
