name: r2_loo
description: Leave-one-out R-squared, averaged over Bayesian bootstrap weights.
needs: [loo, epred]
fields:
  value: {role: estimate, range: [-1, 1], direction: higher}
  elpd: {role: estimate, direction: higher}
  undefined: {role: diagnostic, aggregation: none}
