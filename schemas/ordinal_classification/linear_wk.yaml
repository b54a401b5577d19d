name: linear_wk
description: Cohen's kappa with linear weights.
needs: [truth_rank, prediction_rank]
fields:
  value:
    role: estimate
    step: linear_kappa
    step_inputs: {truth: truth_rank, prediction: prediction_rank}
    range: [-1, 1]
    direction: higher
    units: agreement
    undefined: needs more than one class
