name: rank
description: Number of thinned draws below the truth, for simulation-based calibration.
needs: []
summary_type: none
fields:
  by_param: {role: rank, dimension: parameter}
  n_draws: {role: count}
  stride: {role: count}
  n_ranks: {role: count, dimension: parameter}
