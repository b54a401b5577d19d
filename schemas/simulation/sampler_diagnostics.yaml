name: sampler_diagnostics
description: The fitter's own convergence diagnostics.
needs: []
fields:
  rhat_max: {role: diagnostic}
  ess_bulk_min: {role: diagnostic}
  ess_tail_min: {role: diagnostic}
  max_treedepth: {role: diagnostic}
  divergent: {role: count}
