name: coverage
description: Whether the equal-tailed posterior interval holds the truth, and the share of parameters where it does.
needs: []
summary_type: proportion
fields:
  mean: {role: estimate, range: [0, 1]}
  by_param: {role: binary, dimension: parameter, nominal: 0.95, direction: target}
