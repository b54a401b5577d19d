# Performance measures of a simulation study, after Morris, White and Crowther (2019).
# Formulas may also read null_value, and lower and upper wherever there is an se. Without a truth,
# `truth` is 0, so a measure lists it under `needs` only if its value depends on where the truth lies.
inputs:
  estimate: {role: estimate}
  se: {role: estimate, range: [0, null]}
  truth: {role: estimate}
  lower: {role: estimate}
  upper: {role: estimate}
  df: {role: estimate}
defaults: [bias, empirical_se, rmse, model_se, relative_error, relative_precision, coverage, power]
metrics:
  - bias
  - empirical_se
  - rmse
  - model_se
  - relative_error
  - relative_precision
  - coverage
  - power
  - mean
  - median
  - relative_bias
  - mse
  - mean_se
  - variance_mean
  - variance_median
  - bias_eliminated_coverage
  - interval_width
