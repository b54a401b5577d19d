name: pos_prob
description: Share of each parameter's draws above 0, and its mean over parameters.
needs: []
fields:
  mean: {role: estimate, range: [0, 1]}
  by_param: {role: estimate, dimension: parameter, range: [0, 1]}
