name: posterior_summary
description: Mean, median, SD and equal-tailed limits of each parameter's draws.
needs: []
fields:
  mean: {role: estimate, dimension: parameter}
  median: {role: estimate, dimension: parameter}
  sd: {role: estimate, dimension: parameter}
  q_lower: {role: estimate, dimension: parameter, nominal: 0.95}
  q_upper: {role: estimate, dimension: parameter, nominal: 0.95}
